"""With no Lease: unpaid never means vacant. The world begins on 4 January 2027."""

import pytest

from afterwrite.core.items import key_in
from afterwrite.rentals import items
from afterwrite.rentals.erasure import erase
from afterwrite.rentals.overview import overview_of
from afterwrite.rentals.tables import Rentals
from tests.behaviour.landlord import (
    day,
    lease,
    move_out,
    paid,
    published,
    run_daily,
    run_job,
    said,
    set_status,
    status_of,
    today,
    unseen,
    write,
)
from tests.behaviour.writes import TENANTS, let, statuses
from tests.world.ops import Operator
from tests.world.world import World

LET, VACANT = ("Active", "NotAvailable"), ("NotActive", "Available")
TENANT, HOME = items.tenant_key("ada"), items.property_key("ada")
JANUARY = {"paidOn": "2027-01-01", "expiresOn": "2027-01-31"}
LONG_AGO = {"paidOn": "2026-03-01", "expiresOn": "2026-03-31"}


@pytest.fixture
def world():
    with World(EventBusName="default") as world:
        let()
        world.settle()
        yield world


@pytest.fixture
def january(world):
    write(world, paid(1200, **JANUARY))
    return world


def test_one_who_paid_early_is_not_asked_to_renew_three_days_later(world):
    run_job(world, "2027-01-28")
    write(world, paid(1200, expiresOn="2027-03-01"))
    assert [on for on, _ in run_daily(world, "2027-03-01")] == ["2027-02-22", "2027-03-01"]


def test_one_who_stops_paying_is_told_stays_and_is_listed(january):
    run_job(january, "2027-01-31")
    overdue = "Hi Ada, your account is overdue. Please pay the full amount."
    assert run_daily(january, "2027-02-15") == [("2027-02-03", overdue), ("2027-02-10", overdue)]
    run_job(january, "2027-03-03")
    assert status_of(january).needs_attention == []
    run_job(january, "2027-03-04")
    status = status_of(january)
    assert statuses() == LET
    assert status.lines["Over 31 days late"] == "tenant ada (Ada) at property ada"
    assert (status.needs_attention, "move-out" in status.to_decide[0]) == ([], True)
    assert [each["dueOn"] for each in published(january, "RentOverdue")] == ["2027-01-31"]


@pytest.mark.parametrize(("first_run", "texts"), [("2027-02-06", 1), ("2027-02-07", 0)])
def test_an_overdue_text_that_is_missed_by_over_three_days_is_dropped(january, first_run, texts):
    assert len(run_job(january, first_run)) == texts


def test_a_leaver_whom_the_app_lets_go_is_not_brought_back_or_texted(january):
    set_status(TENANT, "NotActive")
    set_status(HOME, "Available")
    assert run_job(january, "2027-01-24") + run_job(january, "2027-02-03") == []
    january.redeliver()
    write(january, paid(1300, **JANUARY), paid(50, number=2, expiresOn="2027-01-31"))
    assert (statuses(), Operator(january).verify()) == (VACANT, [])
    assert [each["reason"] for each in published(january, "LeaseEnded")] == ["released"]
    write(january, paid(1200, number=3, expiresOn="2027-02-28"))
    assert statuses() == LET
    TENANTS.delete(key_in(paid(1200, number=3)))
    january.settle()
    assert statuses() == VACANT


@pytest.mark.parametrize(("on", "after"), [("2027-01-31", LET), ("2027-02-01", VACANT)])
def test_a_home_set_available_is_an_overwrite_only_while_it_is_paid_for(january, on, after):
    run_job(january, on)
    set_status(HOME, "Available")
    run_job(january)
    assert statuses() == after


def test_a_put_that_leaves_the_status_out_releases_nobody(january):
    run_job(january, "2027-02-01")
    write(
        january,
        {name: value for name, value in items.new_property("ada").items() if name != "status"},
    )
    assert (statuses(), len(run_job(january, "2027-02-03"))) == (LET, 1)


@pytest.mark.parametrize("found_by", ["the job", "a repair", "a back payment"])
def test_a_release_whose_record_was_lost_is_found(january, found_by):
    run_job(january, "2027-02-01")
    with unseen(january):
        set_status(HOME, "Available")
    if found_by == "a repair":
        assert len(Operator(january).verify(repair=True)) == 1  # the tenant's status
    elif found_by == "the job":
        run_job(january)
    else:
        write(january, paid(5, number=2, **JANUARY))
    assert (statuses(), Operator(january).verify()) == (VACANT, [])


def test_leaving_one_of_two_homes_keeps_the_other(january):
    write(january, items.new_property("b"), paid(900, number=2, propertyId="b", **JANUARY))
    set_status(TENANT, "NotActive")
    set_status(HOME, "Available")
    run_job(january)
    run_job(january, "2027-01-05")
    assert statuses() == ("Active", "Available")


def test_a_move_out_ends_the_lease_until_it_is_removed_or_a_new_payment_comes(january):
    write(january, move_out(on="2027-01-31"))
    assert (run_job(january, "2027-01-31"), statuses()) == ([], LET)
    assert (run_job(january, "2027-02-03"), statuses()) == ([], VACANT)
    TENANTS.delete(key_in(move_out(on="")))
    january.settle()
    assert statuses() == LET
    write(january, move_out(on="2027-02-01"))
    january.wait(5)
    assert statuses() == VACANT
    write(january, paid(1200, number=2, expiresOn="2027-03-03"))
    assert statuses() == LET


