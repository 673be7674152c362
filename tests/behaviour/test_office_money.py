"""Ordinary events that must not lead to a wrong demand for money, from 4 January 2027."""

import csv
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.behaviour.desk import Desk
from tests.behaviour.landlord import paid, run_job, said, status_of, write
from tests.world.ops import Operator


@pytest.fixture
def desk(world):
    desk = Desk(world)
    desk("add-tenant", "Ada", "--phone", "+1 202 555 0143", "--id", "ada")
    desk("add-property", "12 Elm Street", "--id", "elm")
    return desk


def let(desk, rent, start, *options):
    return desk("add-lease", "ada", "elm", rent, "--starts-on", start, "--from-start", *options)


def go_to(desk, day):
    desk.world.move_to(datetime.fromisoformat(day).replace(hour=11, tzinfo=UTC))


def money(desk, on, *kinds):
    lines = desk.json("statement", "ada", "--on", on)["lines"]
    return [(line["on"], line["amount"]) for line in lines if line["kind"] in kinds]


def decisions(desk):
    status = status_of(desk.world)
    assert status.needs_attention == []
    return "\n".join(status.to_decide)


@pytest.fixture
def rolled_on(desk):
    """Ada's term ended on 30 September, and she has paid every month since."""
    let(desk, 1000, "2026-07-01", "--ends-on", "2026-09-30")
    for day in ("07-01", "08-01", "09-01", "10-01", "11-01", "12-01", "12-31"):
        desk("pay", "ada", 1000, "--paid-on", f"2026-{day}")
    return desk


def test_a_tenant_who_pays_on_past_the_term_is_listed_and_not_chased_until_renewed(rolled_on):
    desk = rolled_on
    assert desk.roll("propertyStatus state balance") == [("NotAvailable", "holds", "0")]
    assert said(desk.world)[-1] == "Hi Ada, we received your payment of 1,000. Thank you."
    assert "rentals renew ada elm" in decisions(desk)
    assert run_job(desk.world, "2027-01-25") == []
    (deferred,) = desk.reminders("--dry-run")["deferred"]
    assert (deferred["tenantId"], "renew" in deferred["cure"]) == ("ada", True)
    assert "First confirm that" in desk.refusal("add-lease", "ada", 1100)
    assert "Please check" not in desk("renew", "ada").stderr
    assert (desk.roll("balance"), decisions(desk)) == ([("0",)], "")
    assert run_job(desk.world) == ["Hi Ada, a reminder that 1,000 is due on 1 Feb 2027."]


def test_a_move_out_undoes_a_roll_on(rolled_on):
    rolled_on("move-out", "ada")
    assert rolled_on.roll("propertyStatus endsOn balance") == [("Available", "2026-09-30", "-4000")]
    assert decisions(rolled_on) == ""


def test_a_rise_that_a_renewal_would_backdate_is_questioned(rolled_on):
    assert (
        "every period since 2026-10-01" in rolled_on.run("renew", "ada", 1100, typing="n\n").stderr
    )


def test_a_payment_that_cannot_be_read_defers_the_chase_until_it_is_corrected(desk):
    let(desk, 1000, "2027-01-01")
    write(desk.world, paid(1000, propertyId="elm", status="partially_refunded"))
    assert run_job(desk.world) == []
    assert "rentals correct" in desk.reminders("--dry-run")["deferred"][0]["cure"]
    assert "rentals correct" in decisions(desk)  # the failure is counted elsewhere
    for failure in Operator(desk.world).failures():
        failure.remove()
    assert len(status_of(desk.world).needs_attention) == 1
    desk("correct", "ada", "1", "--amount", 900, "--status", "paid")
    assert run_job(desk.world, "2027-01-05") == ["Hi Ada, your account is overdue. Please pay 100."]


