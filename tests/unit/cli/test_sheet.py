import csv
import io
import unicodedata
from dataclasses import replace
from datetime import UTC, date
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite_cli import project
from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals.importing import files
from afterwrite_cli.parts.rentals.importing.cells import Options
from afterwrite_cli.parts.rentals.importing.changes import SCREENFUL, Changes
from afterwrite_cli.parts.rentals.importing.headings import find_header
from afterwrite_cli.parts.rentals.importing.rows import LeaseRow, PaymentRow, Row
from afterwrite_cli.parts.rentals.importing.sheet import read_sheet

SAMPLE = (project.ROOT / "events/rent-roll.csv").read_text(encoding="utf-8")
HEADER, *BODY = csv.reader(io.StringIO(SAMPLE))
LEASES = (project.ROOT / "events/leases.csv").read_text(encoding="utf-8")
LEASE_HEADER = "tenant,property,rent,start"


@pytest.fixture(scope="module")
def sheet_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheet")

    def sheet_of(content, *, mapping=(), ignore=(), encoding=None, sheet=None, **more):
        content = content.encode() if isinstance(content, str) else content
        file = folder / ("roll.XLSX" if content.startswith(b"PK") else "roll.csv")
        file.write_bytes(content)
        header = find_header(files.grids(file, encoding, sheet), mapping, ignore)
        changes, options = Changes(), Options(**{"zone": UTC, "phone_region": "US"} | more)
        rows = read_sheet(header, options, changes)
        return SimpleNamespace(rows=rows, **vars(changes))

    return sheet_of


@pytest.fixture(scope="module")
def read(sheet_of):
    def read(content, **options):
        sheet = sheet_of(content, **options)
        return [replace(row, number=0) for row in sheet.rows], sheet.problems

    return read


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def typed_cells():
    return [[*r[:3], float(r[3]), *map(date.fromisoformat, r[4:])] for r in BODY]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def respelled(amount=str, day=str):
    body = [
        [*r[:3], amount(Decimal(r[3])), *(day(date.fromisoformat(d)) for d in r[4:])] for r in BODY
    ]
    return saved([HEADER, *body])


def test_the_sample(read):
    rows, problems = read(SAMPLE)
    assert (len(rows), problems) == (5, [])
    who = ("Flat 2, Mill House", "", "José Núñez", "+13125550117", False)
    assert rows[2] == PaymentRow(
        0, *who, Decimal("9600.50"), date(2026, 11, 30), date(2027, 11, 30)
    )


SAME = {
    "utf-8 with a BOM": SAMPLE.encode("utf-8-sig"),
    "utf-16 with tabs": saved([HEADER, *BODY], delimiter="\t").encode("utf-16"),
    "windows-1252": SAMPLE.encode("cp1252"),
    "windows-1252, a byte longer": (SAMPLE + "\n").encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", SAMPLE),
    "old Mac line ends": SAMPLE.replace("\n", "\r"),
    "semicolons": "sep=;\n" + saved([HEADER, *BODY], delimiter=";"),
    "all quoted": saved([HEADER, *BODY], quoting=csv.QUOTE_ALL),
    "a title": "Rent roll, 2027\n\n" + SAMPLE,
    "empty rows": saved([HEADER, BODY[0], [], [""] * 6, *BODY[1:], [" "]]),
    "a repeated header": saved([HEADER, BODY[0], HEADER, *BODY[1:]]),
    "a totals row": SAMPLE + "Total:,,,49851,,\n",
    "other headings": saved(
        [[" NAME ", "Mobile", "Address", "Amount ($)", "paid_on", "Paid Until"], *BODY]
    ),
    "utf-32": SAMPLE.encode("utf-32"),
    "a totals row, reversed": saved([r[::-1] for r in [HEADER, *BODY, ["Sum", "", "", 1, "", ""]]]),
    "paid through": SAMPLE.replace("expires on", "Paid Through"),
    "a totals row with no label": SAMPLE + ",,,49851,,\n",
    "a row of units": saved([HEADER, ["", "", "", "USD", "", ""], *BODY]),
    "a workbook": workbook(Notes=[["See the roll"]], Roll=[["2027"], [], HEADER, *typed_cells()]),
    "a workbook of text": workbook(Roll=[HEADER, *BODY]),
    "other columns": saved([[*row[::-1], "notes"] for row in [HEADER, *BODY]]),
    "thousands": respelled(amount="${:,.2f}".format),
    "decimal commas": respelled(amount=lambda n: str(n).replace(".", ",")),
    "exponents": respelled(amount="{:.5E}".format),
    "month names": respelled(day="{:%d %b %Y}".format),
    "month first": respelled(day="{:%m/%d/%Y}".format),
}