def test_a_relet_is_no_double_let_and_is_undone_if_the_earlier_tenant_pays(january):
    run_job(january, "2027-01-20")
    let("bo")
    write(january, paid(1200, "bo", propertyId="ada", expiresOn="2027-02-28"))
    assert (status_of(january).fields["doubleLets"], statuses()) == ([], LET)
    assert (run_job(january, "2027-02-03"), statuses()) == ([], ("NotActive", "NotAvailable"))
    (view,) = overview_of(Rentals.load(), "ada", today()).tenancies
    assert (view.state, view.relet_to) == ("re-let", "bo")
    write(january, paid(1200, number=2, expiresOn="2027-02-28"))
    assert statuses() == LET
    assert status_of(january).lines["Double lets"].count("(") == 2


def test_a_new_tenants_payment_ends_an_overdue_lease_at_once(january):
    run_job(january, "2027-02-20")
    let("bo")
    write(january, paid(1200, "bo", propertyId="ada", expiresOn="2027-03-31"))
    assert statuses() == ("NotActive", "NotAvailable")


@pytest.mark.parametrize("then", ["she pays her arrears", "he is erased"])
def test_a_relet_stands_when(january, then):
    run_job(january, "2027-02-02")
    let("bo")
    write(january, paid(1200, "bo", propertyId="ada", expiresOn="2027-03-02"))
    run_job(january, "2027-02-08")
    if then == "he is erased":
        erase(Rentals.load(), "bo", january.environment["FAILURE_BUCKET"])
    else:
        write(january, paid(40, number=2, expiresOn="2027-02-01"))
    assert (run_job(january, "2027-02-11"), statuses()[0]) == ([], "NotActive")
    assert Operator(january).verify() == []


def test_paying_for_a_new_home_does_not_bring_a_chase_for_the_one_that_was_left(january):
    run_job(january, "2027-01-20")
    set_status(HOME, "Available")
    january.wait(3600)
    write(
        january,
        items.new_property("b"),
        paid(900, number=2, propertyId="b", expiresOn="2027-06-01"),
    )
    assert run_job(january, "2027-02-03") == []
    assert len(status_of(january).fields["deferredTexts"]) == 1


def test_a_release_of_both_whose_records_were_lost_is_found_by_the_job(january):
    run_job(january, "2027-01-20")
    with unseen(january):
        set_status(TENANT, "NotActive")
        set_status(HOME, "Available")
    assert (run_job(january), statuses()) == ([], VACANT)


def test_a_tenant_whose_only_payment_bounced_has_never_paid(world):
    write(world, paid(1200, status="bounced", **JANUARY))
    world.wait(5)
    TENANTS.update(TENANT, {"status": "Active", "notifyOn": "2027-02-05"})
    world.settle()
    assert statuses()[0] == "Active"


def test_three_units_with_one_end_get_one_reminder(january):
    write(january, *(paid(1, number=n, propertyId=f"u{n}", **JANUARY) for n in (2, 3)))
    assert len(run_job(january, "2027-01-24")) == 1


def test_a_lease_that_grace_ended_stays_ended_when_grace_is_cleared():
    with World(GraceDays="5") as world:
        let()
        write(world, paid(1200, **JANUARY))
        run_job(world, "2027-02-05")
        assert statuses() == LET
        run_job(world, "2027-02-06")
        assert statuses() == VACANT
        without_grace = Rentals.load(world.environment | {"GRACE_DAYS": ""})
        assert overview_of(without_grace, "ada", day("2027-02-10")).tenancies[0].state == "lapsed"


def test_a_lease_that_was_added_by_mistake_does_not_make_a_paid_up_tenant_lapse():
    with World(GraceDays="5") as world:
        let()
        write(world, paid(1200, paidOn="2026-12-04", expiresOn="2027-01-03"))
        write(world, paid(1200, number=2, expiresOn="2027-02-03"), lease(startsOn="2027-01-04"))
        run_job(world, "2027-01-15")
        TENANTS.delete(key_in(lease()))
        world.settle()
        assert statuses() == LET


def test_history_takes_no_property_and_leads_to_no_text(world):
    write(world, paid(1200, **LONG_AGO), paid(1300, **LONG_AGO))
    assert (run_job(world), said(world), statuses()) == ([], [], VACANT)
    assert (status_of(world).needs_attention, Operator(world).verify()) == ([], [])
    write(world, paid(1300, paidOn="2026-03-01", expiresOn="2027-03-31"))
    assert statuses() == LET


def test_an_edit_never_makes_a_payment_history(january):
    write(january, paid(1200, **LONG_AGO))
    assert statuses() == LET


@pytest.mark.parametrize(
    ("zone", "expires_on"),
    [
        ("Europe/London", "2027-07-31T23:59:59.999Z"),
        ("America/New_York", "2027-07-31T20:00:00-04:00"),
    ],
)
def test_the_last_moment_of_july_is_in_july(zone, expires_on):
    with World(TimeZone=zone) as world:
        let()
        write(world, paid(1200, expiresOn=expires_on))
        assert "until 31 Jul 2027" in said(world)[0]


@pytest.mark.parametrize(
    "found", [{"status": "NotActive"}, {"status": "Active", "notifyOn": "2027-05-01"}]
)
def test_an_adopted_tenancy_that_had_ended_is_not_brought_back_by_arrears(found):
    with World(AdoptedAt="2027-01-04T11:00") as world:
        with unseen(world):
            let(**found)
            TENANTS.put(paid(1200, paidOn="2026-10-11", expiresOn="2026-11-11"))
        run_job(world, "2027-01-05")
        write(world, paid(1200, number=2, expiresOn="2027-01-02", imported=True))
        assert statuses() == VACANT