@pytest.mark.parametrize("slip", ["the payment", "the lease"])
def test_a_payment_that_waits_for_a_lease_defers_the_chase(desk, slip):
    desk("add-property", "3 Oak Road", "--id", "oak")
    let(desk, 1000, "2027-01-01", "--id", "lease")
    desk("pay", "ada", 900, "--id", "payment")
    slipped = slip.removeprefix("the ")
    desk("correct", "ada", slipped, "--property", "oak")
    assert run_job(desk.world) == []
    assert "--property" in desk.reminders("--dry-run")["deferred"][0]["cure"]
    desk("correct", "tenant#id=ada", slipped, "--property", "elm")
    assert run_job(desk.world, "2027-01-05") == ["Hi Ada, your account is overdue. Please pay 100."]


def test_a_pause_defers_the_chase_until_it_is_ended(desk):
    let(desk, 1000, "2027-01-01")
    desk("edit-tenant", "ada", "--pause-until", "2027-01-20")
    assert run_job(desk.world) == []
    assert "edit-tenant ada --resume" in decisions(desk)
    desk("edit-tenant", "ada", "--resume")
    assert run_job(desk.world) == ["Hi Ada, your account is overdue. Please pay 1,000."]


def test_a_deposit_is_held_and_is_no_rent(desk):
    let(desk, 1000, "2027-01-15")
    desk("add-charge", "ada", 1150, "--due-on", "2027-01-10", "--id", "c")
    assert "rentals remove ada c" in desk.refusal("pay", "ada", 1150, "--deposit")
    desk("remove", "ada", "c")
    desk("pay", "ada", 1150, "--deposit", "--id", "d")
    assert said(desk.world) == ["Hi Ada, we received your deposit of 1,150. Thank you."]
    fields = "propertyStatus balance depositHeld"
    assert desk.roll(fields, "--on", "2027-01-15") == [("NotAvailable", "1000", "1150")]
    desk("reverse", "ada", "d")
    assert desk.roll(fields) == [("Available", "0", "0")]


def test_a_fee_or_an_opening_balance_is_not_called_rent(desk):
    desk("add-lease", "ada", "elm", 900, "--starts-on", "2026-06-15", "--opening-balance", 1000)
    desk("add-charge", "ada", 25, "--due-on", "2027-01-03")
    assert run_job(desk.world, "2027-01-06") == [
        "Hi Ada, your account is overdue. Please pay 1,025."
    ]


def test_a_credit_follows_a_tenant_to_their_next_home(desk):
    let(desk, 800, "2026-11-01", "--ends-on", "2026-11-30")
    desk("pay", "ada", 1600, "--paid-on", "2026-11-01")
    desk("add-property", "3 Oak Road", "--id", "oak")
    desk("add-lease", "ada", "oak", 800, "--starts-on", "2026-12-01", "--from-start")
    assert run_job(desk.world) == ["Hi Ada, your account is overdue. Please pay 800."]
    assert desk.roll("propertyId balance") == [("elm", "0"), ("oak", "800")]
    last = {line["propertyId"]: line["balance"] for line in desk.json("statement", "ada")["lines"]}
    assert (last["elm"], last["oak"]) == ("0", "800")


def test_a_reversal_has_its_own_date_and_the_column_sums_to_what_was_received(desk):
    let(desk, 1000, "2026-10-01")
    for month in (10, 11, 12):
        desk("pay", "ada", 1000, "--paid-on", f"2026-{month}-01", "--id", month)
    write(desk.world, paid(77, propertyId="elm", status="failed"))
    closed = (
        ("received", "--from", "2026-11-01", "--to", "2026-11-30"),
        ("list", "--on", "2026-12-15"),
    )
    before = [desk.json(*question) for question in closed]
    desk("reverse", "ada", 11)
    desk("reverse", "ada", 12, "--on", "2027-01-02")
    sheet = desk("statement", "ada", "--csv").stdout_bytes.decode("utf-8-sig").splitlines()
    rows = [row for row in csv.DictReader(sheet) if row["kind"] in ("payment", "reversal")]
    assert sum(Decimal(row["amount"] or 0) for row in rows) == -1000
    assert money(desk, "2027-01-04", "reversal") == [("2027-01-02", "1000"), ("2027-01-04", "1000")]
    assert [desk.json(*question) for question in closed] == before
    (january,) = desk.json("received")
    assert (january["received"], january["reversed"]) == ("-2000", "2000")