@pytest.mark.parametrize("form", SAME)
def test_the_sample_saved_another_way(read, form):
    assert read(SAME[form]) == read(SAMPLE)


@given(st.text("aäéñøßÉÅ’−ИЯ田中哥ا😀", min_size=1, max_size=12))
def test_a_name_in_utf_8_is_never_taken_for_another_encoding(read, name):
    rows, _ = read(saved([HEADER, [name, *BODY[0][1:]]]))
    assert rows[0].tenant == name


@pytest.mark.parametrize(
    ("name", "saved_as", "encoding"),
    [
        *((name, "cp1252", None) for name in ("Zoë O’Neil", "Åsa Ørn", "Renée Côté")),
        ("Иван Петров", "cp1251", "cp1251"),
        ("Łucja Dvořák", "cp1250", "windows-1250"),
    ],
)
def test_a_name_in_each_encoding(read, name, saved_as, encoding):
    rows, _ = read(saved([HEADER, [name, *BODY[0][1:]]]).encode(saved_as), encoding=encoding)
    assert rows[0].tenant == name


def test_every_problem_is_named_by_the_row_that_a_spreadsheet_shows(read):
    bad = ["", "555", "#REF!", "1.200", "03/04/2027", "46461"]
    _, problems = read(
        saved([["Title"], HEADER, BODY[0], [], bad])
        + "Ada,,Flat 2, Mill House,1,2026-03-15,2027-03-15\n"
        + f"Ada,,x,800.00 DBT,{'9' * 30}m,2027-03-15\n"
        + ",,,77,,\n"
    )
    causes = [
        "row 5, property: #REF! is a spreadsheet's error",
        "row 5, tenant: is empty",
        "row 5, phone: the phone number is",
        "row 5, amount: '1.200' is ambiguous",
        "row 5, paid on: '03/04/2027' is ambiguous",
        "row 5, expires on: '46461' is a spreadsheet's day number",
        "row 6, more cells than headings",
        "row 7, amount: '800.00 DBT' is not an amount",
        "row 7, paid on: '99",
        "row 8, tenant: is empty",
        "row 8, paid on: is empty",
    ]
    assert all(problem.startswith(cause) for problem, cause in zip(problems, causes, strict=True))


def test_conventions_settle_what_is_ambiguous(read):
    content = saved([HEADER, ["Total", "(202) 555-0143", "x", "1.200", "03/04/2027", "3.4.2028"]])
    row = PaymentRow(
        0, "x", "", "Total", "+12025550143", False, 1200, date(2027, 4, 3), date(2028, 4, 3)
    )
    assert read(content, day_first=True, decimal_mark=",") == ([row], [])


