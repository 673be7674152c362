"""The office's daily questions and edits, from 4 January 2027."""

import csv
from datetime import UTC, datetime

import pytest

from afterwrite.rentals import items
from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals.amendments import Amendment
from tests.behaviour.desk import Desk
from tests.behaviour.writes import TENANTS, payment, texts


@pytest.fixture
def desk(world):
    desk = Desk(world)
    desk("add-tenant", "Ada Obi", "--phone", "+1 202 555 0143", "--id", "ada")
    desk("add-property", "12 Elm Street", "--cost", 1200, "--id", "elm")
    return desk


@pytest.fixture
def let(desk):
    """Rent of 1200 fell due on 1 January, and is unpaid."""
    desk("add-lease", "ada", "elm", 1200, "--starts-on", "2027-01-01", "--from-start", "--id", "l")
    return desk


def lines(result):
    return [line.split("\t") for line in result.stdout.splitlines()]


def test_with_no_lease_a_payment_must_say_what_it_covers(desk):
    assert "--expires-on" in desk.refusal("pay", "ada", "elm", 1200)
    result = desk("pay", "ada", "elm", 1200, "--id", "p", typing="2027-01-31\n")
    assert "1200, paid on 2027-01-04, covering until 2027-01-31, for Ada Obi (ada)" in result.stderr
    for until in ("2027-02-28", "2027-03-31"):
        desk("pay", "ada", "elm", 1200, "--covers", "month")
        assert desk.roll("paidUntil balance") == [(until, None)]
    assert "\t-1200\t\tcovers until 2027-01-31\n" in desk("statement", "ada").stdout


def test_with_a_lease_a_payment_settles_the_balance_and_prints_only_its_id(let):
    result = let("pay", "ada", "elm", 500, "--id", "p")
    assert result.stdout == "p\n"
    assert "The balance is 700." in result.stderr
    assert "expiresOn" not in let.stored("Payment")[0]


def test_a_name_or_an_address_stands_for_an_id_where_only_one_fits(let):
    let("pay", "obi, ada", "12 elm st.", 200)
    assert let.json("statement", "ADA OBI")["tenancies"][0]["balance"] == "1000"
    assert "no tenant" in let.refusal("statement", "nobody")
    let("add-tenant", "Ada Obi", "--id", "twin")
    assert "Give the id: ada or twin" in let.refusal("pay", "Ada Obi", 1)


def test_the_property_is_needed_only_if_the_tenant_has_several(let):
    let("add-property", "Garage", "--id", "7")
    assert "7 is a property" in let.refusal("pay", "ada", 7)
    let("add-lease", "ada", 7, 50)
    assert "12 Elm Street (elm)" in let.refusal("pay", "ada", 50)
    let("pay", "ada", "Garage", 50)
    let("move-out", "ada", "Garage", "--on", "2027-01-05")
    let.world.wait(2 * 86400)
    let("pay", "ada", 200)
    assert let.roll("propertyId balance") == [("elm", "1000"), ("7", "0")]


def test_an_id_that_is_taken_is_refused_even_for_an_equal_item(let):
    let("add-charge", "ada", 75, "--id", "fee")
    assert "Charge fee already exists" in let.refusal("add-charge", "ada", 75, "--id", "fee")


def test_a_statements_tenancies_have_the_fields_of_the_list(let):
    assert let.json("statement", "ada")["tenancies"] == let.json("list")


def test_a_lease_with_a_past_start_asks_what_is_owed(desk):
    sitting = ("add-lease", "ada", "elm", 1200, "--starts-on", "2025-06-04")
    assert "--opening-balance" in desk.refusal(*sitting)
    desk(*sitting, typing="250\n")
    assert desk.roll("balance") == [("250",)]
    desk("add-lease", "ada", "elm", 1300, "--starts-on", "2027-02-04")
    assert desk.roll("balance", "--on", "2027-02-04") == [("1550",)]