def test_a_post_dated_payment_counts_on_its_day(desk):
    let(desk, 1000, "2027-01-04")
    desk("pay", "ada", 1000, "--paid-on", "2027-01-06")
    assert (desk.roll("balance"), said(desk.world), desk.json("received")) == ([("1000",)], [], [])
    assert "2027-01-06" in decisions(desk)
    (receipt,) = run_job(desk.world, "2027-01-06")
    assert "You are paid until 3 Feb 2027." in receipt
    assert (desk.roll("balance"), decisions(desk)) == ([("0",)], "")


def test_paid_until_stops_at_the_first_charge_that_is_not_covered(desk):
    let(desk, 0, "2026-09-20")
    for day in ("2026-09-20", "2027-01-10"):
        desk("add-charge", "ada", 3000, "--due-on", day)
    desk("pay", "ada", 3000)
    assert "You are paid until 9 Jan 2027." in said(desk.world)[0]


def test_a_rise_keeps_the_last_day_of_the_month(desk):
    let(desk, 1000, "2027-01-31")
    go_to(desk, "2027-02-10")
    desk("add-lease", "ada", 1100)
    assert money(desk, "2027-04-30", "rent")[1:] == [
        (day, "1100") for day in ("2027-02-28", "2027-03-31", "2027-04-30")
    ]


def test_pay_stops_until_told_whether_the_opening_balance_allows_for_it(desk):
    desk("add-lease", "ada", "elm", 1000, "--starts-on", "2026-06-01", "--opening-balance", 1000)
    yesterday = ("pay", "ada", 1000, "--paid-on", "2027-01-03")
    assert "--not-in-opening" in desk.refusal(*yesterday, "--yes")
    desk("pay", "ada", 300, "--paid-on", "2027-01-02", "--in-opening")
    assert said(desk.world) == ["Hi Ada, we received your payment of 300. Thank you."]
    desk(*yesterday, "--id", "p", typing="n\n")
    assert "You are paid until 31 Jan 2027." in said(desk.world)[1]
    assert run_job(desk.world, "2027-01-06") == []
    desk("reverse", "ada", "p")
    assert desk.roll("balance") == [("1000",)]
    desk("pay", "ada", 400, "--paid-on", "2026-12-20", "--not-in-opening")
    assert desk.roll("balance") == [("600",)]


@pytest.mark.parametrize("end", ["2027-06-30", "2027-07-01", "2027-06-14"])
def test_a_renewal_starts_where_the_term_ends(desk, end):
    let(desk, 1000, "2027-01-01", "--ends-on", end)
    rise = ("ada", "elm", 1100, "--ends-on", "2028-06-30")
    assert "inside their term" in desk.run("add-lease", *rise, typing="n\n").stderr
    assert "Please check" not in desk("renew", *rise).stderr
    assert money(desk, "2027-08-01", "rent")[-3:] == [
        ("2027-06-01", "1000"),
        ("2027-07-01", "1100"),
        ("2027-08-01", "1100"),
    ]
    assert desk.roll("state endsOn", "--on", "2027-06-20") == [("holds", "2028-06-30")]


def test_part_periods_are_worked_out_on_the_way_in_and_out(desk):
    let(desk, 930, "2027-01-20", "--due-day", "1")
    assert "repeat this with --part-period" in desk("move-out", "ada", "--on", "2027-03-10").stderr
    desk("move-out", "ada", "--on", "2027-03-10", typing="y\n")
    assert money(desk, "2027-04-01", "rent", "charge") == [
        ("2027-01-20", "360"),
        ("2027-02-01", "930"),
        ("2027-03-01", "930"),
        ("2027-03-01", "-630"),
    ]
    run_job(desk.world, "2027-01-20")
    assert desk.roll("propertyStatus") == [("NotAvailable",)]
    for last_day, total in (("2027-02-14", "825"), ("2027-01-25", "180")):
        desk("move-out", "ada", "--on", last_day)  # the credit follows the day
        assert desk.roll("balance", "--on", "2027-04-01") == [(total,)]
    desk("move-out", "ada", "--undo")
    assert desk.roll("balance", "--on", "2027-03-01") == [("2220",)]