@given(
    st.lists(st.dates(date(2020, 1, 1), date(2040, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%m-%Y"]),
)
def test_a_file_settles_day_and_month_exactly_when_it_shows_them(read, days, spelling):
    rows, problems = read(
        saved([HEADER, *(["A", "", "x", 1, f"{d:{spelling}}", ""] for d in days)])
    )
    if any(day.day > 12 for day in days) or all(day.day == day.month for day in days):
        assert ([row.paid_on for row in rows], problems) == (days, [])
    else:
        assert "ambiguous" in problems[0]


def test_a_file_with_both_orders_settles_nothing(read):
    days = ("03/04/2027", "11/30/2026", "30/11/2026")
    _, (problem,) = read(saved([HEADER, *(["A", "", "x", 1, day, ""] for day in days)]))
    assert "row 2" in problem
    assert "both 30/11/2026 and 11/30/2026" in problem


@pytest.mark.parametrize(("other", "amounts"), [("9,50", [1200, Decimal("9.5")]), ("9.50", [9.5])])
def test_only_a_decimal_comma_settles_a_point_before_three_digits(read, other, amounts):
    rows, _ = read(
        saved([HEADER, *([*BODY[0][:3], cell, *BODY[0][4:]] for cell in ("1.200", other))])
    )
    assert [row.amount for row in rows] == amounts


def test_a_workbooks_numbers_need_no_decimal_mark(read):
    content = workbook(Roll=[HEADER, ["A", 12025550143, 7, 1.125, *BODY[0][4:]]])
    ((row,), _) = read(content, decimal_mark=",")
    assert (row.phone, row.address, row.amount) == ("+12025550143", "7", Decimal("1.125"))


def test_a_formula_that_was_never_worked_out_is_no_zero(read):
    content = workbook(
        Roll=[[*LEASE_HEADER.split(","), "balance"], ["A", "x", 1, "2026-01-01", "=2*50"]]
    )
    assert read(content) == ([], ["row 2, balance: '#FORMULA!' is not an amount"])


@pytest.mark.parametrize(("day", "doubts"), [(date(2027, 3, 4), 1), (date(2027, 3, 14), 0)])
def test_dates_that_a_spreadsheet_half_converted_are_questioned(sheet_of, day, doubts):
    content = workbook(Roll=[HEADER, ["A", "", "x", 1, day, "15/04/2027"]])
    assert len(sheet_of(content).doubts) == doubts


def test_of_several_tables_in_a_workbook_the_user_chooses(read):
    content = workbook(May=[HEADER, BODY[0]], June=[HEADER, *BODY])
    with pytest.raises(Refusal, match=r"May, June.*--sheet"):
        read(content)
    assert read(content, sheet="june") == read(SAMPLE)


def test_a_mapping_names_other_headings_and_the_rest_are_said_to_be_ignored(sheet_of, read):
    content = saved([["Mieter", *HEADER[1:3], "Betrag", *HEADER[4:], "Amount", "Status"], *BODY])
    options = {"mapping": ["tenant=mieter", "Amount = Betrag"], "ignore": ["status"]}
    assert read(content, **options) == read(SAMPLE)
    assert sheet_of(content, **options).notes == ["Ignored columns: Amount, Status."]


def test_the_amount_that_was_paid_wins_over_the_amount_that_was_due(read):
    ((row,), _) = read(saved([[*HEADER, "Amount Paid"], [*BODY[0], "50"]]))
    assert row.amount == 50


def test_a_processors_columns(read):
    header = "First name,Last name,Phone,Address,Unit,Amount,Amount Refunded,Status,Created (UTC)"
    phones = "Home: 202 555 0101; Mobile: 202 555 0102"
    (whole, part), _ = read(
        f"{header}\nA,B,{phones},1 Elm,2,900,900,Paid,2027-01-02 03:00:00\n"
        "A,B,n/a,1 Elm,Flat 3,900,100,Partially refunded,2027-01-02\n",
        zone=ZoneInfo("America/New_York"),
    )
    assert (whole.tenant, whole.phone, whole.address) == ("A B", "+12025550102", "1 Elm, Unit 2")
    assert (whole.status, whole.paid_on) == ("refunded", date(2027, 1, 1))
    assert (part.address, part.amount, part.status, part.phone) == ("1 Elm, Flat 3", 800, "", None)


def test_two_currencies_are_not_added_up(read):
    _, problems = read(saved([[*HEADER, "currency"], [*BODY[0], "usd"], [*BODY[1], "EUR"]]))
    assert problems == ["row 3, currency: rows above are in USD, and nothing is converted"]


def test_the_sample_of_leases(read):
    assert read(LEASES.replace(",101,Occupied", ",101.0,ＯＣＣＵＰＩＥＤ")) == read(LEASES)
    rows, problems = read(LEASES)
    assert (len(rows), problems) == (5, [])
    who, term = (
        ("Maple Court", "102", "Renée Côté", "+13125550131", False),
        (date(2026, 2, 1), date(2028, 1, 31)),
    )
    assert rows[1] == LeaseRow(
        0, *who, Decimal("1150.50"), *term, 250, None, "current", "month", None
    )
    assert rows[2] == Row(0, "Maple Court", "103")
    assert (rows[3].balance, rows[3].ends_on, rows[4].every) == (-40, None, "week")


HEADINGS = {
    "year": ["Rent (p.a.)", "Rent p.a.", "Annual Rent", "Rent per annum", "Rent / yr"],
    "week": ["Rent (p/w)", "Rent (weekly)", "Weekly rent (£)", "RentPerWeek", "Rent pppw"],
    "4 weeks": ["Rent (4 weekly)", "Four-weekly rent"],
    "fortnight": ["Rent (every 2 weeks)", "Rent (fortnightly)"],
    "6 months": ["Half-yearly rent", "Rent (6 monthly)"],
    "month": ["Rent", "Rent PCM", "Rent (GBP)", "Rent (incl. bills)", "Rent (July 2027)"],
}


@pytest.mark.parametrize("every", HEADINGS)
def test_the_rents_heading_may_give_its_period(read, every):
    for heading in HEADINGS[every]:
        ((row,), _) = read(f"tenant,property,{heading},start\nA,x,1,2026-01-01\n")
        assert (heading, row.every) == (heading, every)


@pytest.mark.parametrize(
    "heading",
    ["Rent (per term)", "Rent per night", "Rent (bi-weekly)", "Semi-monthly rent", "Rent (£/w)"],
)
def test_a_period_that_is_not_known_is_refused_until_it_is_given(read, heading):
    content = f"tenant,property,{heading},start\nA,x,1,2026-01-01\n"
    with pytest.raises(Refusal, match=r"period that is not known.*--every"):
        read(content)
    assert read(content, every="4 months")[0][0].every == "4 months"


@pytest.mark.parametrize(
    ("cell", "rent", "every"),
    [
        ("900 pcm", "900", "month"),
        ("£150pw", "150", "week"),
        ("50 weekly", "50", "week"),
        ("1 200.50 weekly", "1200.50", "week"),
        ("600 4 weekly", "600", "4 weeks"),
        ("9000 EUR/year", "9000", "year"),
    ],
)
def test_a_rents_cell_may_give_its_period(read, cell, rent, every):
    ((row,), _) = read(f"{LEASE_HEADER}\nA,x,{cell},2026-01-01\n")
    assert (row.rent, row.every) == (Decimal(rent), every)


@pytest.mark.parametrize(
    ("rent", "cell", "first"),
    [
        ("1", "1st", "2026-02-01"),
        ("1", "20", "2026-01-20"),
        ("1", "28th of each month", "2026-01-28"),
        ("1 pw", "Fridays", "2026-01-23"),
        ("1 pa", "25 March 2026", "2026-03-25"),
    ],
)
def test_a_due_day_gives_the_first_due_date(read, rent, cell, first):
    ((row,), _) = read(f"{LEASE_HEADER},Rent Due Day\nA,x,{rent},2026-01-20,{cell}\n")
    assert str(row.first_due_on) == first


@pytest.mark.parametrize(
    ("heading", "cell", "topic"),
    [
        ("Termination", "2027-01-01", "an end"),
        ("dateLeaving", "2027-01-01", "an end"),
        ("Total debt", "300", "a debt"),
        ("Unsubscribed?", "Y", "an opt-out"),
        ("Basis", "Weekly", "a period"),
        ("Af/Bij", "DR", "a direction"),
        ("Result", "Returned", "a returned payment"),
        ("Bounced?", "Y", "a returned payment"),
    ],
)
def test_a_column_that_may_change_money_or_texts_is_not_ignored_unasked(read, heading, cell, topic):
    content = saved([[*HEADER, heading], *([*row, cell] for row in BODY)])
    with pytest.raises(Refusal, match=f"speaks of {topic}.*--map.*--ignore"):
        read(content)
    assert read(content, ignore=[heading]) == read(SAMPLE)
    assert read(saved([[*HEADER, heading], *BODY])) == read(SAMPLE)  # it is empty


def test_an_ordinary_extra_column_stops_nothing(read):
    extra = {"Email": "a@example.com", "Notes": "keys returned; pays weekly", "Gender": "F"}
    extra |= {"Vendor": "Acme", "EPC": "C", "Deposit": "900", "NSF count": "2"}
    header, *body = csv.reader(io.StringIO(LEASES))
    assert read(saved([[*header, *extra], *([*r, *extra.values()] for r in body)])) == read(LEASES)


@pytest.mark.parametrize(
    ("headings", "credit", "debit"),
    [
        ("Amount,Debit/credit", "900,Credit", "200,Debit"),
        ("Amount,Type", "900,CR", "200,DR"),
        ("Amount,Type", "900,Direct debit", "-200,D"),
        ("Amount,Memo", "900 CR,", "200 Dr,"),
        ("Paid in,Paid out,Balance", "900,,900", ",200,700"),
    ],
)
def test_each_way_to_mark_a_debit(read, headings, credit, debit):
    rows, _ = read(f"Name,Date,{headings}\nA,2027-01-01,{credit}\n,2027-01-02,{debit}\n")
    assert [(row.amount, row.is_debit) for row in rows] == [(900, False), (200, True)]


def test_a_deposit_beside_rent_is_not_taken_for_rent(read):
    header, row = "Name,Date,Amount,Type\n", "A,2027-01-01,900,{}\n".format
    assert read(header + row("Deposit"))[1] == []
    (problem,) = read(header + row("Deposit") + row("Rent"))[1]
    assert problem.startswith("row 2, type: 'Deposit' may be no payment of rent")


def test_a_merged_amount_is_refused(read):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in (LEASE_HEADER.split(","), ["A", "x", 900, "2026-01-01"], ["B"]):
        book.active.append([None, *row])
    for column in "CDE":
        book.active.merge_cells(f"{column}2:{column}3")
    book.save(data)
    (problem,) = read(data.getvalue())[1]
    assert problem.startswith("row 3, rent: is merged with the row above")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{LEASE_HEADER},every\nA,x,1,2026-01-01,termly", "every: 'termly' is no known period"),
        (f"{LEASE_HEADER},every\nA,x,1 pw,2026-01-01,monthly", "every month or every week?"),
        (f"{LEASE_HEADER}\nA,x,1 per term,2026-01-01", "rent: '1 per term' is not an amount"),
        (f"{LEASE_HEADER},due day\nA,x,1 pw,2026-01-01,5", "due every week; give a date"),
        (f"{LEASE_HEADER},opt out\nA,x,1,2026-01-01,maybe", "opt out: 'maybe' is not one of"),
        (f"{LEASE_HEADER},SMS consent\nA,x,1,2026-01-01,", "opt in: '' is not one of"),
        (f"{LEASE_HEADER},status\nA,x,1,2026-01-01,Applicant", "status: 'Applicant' is not"),
        (f"{LEASE_HEADER},end\nA,x,1,2026-01-01,2025-01-01", "ends on: 2025-01-01 is before"),
        (f"{LEASE_HEADER}\n,x,1,2026-01-01", "tenant: is empty"),
        (f"{LEASE_HEADER}\nA,x,1,2026-01-01\n,Building B,,", "tenant: is empty"),
    ],
)
def test_a_doubtful_lease_is_named(read, content, cause):
    assert cause in read(content)[1][0]


def test_reading_stops_after_a_screenful_of_problems(read):
    _, problems = read(",".join(HEADER) + "\nx" * 2_000)
    assert SCREENFUL < len(problems) < 2 * SCREENFUL


UNREADABLE = {
    "is empty": "",
    "cannot be read .* no password": b"PK\x03\x04 cut short",
    "needs these columns too: paid on.*--map": saved([HEADER[:4], BODY[0][:4]]),
    "two columns for amount": saved([[*HEADER, "Amount"], *BODY]),
    "None of the first 50 rows is a header": "(" * 131_000 + "\n",
    "Row 2 is not CSV .* quote unclosed": "\n".join(
        [",".join([*HEADER, "notes"]), *[",".join(BODY[0]) + ',"late'] * 2]
    ),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, cause):
    with pytest.raises(Refusal, match=cause):
        read(UNREADABLE[cause])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"encoding": "ascii"}, "can't decode"),
        ({"mapping": ["colour=tenant"]}, "COLUMN is one of"),
        ({"mapping": ["phone=Handy"]}, "no heading 'Handy'"),
    ],
)
def test_an_option_that_does_not_fit_the_file_is_refused(read, options, cause):
    with pytest.raises(Refusal, match=cause):
        read(SAMPLE, **options)


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    with pytest.raises(Refusal, match="over 20 MB"):
        read(bytes(files.MAX_BYTES + 1))
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(Refusal, match="unpacks to over"):
        read(workbook(Roll=[HEADER, *BODY]))