def test_a_new_rent_starts_on_the_next_due_date_and_keeps_the_terms_end(let):
    let("move-out", "ada", "elm", "--on", "2027-06-30")
    said = let("add-lease", "ada", "elm", 1300).stderr
    assert "1300 a month from 2027-02-01 to 2027-06-30" in said
    assert "Please check" not in said
    assert let.roll("balance") == [("1200",)]
    assert let.roll("balance", "--on", "2027-02-01") == [("2500",)]


def test_a_renewal_after_the_last_rent_day_has_no_end_of_its_own(let):
    let("move-out", "ada", "elm", "--on", "2027-02-14")
    said = let("add-lease", "ada", "elm", 1300, "--starts-on", "2027-02-10").stderr
    assert "Please check" not in said
    assert let.roll("endsOn") == [(None,)]


def test_a_new_rent_between_two_due_dates_is_questioned(let):
    rise = ("add-lease", "ada", "elm", 1300, "--starts-on", "2027-02-02")
    declined = let.run(*rise, typing="n\n")
    assert "their next rent is due on 2027-03-01" in declined.stderr
    assert (declined.exit_code, len(let.stored("Lease"))) == (1, 1)
    let(*rise, "--yes", typing="")
    assert let.roll("balance", "--on", "2027-02-02") == [("3700",)]


def test_a_new_rent_with_a_later_due_day_is_not_said_to_fall_due_on_its_start(let):
    said = let("add-lease", "ada", "elm", 930, "--starts-on", "2027-01-20", "--due-day", 5).stderr
    assert "The old rent already covers the days from 2027-01-20" in said
    assert "A whole new rent" not in said


@pytest.mark.parametrize(("start", "is_questioned"), [("2027-03-30", True), ("2027-03-31", False)])
def test_a_lease_over_another_tenants_is_questioned(let, start, is_questioned):
    let("move-out", "ada", "elm", "--on", "2027-03-31")
    let("add-tenant", "Bo", "--id", "bo")
    said = let("add-lease", "bo", "elm", 1300, "--starts-on", start).stderr
    assert ("Ada Obi (ada) has a lease there too" in said) == is_questioned


@pytest.mark.parametrize(
    ("slip", "doubt"),
    [
        ((12000,), "12000, where the rent is 1200"),
        ((100, "--paid-on", "2027-12-30"), "2027-12-30 has not come yet"),
        ((500,), "an equal one is already on record"),
    ],
)
def test_a_payment_that_looks_like_a_slip_is_questioned_before_its_receipt(let, slip, doubt):
    assert "Please check" not in let("pay", "ada", "elm", 500).stderr
    assert doubt in let.run("pay", "ada", "elm", *slip, typing="n\n").stderr
    assert (len(let.stored("Payment")), len(texts("receipt"))) == (1, 1)
    assert doubt in let("pay", "ada", "elm", *slip).stderr
    assert len(let.stored("Payment")) == 2


def test_a_former_tenants_arrears_do_not_take_the_home_again(desk):
    desk("pay", "ada", "elm", 1200, "--paid-on", "2026-11-10", "--expires-on", "2026-12-10")
    desk("move-out", "ada", "elm", "--on", "2026-12-31")
    desk.world.wait(3600)
    assert "--expires-on" in desk.refusal("pay", "ada", "elm", 800, "--covers", "month")
    desk("pay", "ada", "elm", 800, "--expires-on", "2026-12-31")
    assert desk.roll("status propertyStatus") == [("NotActive", "Available")]


def test_a_move_out_before_a_running_lease_began_is_refused(let):
    assert "began, on 2027-01-01" in let.refusal("move-out", "ada", "elm", "--on", "2026-01-31")


def test_a_leases_period_and_a_charges_note_are_corrected(let):
    let("add-charge", "ada", "elm", 75, "--note", "Kyes", "--id", "c")
    let("correct", "ada", "c", "--note", "Keys")
    let("correct", "ada", "l", "--every", "Week")
    assert let.stored("Charge")[0]["note"] == "Keys"
    assert let.roll("balance", "--on", "2027-01-08") == [("2475",)]


