"""With a Lease, money decides. The world begins on 4 January 2027."""

import pytest

from afterwrite.rentals import items
from afterwrite.rentals.overview import overview_of
from afterwrite.rentals.tables import Rentals
from tests.behaviour.landlord import (
    charge,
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
    write,
)
from tests.behaviour.writes import TENANTS, let, statuses
from tests.world.ops import Operator
from tests.world.world import World

LET, VACANT = ("Active", "NotAvailable"), ("NotActive", "Available")


@pytest.fixture
def world():
    with World(EventBusName="default") as world:
        let()
        world.settle()
        yield world


def view(on=None):
    (only,) = overview_of(Rentals.load(), "ada", day(on) if on else today()).tenancies
    return only


def test_a_part_payment_is_shown_as_a_part_chased_and_cleared(world):
    write(world, lease(startsOn="2027-01-04"), paid(50))
    assert run_job(world, "2027-01-07") == ["Hi Ada, your account is overdue. Please pay 1,150."]
    assert (view().balance, view().days_late) == (1150, 3)
    write(world, paid(1150, number=2))
    first, _, last = said(world)
    assert first == "Hi Ada, we received your payment of 50. You still owe 1,150. Thank you."
    assert "of 1,150. You are paid until 3 Feb 2027." in last
    assert run_job(world, "2027-01-14") == []
    assert run_job(world, "2027-01-28") == ["Hi Ada, a reminder that 1,200 is due on 4 Feb 2027."]
    (overdue,) = published(world, "RentOverdue")
    assert (overdue["dueOn"], overdue["balance"]) == ("2027-01-04", "1150")


def test_instalments_add_up_toward_a_year_and_a_bounce_is_owed_again(world):
    write(world, lease(rent=20000, every="Yearly", startsOn="2027-01-02"))
    write(world, *(paid(amount, number=n) for n, amount in enumerate([3000, 8500, 8500])))
    assert [words.split(". ")[1] for words in said(world)] == [
        "You still owe 17,000",
        "You still owe 8,500",
        "You are paid until 1 Jan 2028",
    ]
    write(world, paid(8500, number=2, status="Bounced"))
    assert (view().balance, statuses()) == (8500, LET)
    assert ["Please pay 8,500." in words for words in run_job(world, "2027-01-05")] == [True]
    assert [(line.balance, line.kind) for line in view().lines][-1] == (8500, "reversal")


def test_a_lease_holds_from_its_start_through_its_end_paid_or_not(world):
    write(world, lease(startsOn="2027-01-10", endsOn="2027-03-09"))
    seen = {}
    for on in ("2027-01-09", "2027-01-10", "2027-03-09", "2027-03-10"):
        run_job(world, on)
        seen[on] = statuses()
    assert list(seen.values()) == [VACANT, LET, LET, VACANT]
    assert (view().balance, view().state) == (2400, "moved out")
    assert [each["reason"] for each in published(world, "LeaseEnded")] == ["moved out"]


def test_a_payment_before_the_start_takes_the_home_and_says_what_is_left(world):
    write(world, lease(startsOn="2027-02-01"), paid(200))
    assert statuses() == LET
    assert "1,000 is still to pay by 1 Feb 2027." in said(world)[0]


def test_an_app_that_overwrites_the_statuses_does_not_end_a_lease(world):
    write(world, lease())
    set_status(items.tenant_key("ada"), "NotActive")
    set_status(items.property_key("ada"), "Available")
    run_job(world)
    assert statuses() == LET


def test_a_new_rent_replaces_the_lease_and_ends_nothing(world):
    write(world, lease(endsOn="2027-12-31"), lease(number=2, rent=1300, startsOn="2027-03-01"))
    run_job(world, "2027-03-01")
    assert (view().balance, view().lease.rent, statuses()) == (3700, 1300, LET)
    assert published(world, "LeaseEnded") == []


def test_a_move_out_stops_the_rent_and_the_balance_outlives_it(world):
    write(world, lease(), move_out(on="2027-01-31"), charge(90, "2027-02-02"))
    assert ["Please pay 1,290." in words for words in run_job(world, "2027-02-05")] == [True]
    assert statuses() == VACANT
    write(world, paid(1290, expiresOn="2028-02-05"))
    assert (view().balance, statuses()) == (0, VACANT)


def test_a_sitting_tenant_opens_with_a_balance_and_older_payments_are_left_out(world):
    opening = {"openingOn": "2027-01-02", "openingBalance": "100.50"}
    write(world, paid(900, number=1, paidOn="2026-05-01", expiresOn="2026-06-01", imported=True))
    write(world, lease(startsOn="2026-06-01", **opening), paid(1200, number=2, paidOn="2027-01-02"))
    write(world, charge("-20", "2027-01-03"))
    assert [str(view(on).balance) for on in ("2027-01-04", "2027-02-01")] == ["80.50", "1280.50"]
    assert [line.note for line in view().lines if line.kind == "payment"] == [
        "paid for the time before the Lease",
        "made by the opening day",
    ]


def test_a_payment_with_no_end_waits_for_its_lease_and_is_listed(world):
    write(world, paid(1200))
    assert (statuses(), said(world), Operator(world).failures()) == (VACANT, [], [])
    (waiting,) = status_of(world).fields["waitingPayments"]
    assert (waiting["tenantId"], waiting["propertyId"]) == ("ada", "ada")
    assert "add-lease" in status_of(world).needs_attention[0]
    write(world, lease())
    assert (statuses(), len(said(world)), status_of(world).needs_attention) == (LET, 1, [])


def test_a_weekly_tenant_who_does_not_pay_gets_one_text_at_a_time(world):
    write(world, lease(rent=300, every="week", startsOn="2027-01-04"))
    assert [(on[-2:], words[8:]) for on, words in run_daily(world, "2027-01-14")] == [
        ("04", "a reminder that 300 is due on 4 Jan 2027."),
        ("07", "your account is overdue. Please pay 300."),
        ("11", "a reminder that 300 is due on 11 Jan 2027."),
        ("14", "your account is overdue. Please pay 600."),
    ]


@pytest.mark.parametrize(
    ("wording", "texts"),
    [
        ("{amount} by {date}", ["$600 by 01/11/27"]),
        ("{amount} for {property}", ["$100 for 1 Elm", "$200 for u2", "$300 for u3"]),
    ],
)
def test_texts_that_would_read_alike_go_as_one_with_their_amounts_added(wording, texts):
    with World(LeaseReminderText=wording, Currency="$", DateFormat="%m/%d/%y") as world:
        let()
        TENANTS.put(items.new_property("u1", address="1 Elm"))
        for n in (1, 2, 3):
            TENANTS.put(lease(number=n, propertyId=f"u{n}", rent=n * 100, startsOn="2027-01-11"))
        world.settle()
        assert sorted(run_job(world)) == texts
        assert run_job(world, "2027-01-05") == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"rent": None}, "rent is missing"),
        ({"startsOn": ""}, "startsOn is missing"),
        ({"every": "lunar"}, "every: must be week, fortnight, month"),
        ({"openingBalance": 5}, "openingOn is missing"),
    ],
)
def test_a_bad_lease_is_set_aside_with_its_cause(world, fault, cause):
    write(world, lease(**fault))
    assert [cause in failure.reason for failure in Operator(world).failures()] == [True, True]
    assert statuses() == VACANT
