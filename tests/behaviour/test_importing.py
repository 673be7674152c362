"""rentals import, on 4 January 2027."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from afterwrite.rentals import items
from afterwrite_cli import project
from tests.behaviour.desk import Desk
from tests.behaviour.landlord import run_job
from tests.behaviour.writes import TENANTS, texts
from tests.world.world import World

HEADER = "tenant,phone,property,amount,paid on,expires on"
ADA = "Ada Obi,+12025550143,7 Birch Lane,1200,2027-01-01,2027-01-31"
BO = "Bo Lund,+12025550144,8 Birch Lane,1100,2027-01-02,2027-01-31"
CY = "Cy Roe,+12025550145,9 Birch Lane,1000,2027-01-03,2027-01-31"
SHEETS = Path(__file__).parents[1] / "sheets"
LEASE_HEADER = "tenant,property,rent,start,end,balance,status"
LEASE = "Ada Obi,7 Birch Lane,1200,2026-03-15,2027-03-14,100,Occupied"


@pytest.fixture
def desk():
    with World(PhoneRegion="US") as world:
        yield Desk(world)


@pytest.fixture
def sheet(tmp_path):
    def sheet(*rows, header=HEADER):
        (tmp_path / "roll.csv").write_text("\n".join([header, *rows]), "utf-8")
        return tmp_path / "roll.csv"

    return sheet


def added(result):
    return tuple(result[kind] for kind in ("properties", "tenants", "leases", "payments"))


def test_a_dry_run_lists_each_change_and_writes_nothing(desk, sheet):
    assert desk("import", sheet(ADA), "--dry-run").stdout.splitlines() == [
        "row 2: add the property 7 Birch Lane",
        "row 2: add the tenant Ada Obi, +12025550143",
        "row 2: add the payment of 1200 by Ada Obi at 7 Birch Lane on 2027-01-01, until 2027-01-31",
        "1 row read. Would add 1 property, 1 tenant, 1 payment.",
    ]
    assert desk.world.items("TenantsTable") == []


def test_a_sheet_comes_in_once_as_it_grows_and_with_no_receipts(desk, sheet):
    assert added(desk.json("import", sheet(ADA, ADA))) == (1, 1, 0, 2)
    loose = '"OBI, ADA",,7 birch lane,1200,2027-02-01,2027-02-28'
    assert added(desk.json("import", sheet(loose, BO, ADA, ADA, ADA))) == (1, 1, 0, 3)
    assert added(desk.json("import", sheet(ADA, ADA, ADA, BO, loose))) == (0, 0, 0, 0)
    assert texts() == []


def test_next_months_sheet_and_another_instalment_are_no_corrections(desk, sheet):
    desk("import", sheet(ADA))
    for dates in ("2027-02-01,2027-02-28", "2027-01-15,2027-01-31"):
        row = ADA.replace("2027-01-01,2027-01-31", dates)
        assert added(desk.json("import", sheet(row))) == (0, 0, 0, 1)


def test_what_was_entered_another_way_is_recognised_by_name_or_id(desk, sheet):
    desk("add-tenant", "Ada Obi", "--phone", "202 555 0143", "--id", "t1")
    desk("add-property", "7 Birch Lane", "--id", "p1")
    desk("pay", "t1", "p1", 1200, "--paid-on", "2027-01-01", "--expires-on", "2027-01-31")
    result = desk.json("import", sheet(ADA, "t1,,p1,1200,2027-02-01,2027-02-28"))
    assert added(result) == (0, 0, 0, 1)
    assert desk.roll("tenantId propertyId paidUntil") == [("t1", "p1", "2027-02-28")]


def test_a_name_or_an_address_that_fits_several_is_a_problem(desk, sheet):
    namesake = BO.replace("Bo Lund", "Ada Obi")
    desk("import", sheet(ADA, namesake))
    assert len(desk.stored("Tenant")) == 2
    no_phone = ADA.replace("+12025550143", "")
    assert "row 2, tenant: several tenants" in desk.refusal("import", sheet(no_phone))
    assert "row 3, phone: a tenant of this name" in desk.refusal(
        "import", sheet(CY, CY.replace("0145", "0146"))
    )
    for twin in "ab":
        desk("add-property", "9 Birch Lane", "--id", twin)
    assert "row 2, property: several properties" in desk.refusal("import", sheet(CY))


@pytest.mark.parametrize(
    ("wrong", "right", "named"),
    [
        ("Obe", "Obi", "name Ada Obe -> Ada Obi"),
        ("0199", "0143", "phone +12025550199 -> +12025550143"),
        ("Brich", "Birch", "address 7 Brich Lane -> 7 Birch Lane"),
        (",12000", ",1200", "amount 12000 -> 1200"),
        ("2072-01-31", "2027-01-31", "expiresOn 2072-01-31 -> 2027-01-31"),
        ("2026-12-30", "2027-01-01", "paidOn 2026-12-30 -> 2027-01-01"),
        ("2026-01-01", "2027-01-01", "paidOn 2026-01-01 -> 2027-01-01"),
    ],
)
def test_a_correction_is_named_and_applied_only_when_told(desk, sheet, wrong, right, named):
    mistaken = ADA.replace(right, wrong)
    desk("import", sheet(mistaken))
    assert named in desk.refusal("import", sheet(ADA, BO))
    assert named in desk("import", sheet(ADA, BO), "--dry-run").stdout
    assert added(desk.json("import", sheet(ADA, BO), "--corrections", "skip")) == (1, 1, 0, 1)
    assert desk.json("import", sheet(ADA, BO), "--corrections", "apply")["corrected"] == 1
    for again in (ADA, mistaken):  # the old sheet undoes nothing
        result = desk.json("import", sheet(again, BO))
        assert (added(result), result["corrections"]) == ((0, 0, 0, 0), [])
    assert desk.roll("tenant phone property paidUntil")[0] == (*ADA.split(",")[:3], "2027-01-31")
    assert {(p["amount"], p["paidOn"]) for p in desk.stored("Payment")} == {
        (1200, 1798761600),
        (1100, 1798848000),
    }


def test_dates_that_were_read_the_wrong_way_round_are_a_correction(desk, sheet):
    file = sheet("Ada,,x,1,01/02/2027,01/03/2027")
    desk("import", file, "--dates", "month-first")
    said = desk.refusal("import", file, "--dates", "day-first")
    assert "paidOn 2027-01-02 -> 2027-02-01, expiresOn 2027-01-03 -> 2027-03-01" in said


def test_a_row_that_only_looks_like_a_correction_can_be_added(desk, sheet):
    desk("import", sheet(ADA))
    second = sheet(ADA.replace(",1200", ",300"))
    assert added(desk.json("import", second, "--as-new", "2")) == (0, 0, 0, 1)
    assert sorted(payment["amount"] for payment in desk.stored("Payment")) == [300, 1200]


def test_only_payments_that_arrived_come_in(desk, sheet):
    def export(*rows):
        return sheet(*rows, header=HEADER + ",Status")

    result = desk.json("import", export(ADA + ",Failed", ADA + ",PAID", BO + ",pending"))
    assert added(result) == (1, 1, 0, 1)
    assert "row 4: left out, as the payment by Bo Lund is pending" in result["notes"]
    assert added(desk.json("import", export(ADA + ",Failed", ADA + ",PAID"))) == (0, 0, 0, 0)
    assert "'Gold' is not known" in desk.refusal("import", export(CY + ",Gold"))
    desk("import", export(ADA + ",Bounced", BO + ",Paid"), "--corrections", "apply")
    assert desk.roll("tenant status")[:2] == [("Ada Obi", "NotActive"), ("Bo Lund", "Active")]
    assert added(desk.json("import", export(ADA + ",Bounced", ADA + ",Paid"))) == (0, 0, 0, 1)


def test_a_reversed_payment_is_not_brought_back(desk, sheet):
    desk("import", sheet(ADA))
    (payment,) = desk.stored("Payment")
    desk("reverse", payment["tenantId"], payment["SK"].partition("=")[2])
    assert added(desk.json("import", sheet(ADA))) == (0, 0, 0, 0)
    assert [stored["status"] for stored in desk.stored("Payment")] == ["reversed"]


def test_an_erased_tenant_comes_back_only_when_told(desk, sheet):
    desk("import", sheet(ADA))
    desk("erase", desk.stored("Tenant")[0]["id"], "--yes")
    assert "row 2: left out, as this tenant was erased" in desk("import", sheet(ADA, BO)).stderr
    assert [tenant["name"] for tenant in desk.stored("Tenant")] == ["Bo Lund"]
    desk("import", sheet(ADA, BO), "--as-new", "2")
    assert desk.roll("status") == [("Active",), ("Active",)]


def test_a_sheet_from_a_release_that_ignored_units_and_statuses_adds_nothing_twice(desk, sheet):
    building = "11b62ff3482f"  # the ids are those that the release gave
    TENANTS.put(items.new_property(building, address="5 Fir Way"))
    rows = []
    for unit, (tenant_id, payment_id, name, phone, amount, status) in enumerate(
        [
            (
                "0b1c1d486be7",
                "89649536683125923e0084be",
                "Ada Obi",
                "+12025550143",
                "1100.50",
                "Paid",
            ),
            ("6ddad51e06fb", "be5d10e59c7ce46b73e3b441", "Bo Lund", "", "1200", "Paid"),
            ("029b7e87c200", "fa766480df3869879d4c4f28", "Cy Roe", "+12025550145", "900", "Failed"),
        ],
        start=1,
    ):
        ids = {"tenant_id": tenant_id, "property_id": building}
        days = {"paid_on": date(2027, 1, unit), "expires_on": date(2027, 1, 31)}
        TENANTS.put(items.new_tenant(tenant_id, name, phone))
        TENANTS.put(
            items.new_payment(payment_id, items.Payment(amount=Decimal(amount), **ids, **days))
        )
        rows.append(f"{name},{phone},5 Fir Way,{amount},2027-01-0{unit},2027-01-31,{unit},{status}")
    file = sheet(*rows, header=HEADER + ",unit,status")
    as_before = ("--ignore", "unit", "--ignore", "status")
    assert added(desk.json("import", file, *as_before)) == (0, 0, 0, 0)
    assert added(desk.json("import", file, "--corrections", "skip")) == (0, 0, 0, 0)
    assert desk.refusal("import", file).count("correct the payment") == 3
    assert added(desk.json("import", file, "--corrections", "apply")) == (2, 0, 0, 0)
    assert desk.roll("status property")[:2] == [("Active", f"5 Fir Way, Unit {n}") for n in (1, 2)]
    assert desk.roll("tenant status")[2] == ("Cy Roe", "NotActive")
    for options in ((), as_before):
        assert added(desk.json("import", file, *options)) == (0, 0, 0, 0)


def test_what_is_far_out_of_line_is_questioned(desk, sheet):
    file = sheet(ADA, BO.replace("2027-01-31", "2072-01-31"), CY.replace("1000", "10000"))
    assert desk.json("import", file, "--dry-run")["doubts"] == [
        "row 3: it covers 45 years, until 2072-01-31",
        "row 4: the amount is 10000, where 1200 is usual",
    ]
    assert desk.run("import", file, typing="n\n").exit_code == 1
    assert desk.stored("Payment") == []
    assert "Please check row 3" in desk("import", file, typing="y\n").stderr


def test_yearly_monthly_and_weekly_rents_side_by_side_raise_no_doubt(desk):
    for sample in ("rent-roll.csv", "leases.csv"):
        assert desk.json("import", project.ROOT / "events" / sample, "--dry-run")["doubts"] == []


def test_tenants_who_are_left_as_history_are_named(desk, sheet):
    result = desk.json("import", sheet(ADA.replace("2027", "2025"), BO.replace("2027", "2025"), BO))
    assert result["history"] == ["Ada Obi at 7 Birch Lane"]
    assert desk.roll("status") == [("NotActive",), ("Active",)]


def test_no_more_than_a_screenful_of_problems_is_shown(desk, sheet):
    assert len(desk.refusal("import", sheet(*["a,,b,x,y,z"] * 200)).splitlines()) <= 22


@pytest.mark.parametrize("due_day", ["03", "04", "05"])
def test_a_lease_is_paid_up_apart_from_its_balance_and_a_payment_today_counts(desk, sheet, due_day):
    desk("import", sheet(LEASE.replace("03-15", f"03-{due_day}"), header=LEASE_HEADER))
    ((tenant_id, property_id, *rest),) = desk.roll("tenantId propertyId balance status")
    assert rest == ["100", "Active"]
    desk("pay", tenant_id, property_id, 100)
    assert desk.roll("balance") == [("0",)]


def test_a_balance_may_be_that_of_an_earlier_day(desk, sheet):
    desk("import", sheet(LEASE, header=LEASE_HEADER), "--as-of", "2026-12-10")
    assert desk.roll("balance") == [("1300",)]


def test_opening_figures_are_set_once(desk, sheet):
    def again(row, *options):
        return desk.json("import", sheet(row, header=LEASE_HEADER), *options)

    again(LEASE)
    (first,) = desk.stored("Lease")
    desk.world.wait(86400 * 5)
    assert added(again(LEASE.replace(",100,", ",999,"))) == (0, 0, 0, 0)
    assert again(LEASE.replace("1200", "1250"), "--corrections", "apply")["corrected"] == 1
    assert desk.stored("Lease") == [first | {"rent": 1250}]
    renewal = "Ada Obi,7 Birch Lane,1300,2027-03-15,2028-03-14,999,Occupied"
    assert added(again(renewal)) == (0, 0, 1, 0)
    assert desk.roll("balance", "--on", "2027-03-15") == [(str(100 + 2 * 1250 + 1300),)]


def test_a_tenant_who_stays_past_the_term_still_has_a_lease(desk, sheet):
    stays = LEASE.replace("2027-03-14", "2026-09-14")
    left = "Bo Lund,8 Birch Lane,900,2025-01-01,2025-12-31,0,Past"
    result = desk.json(
        "import", sheet(stays, left, ",9 Birch Lane,0,,,0,Vacant", header=LEASE_HEADER)
    )
    assert result["history"] == ["Bo Lund at 8 Birch Lane"]
    assert desk.roll("propertyStatus") == [("NotAvailable",), ("Available",), ("Available",)]


def test_payments_with_no_end_need_a_lease(desk, sheet):
    payment = ("Ada Obi,7 Birch Lane,60,2027-01-04",)
    header = "tenant,property,amount,date"
    assert "no tenant 'Ada Obi' has a lease" in desk.refusal(
        "import", sheet(*payment, header=header)
    )
    desk("import", sheet(LEASE, header=LEASE_HEADER))
    desk("import", sheet(*payment, header=header))
    assert desk.roll("balance") == [("40",)]


def test_units_get_their_building_later_and_are_told_apart_from_anothers(desk, sheet):
    header = LEASE_HEADER.replace("property", "unit")
    rows = LEASE.replace("7 Birch Lane", "1"), ",2,0,,,0,Vacant"
    desk("import", sheet(*rows, header=header))
    elsewhere = sheet(rows[0].replace("Ada Obi", "Bo Lund"), header=header)
    assert "Ada Obi has a lease at 1 too" in desk("import", elsewhere, "--dry-run").stderr
    desk("import", sheet(*rows, header=header), "--property", "Elm", "--corrections", "apply")
    assert desk.roll("property") == [("Elm, Unit 1",), ("Elm, Unit 2",)]


def test_a_sheet_with_units(desk):
    assert added(desk.json("import", SHEETS / "units.csv")) == (3, 3, 0, 3)
    assert desk.roll("phone")[2] == ("+12025550113",)


def test_a_processors_export(desk):
    desk("import", SHEETS / "processor-export.csv")
    assert desk.roll("tenant status") == [("Una Frost", "Active")]


def test_a_sheet_and_its_corrected_copy(desk):
    assert len(desk.json("import", SHEETS / "books-1.csv")["doubts"]) == 2
    assert desk.refusal("import", SHEETS / "books-2.csv").count("correct the") == 3
    desk("import", SHEETS / "books-2.csv", "--corrections", "apply")
    assert desk.roll("tenant paidUntil")[:2] == [
        ("Ann Núñez", "2027-01-31"),
        ("Bob Reyes", "2026-12-31"),
    ]
    assert sorted(payment["amount"] for payment in desk.stored("Payment")) == [1100, 1200, 1225]


def test_a_property_managers_rent_roll(desk):
    assert added(desk.json("import", SHEETS / "rent-roll-by-lease.csv")) == (4, 3, 3, 0)
    assert desk.roll("tenant balance propertyStatus") == [
        ("Dev Lowe", "0", "NotAvailable"),
        ("Ivo Tarn", "100", "NotAvailable"),
        ("Mara Quill", "-40", "NotAvailable"),
        (None, None, "Available"),
    ]


def test_a_ledgers_bills_and_refunds_are_not_taken_for_payments(desk, sheet):
    kinds = ("Charge", "Rent invoice", "Late Fee", "REFUND", "NSF", "Security deposit")
    rows = (f"{ADA},Direct debit", f"{CY},Bill pay", *(f"{BO},{kind}" for kind in kinds))
    file = sheet(*rows, header=f"{HEADER},Type")
    _, *problems = desk.refusal("import", file).splitlines()
    assert [problem.partition(" may be no payment")[0] for problem in problems] == [
        f"row {number}, type: '{kind}'" for number, kind in enumerate(kinds, start=4)
    ]
    assert desk.json("import", file, "--ignore", "Type", "--dry-run")["payments"] == 8


def test_an_address_is_one_property_however_it_is_abbreviated(desk, sheet):
    spellings = ("7 Birch Lane, Unit 2", "7 birch ln. #2", "7 Birch Ln Apt #2", "7 Birch Ln #3")
    rows = (
        f'Ada Obi,,"{address}",1200,2027-01-0{day},2027-0{day}-28'
        for day, address in enumerate(spellings, 1)
    )
    file = sheet(*rows)
    assert added(desk.json("import", file)) == (2, 1, 0, 4)
    assert added(desk.json("import", file)) == (0, 0, 0, 0)


def test_a_new_rent_in_a_later_roll_is_told_from_a_slip_in_the_first(desk, sheet):
    def doubts():
        raised = sheet(LEASE.replace("1200", "1250"), header=LEASE_HEADER)
        return desk.json("import", raised, "--dry-run")["doubts"]

    desk("import", sheet(LEASE, header=LEASE_HEADER))
    assert doubts() == []
    run_job(desk.world, "2027-01-16")
    (doubt,) = doubts()
    assert "also changes what has already fallen due" in doubt
    desk(*doubt.partition("afterwrite rentals ")[2].split())
    assert desk.roll("balance", "--on", "2027-02-15") == [("2550",)]
    assert doubts() == []


def test_a_name_that_begins_like_vacant_is_a_tenant(desk, sheet):
    rows = ("Vacanti Jo,1 Oak,900,2026-03-15,,50,", "-- VACANT --,2 Oak,900,,,,")
    assert added(desk.json("import", sheet(*rows, header=LEASE_HEADER))) == (2, 1, 1, 0)
    assert desk.roll("tenant balance")[0] == ("Vacanti Jo", "50")


def test_a_payment_that_an_imported_balance_already_holds_is_named(desk, sheet):
    desk("import", sheet(LEASE, header=LEASE_HEADER))
    rows = (f"Ada Obi,,7 Birch Lane,{paid}," for paid in ("60,2027-01-03", "30,2027-01-04"))
    (note,) = desk.json("import", sheet(*rows))["notes"]
    assert note.startswith("row 2: this payment changes no balance")
    assert desk.roll("balance") == [("70",)]


def test_as_new_does_not_double_a_payment_that_the_sheet_only_says_less_about(desk, sheet):
    desk("import", sheet(ADA))
    without_its_end = sheet(ADA.removesuffix("2027-01-31"))
    assert added(desk.json("import", without_its_end, "--as-new", "all")) == (0, 0, 0, 0)


def test_no_row_of_an_erased_tenant_brings_them_back(desk, sheet):
    file = sheet(
        ADA,
        "Ada Obi,,7 Birch Lane,1200,2027-01-02,2027-02-28",
        '"Obi, Ada",+12025550143,7 Birch Lane,1200,2027-01-03,2027-03-31',
    )
    assert added(desk.json("import", file)) == (1, 1, 0, 3)
    desk("erase", desk.stored("Tenant")[0]["id"], "--yes")
    assert added(desk.json("import", file)) == (0, 0, 0, 0)


def test_an_erased_tenant_who_was_added_by_hand_is_named_and_left_out(desk, sheet):
    desk("add-tenant", "Ada Obi", "--phone", "202 555 0143", "--id", "t1")
    desk("add-property", "7 Birch Lane", "--id", "p1")
    desk("pay", "t1", "p1", 1200, "--covers", "month")
    desk("erase", "t1", "--yes")
    spellings = (
        ADA.replace("7 Birch", "1 Other"),
        ADA.replace("+12025550143,7 Birch", ",1 Other"),
        ADA.replace("0143", "0199"),
        ADA.replace("Ada Obi", "t1"),
    )
    for row in spellings:
        (note,) = desk.json("import", sheet(row))["notes"]
        assert note.startswith("row 2: left out, as this tenant was erased")
    assert desk.stored("Tenant") == []
    assert "Ada" not in str(desk.world.items("LedgerTable"))
    assert added(desk.json("import", sheet(BO.replace("Bo Lund", "Ada Obi")))) == (1, 1, 0, 1)


def test_a_period_an_end_a_debt_and_an_opt_out_are_read_under_other_headings(desk):
    desk("import", SHEETS / "ignored-columns.csv")
    assert desk.roll("rent every endsOn balance") == [("150", "week", "2027-05-01", "300")]
    assert run_job(desk.world, "2027-01-10") == []
    assert {text.status for text in texts()} == {"suppressed"}


def test_an_opt_out_reaches_a_known_tenant_and_no_sheet_undoes_it(desk, sheet):
    desk("import", sheet(ADA))
    header = HEADER + ",Opt out"
    assert "smsOptOut none -> True" in desk.refusal("import", sheet(ADA + ",Y", header=header))
    for answer in "YN":
        desk("import", sheet(f"{ADA},{answer}", header=header), "--corrections", "apply")
        assert desk.stored("Tenant")[0]["smsOptOut"] is True


@pytest.fixture
def ida(desk, sheet):
    """Ida Sol owes December's and January's rent of 900."""
    desk(
        "import",
        sheet("Ida Sol,1 Fern Row,900,2026-12-01,,900,", header=LEASE_HEADER),
        "--as-of",
        "2026-12-01",
    )
    return desk


def test_a_debit_is_named_and_left_out(ida):
    result = ida.json("import", SHEETS / "bank-direction.csv")
    assert "row 3: left out, as it is a debit of 200 (Ida Sol)" in result["notes"]
    assert ida.roll("balance") == [("900",)]


def test_a_debit_that_equals_an_earlier_credit_stops_the_import(ida, sheet):
    header, credit = "Name,Date,Amount,Type", "Ida Sol,2026-12-02,900,C"
    for debit in ("Ida Sol,2026-12-05,900,D", "UNPAID ITEM,2026-12-05,900,DR"):
        file = sheet(credit, debit, header=header)
        assert "row 3, amount: a debit of 900 may be the bounce" in ida.refusal("import", file)
    ida("import", file, "--leave-out", 3)
    assert "may be the bounce" in ida.refusal("import", sheet(debit, header=header))
    (payment,) = ida.stored("Payment")
    ida("reverse", payment["tenantId"], payment["SK"])
    assert added(ida.json("import", file)) == (0, 0, 0, 0)
    assert ida.roll("balance") == [("1800",)]


def test_a_sheet_of_payments_needs_no_property_where_the_tenant_has_one(ida, sheet):
    def paid(name):
        return sheet(f"{name},2027-01-04,900", header="Name,Date,Amount")

    assert "row 2, tenant: there is no tenant 'Ivo'" in ida.refusal("import", paid("Ivo"))
    ida("import", paid("ida sol"))
    assert ida.roll("balance") == [("900",)]
    ida("import", sheet("Ida Sol,Garage,50,2027-01-01,,0,", header=LEASE_HEADER))
    assert "property: is missing, and Ida Sol has 2" in ida.refusal("import", paid("Ida Sol"))


def test_a_yearly_rent_among_monthly_ones_is_not_questioned(desk, sheet):
    rents = {"Ada": "900 pcm", "Bo": "800 pcm", "Cy": "850 pcm", "Di": "9000 pa"}
    leases = (f"{name},{name} Row,{rent},2027-01-04,,0," for name, rent in rents.items())
    desk("import", sheet(*leases, header=LEASE_HEADER))
    paid = (f"{name},2027-01-04,{rent.split()[0]}" for name, rent in rents.items())
    assert desk.json("import", sheet(*paid, header="Name,Date,Amount"))["doubts"] == []


def test_a_formulas_residue_is_rounded(desk):
    desk("import", SHEETS / "formula-residue.xlsx")
    assert desk.roll("rent balance daysLate") == [("907.81", "0", 0), ("800", "0", 0)]
    (reminder,) = run_job(desk.world)
    assert "907.81 " in reminder


def test_hidden_rows_stop_the_import_until_told(desk):
    file = SHEETS / "hidden-row.xlsx"
    assert "hidden rows: 3. Give --hidden skip" in desk.refusal("import", file)
    assert desk.json("import", file, "--hidden", "include", "--dry-run")["leases"] == 3
    desk("import", file, "--hidden", "skip")
    assert desk.roll("tenant") == [("Kit Moss",), ("Lou Park",)]


def test_a_merged_end_belongs_to_each_of_its_rows(desk):
    desk("import", SHEETS / "merged-end.xlsx")
    assert desk.roll("endsOn") == [("2027-01-31",)] * 2 + [("2027-06-30",)] * 2


def test_a_merged_unit_belongs_to_each_of_its_rows(desk):
    desk("import", SHEETS / "merged-unit.xlsx")
    assert desk.roll("property") == [("Alder House, Unit 1",)] * 2


def test_workbooks_that_are_saved_in_rarer_ways(desk):
    for name, town in (("line-break", " Millbrook"), ("strict", ""), ("date-format-31", "")):
        *_, lease = desk.json("import", SHEETS / f"{name}.xlsx", "--dry-run")["additions"]
        assert f"Kit Moss at 4 Reed Walk{town}: 900 a month from 2026-11-15, balance 0" in lease


def test_a_due_day_and_a_period_of_weeks_decide_when_rent_falls_due(desk, sheet):
    rows = ("Ada,1 Oak,900 pcm,2026-03-20,1st", "Bo,2 Oak,600 4 weekly,2026-12-14,")
    desk("import", sheet(*rows, header="tenant,property,rent,start,due day"))
    assert desk.roll("every paidUntil") == [("month", "2027-01-31"), ("4 weeks", "2027-01-10")]