def test_a_payment_from_before_the_opening_is_said_to_change_nothing(desk):
    opening = ("--opening-balance", "-40", "--opening-on", "2027-01-02")
    desk("add-lease", "ada", "elm", 1200, "--starts-on", "2026-06-01", *opening)
    said = desk("pay", "ada", "elm", 1200, "--paid-on", "2027-01-02", "--in-opening").stderr
    assert "The balance is -40." in said
    assert "does not change the balance" in said


def test_charges_and_credits(let):
    let("add-charge", "ada", "elm", 75, "--note", "Late fee", "--id", "fee")
    let("add-charge", "ada", "elm", "-25")
    assert let.roll("balance") == [("1250",)]
    let("correct", "ada", "fee", "--amount", 50)
    assert let.roll("balance") == [("1225",)]
    let("remove", "ada", "fee")
    assert let.roll("balance") == [("1175",)]


def test_a_charge_with_no_lease_is_refused(desk):
    assert "add-lease" in desk.refusal("add-charge", "ada", "elm", 75)


def test_who_owes_what_and_since_when(let):
    let("add-tenant", "Bo", "--id", "bo")
    let("add-property", "3 Oak Road", "--id", "oak")
    let("pay", "bo", "oak", 900, "--paid-on", "2026-12-01", "--expires-on", "2026-12-31")
    let("pay", "ada", "elm", 500)
    assert lines(let("owing")) == [
        ["tenant", "phone", "property", "balance", "since", "days late", "note"],
        ["Bo (bo)", "", "3 Oak Road (oak)", "", "2026-12-31", "4", ""],
        ["Ada Obi (ada)", "+12025550143", "12 Elm Street (elm)", "700", "2027-01-01", "3", ""],
    ]
    let("pay", "ada", "elm", 700)
    assert let.roll("tenantId daysLate", "--overdue") == [("bo", 4)]


def test_another_day_is_shown_without_changing_anything(let):
    let("move-out", "ada", "elm", "--on", "2027-02-28")
    before = [let.world.items(table) for table in ("TenantsTable", "LedgerTable", "SmsTable")]
    fields = "status propertyStatus balance daysLate"
    assert let.roll(fields, "--on", "2027-02-28") == [("Active", "NotAvailable", "2400", 58)]
    assert let.roll(fields, "--on", "2027-03-01") == [("NotActive", "Available", "2400", 59)]
    assert before == [
        let.world.items(table) for table in ("TenantsTable", "LedgerTable", "SmsTable")
    ]


def test_a_statement_has_rent_charges_payments_and_texts(let):
    let("add-charge", "ada", "elm", 75, "--due-on", "2027-01-02", "--note", "Keys", "--id", "c")
    let("pay", "ada", "elm", 500, "--id", "p")
    *money, text = let.json("statement", "ada")["lines"]
    assert [(line["kind"], line["id"], line["amount"], line["balance"]) for line in money] == [
        ("lease", "l", None, None),
        ("rent", None, "1200", "1200"),
        ("charge", "c", "75", "1275"),
        ("payment", "p", "-500", "775"),
    ]
    assert text["note"].startswith("sent: ")
    assert "775" in text["note"]
    assert "12 Elm Street (elm): balance 775" in let("statement", "ada").stdout


def test_a_payment_is_corrected_reversed_and_restored(let):
    let("pay", "ada", "elm", 120, "--id", "p")
    assert (
        "amount 120 -> 1200. The balance is 0."
        in let("correct", "ada", "p", "--amount", "1,200").stdout
    )
    assert "The balance is 1200." in let("reverse", "ada", "p").stdout
    assert "The balance is 0." in let("correct", "ada", "p", "--status", "paid").stdout
    assert "negative" in let.refusal("correct", "ada", "p", "--amount", "-1")
    assert "--rent" in let.refusal("correct", "ada", "p", "--rent", "1")
    assert "no payment l" in let.refusal("reverse", "ada", "l")