@pytest.mark.parametrize("first", ["2027-02-03", "2027-05-03", "2027-08-03"])
def test_a_second_move_out_is_as_if_it_were_the_only_one(desk, first):
    let(desk, 1000, "2027-01-04")
    let(desk, 1100, "2027-04-04")
    desk("move-out", "ada", "--on", first)
    desk("move-out", "ada", "--on", "2027-06-03")
    rents = [amount for _, amount in money(desk, "2027-09-01", "rent")]
    assert rents == ["1000"] * 3 + ["1100"] * 2
    run_job(desk.world, "2027-02-10")
    assert desk.roll("status propertyStatus") == [("Active", "NotAvailable")]


def test_a_tenant_who_pulls_out_before_the_start_owes_no_part_period(desk):
    let(desk, 930, "2027-01-20", "--due-day", "1")
    desk("move-out", "ada")
    for day in ("2027-01-13", "2027-01-20", "2027-01-23"):
        assert run_job(desk.world, day) == []
    assert desk.json("owing") == []
    desk("move-out", "ada", "--undo")
    assert desk.roll("balance") == [("360",)]


@pytest.mark.parametrize(
    ("command", "charges"),
    [
        ("correct ada lease --starts-on 2027-01-25", [("2027-01-25", "210")]),
        ("correct ada lease --rent 620", [("2027-01-20", "240")]),
        ("correct ada lease --starts-on 2027-02-01", []),
        ("correct ada lease --ends-on 2027-06-30", [("2027-01-20", "360")]),
        ("remove ada lease", []),
    ],
)
def test_the_first_part_period_follows_its_lease(desk, command, charges):
    let(desk, 930, "2027-01-20", "--due-day", "1", "--id", "lease")
    desk(*command.split())
    assert money(desk, "2027-03-01", "charge") == charges
    assert len(desk.stored("Charge")) == len(charges)


def test_a_script_erases_only_with_yes_and_hears_of_the_debt(desk):
    let(desk, 900, "2026-11-01")
    assert "They owe 2700 at 12 Elm Street (elm). Add --yes" in desk.refusal("erase", "ada")
    assert "They owe 2700" in desk("erase", "Ada", "--yes").stderr
    assert desk.stored("Tenant") == []


def test_a_dry_run_marks_a_tenant_who_has_opted_out(desk):
    let(desk, 900, "2027-01-01")
    desk("edit-tenant", "ada", "--opt-out")
    assert [text["optedOut"] for text in desk.reminders("--dry-run")["texts"]] == [True]


def test_a_late_tenant_is_for_the_office_to_decide_and_is_no_failure(desk):
    desk("pay", "ada", "elm", 900, "--expires-on", "2027-01-05")
    run_job(desk.world, "2027-02-10")
    assert "over 31 days late" in decisions(desk)


def test_a_payment_is_moved_to_the_tenant_who_made_it(desk):
    let(desk, 900, "2027-01-01")
    desk("add-tenant", "Bo", "--phone", "+1 202 555 0144", "--id", "bo")
    desk("edit-property", "12 elm st", "--shared")
    assert "Please check" not in desk("add-lease", "bo", "elm", 800).stderr
    desk("pay", "ada", 800, "--id", "p", "--paid-on", "2027-01-02")
    desk("correct", "ada", "p", "--tenant", "Bo")
    assert desk.roll("tenantId balance") == [("ada", "900"), ("bo", "0")]
    assert said(desk.world)[-1].startswith("Hi Bo, we received your payment of 800.")
    assert [row["received"] for row in desk.json("received", "--to", "2027-01-02")] == ["800"]
    assert "has been moved" in desk.refusal("correct", "ada", "p", "--tenant", "Bo")
    assert status_of(desk.world).fields["doubleLets"] == []