def test_an_unreadable_payment_is_shown_and_can_be_corrected(desk):
    TENANTS.put(payment(propertyId="elm", amount="a lot"))
    desk.world.settle()
    assert desk.roll("tenantId unreadable")[0] == ("ada", 1)
    assert desk.json("statement", "ada")["lines"][-1]["id"] == "1"
    desk("correct", "ada", "1", "--amount", 1200)
    assert desk.roll("status unreadable") == [("Active", 0)]


def test_an_edit_never_overwrites_another_writers(desk):
    read = TENANTS.get(items.tenant_key("ada"))
    desk("edit-tenant", "ada", "--name", "Ada Lund")
    with pytest.raises(Refusal, match="someone else"):
        Amendment.setting(read, {"name": "Ada Roe"}, read).write(TENANTS)


def test_texts_follow_a_new_phone_and_an_opt_out(let):
    let("edit-tenant", "ada", "--phone", "+1 202 555 0150")
    for choice in ("--opt-out", "--opt-in"):
        let("edit-tenant", "ada", choice)
        let("pay", "ada", "elm", 100)
    assert sorted(text.status for text in texts("receipt")) == ["sent", "suppressed"]
    assert [text.phone for text in let.world.services.texts] == ["+12025550150"]


def test_a_move_out_ends_a_later_rent_too_and_can_be_undone(let):
    let("add-lease", "ada", "elm", 1300, "--starts-on", "2027-03-01")
    let("move-out", "ada", "elm", "--on", "2027-01-31")
    assert lines(let("leaving"))[1][:2] == ["2027-01-31", "Ada Obi (ada)"]
    assert let.json("leaving", "--within", 26) == []
    assert let.roll("status balance", "--on", "2027-03-01") == [("NotActive", "1200")]
    let("move-out", "ada", "elm", "--undo")
    assert let.roll("status balance", "--on", "2027-03-01") == [("Active", "3700")]


def test_a_move_out_with_payments_alone(desk):
    desk("pay", "ada", "elm", 1200, "--paid-on", "2026-12-20", "--covers", "year")
    for day in ("2027-02-01", "2027-01-03"):
        desk("move-out", "ada", "elm", "--on", day)
    assert len(desk.stored("Lease")) == 1
    assert desk.roll("status propertyStatus") == [("NotActive", "Available")]
    desk("move-out", "ada", "elm", "--undo")
    assert desk.roll("status propertyStatus") == [("Active", "NotAvailable")]


def test_a_re_let_is_shown_with_the_new_tenants_name(desk):
    desk("pay", "ada", "elm", 1200, "--expires-on", "2027-01-31")
    desk.world.move_to(datetime(2027, 1, 20, 12, tzinfo=UTC))
    desk("add-tenant", "Bo Lund", "--id", "bo")
    desk("pay", "bo", "elm", 1200, "--expires-on", "2027-02-28")
    assert lines(desk("list"))[1][-1] == "re-let to Bo Lund (bo)"
    assert [(r["tenantId"], r["lastDay"]) for r in desk.json("leaving")] == [("ada", "2027-01-31")]


def test_in_a_sheet_a_name_is_no_formula_and_a_balance_is_a_number(let):
    let("edit-tenant", "ada", "--name", "=1+1")
    let("pay", "ada", "elm", 1240)
    sheet = let("list", "--csv").stdout_bytes.decode("utf-8-sig").splitlines()
    (row,) = csv.DictReader(sheet, quoting=csv.QUOTE_NONNUMERIC)
    assert (row["tenant"], row["phone"], row["balance"]) == ("'=1+1", "'+12025550143", -40)


def test_erasing_asks_on_a_terminal_and_leaves_nothing(let):
    let("pay", "ada", "elm", 500)
    assert let.run("erase", "ada", typing="n\n").exit_code == 1
    assert len(let.stored("Tenant")) == 1
    assert "1 text, 0 failures." in let("erase", "ada", typing="y\n").stdout
    assert let.roll("tenantId propertyStatus") == [(None, "Available")]
    assert "Ada" not in str([let.world.items(table) for table in ("TenantsTable", "SmsTable")])
