"""Rentals' rules agree with the landlord's model after every write, however late the stream is."""

import random

import pytest

from afterwrite.rentals.rules.occupancy import Standing
from tests.proof import rentals_plans
from tests.proof.in_memory import ALWAYS_BEHIND, NEVER_BEHIND, problems_of
from tests.proof.test_rentals_model import JOB, leasing, paying

A, P, ERASE_A, ERASE_B = ("add", "a", {}), ("add", "p", {}), ("erase", "a"), ("erase", "b'")
ACTIVE_A = ("add", "a", {"status": "Active"})
AVAILABLE, NOT_AVAILABLE = (("update", "p", {"status": s}) for s in ("Available", "NotAvailable"))
NOT_ACTIVE = ("update", "a", {"status": "NotActive"})
LONG_AGO = {"paid_on": "2027-10-22", "until": "2027-11-21"}


def own_word(notify_on):
    return "add", "a", {"status": "Active", "notifyOn": notify_on}


def moving_out(home, on):
    return "put", "a", f"lease#id=out-{home}", {"propertyId": home, "endsOn": on}


def charging(due_on, amount=25):
    return "put", "a", f"charge#id={amount}", {"propertyId": "p", "amount": amount, "dueOn": due_on}


def of_b(step):
    return step[0], "b'", *step[2:]


def plan(*steps, adopted=None, **parameters):
    """The steps begin on 20 January 2028, and a date among them starts a day. The job runs last."""
    days = {"2028-01-20": []}
    for step in steps:
        days.setdefault(step, []) if isinstance(step, str) else days[max(days)].append(step)
    drawn = {"parameters": parameters, "days": {day: [*its, JOB] for day, its in days.items()}}
    return drawn | ({"adopted": adopted} if adopted else {})


# fmt: off
CASES = {
    "a Lease's debt and a paid-until date each have their own overdue text": plan(
        A, leasing(1, "p", "2028-02-19"), charging("2028-01-10"),
        paying(2, "2028-01-02", "2028-01-17"),
    ),
    "and their own reminder": plan(
        A, leasing(1, "p", "2028-03-19"), charging("2028-01-24"),
        paying(2, "2028-01-02", "2028-01-24"),
    ),
    "a payment between two edits keeps them apart, though it is corrected later": plan(
        A, P, paying(1, "2028-01-20", "2028-02-20"), "2028-01-23", AVAILABLE,
        paying(2, "2028-01-23", "2028-03-20"), NOT_ACTIVE, paying(2, "2028-01-23", "2028-01-22"),
    ),
    "a release does not explain a NotActive that comes after a new Lease": plan(
        A, P, paying(1, "2028-01-20", "2028-01-21"), "2028-01-27", AVAILABLE,
        leasing(2, "p", "2028-01-24"), NOT_ACTIVE,
    ),
    "a release explains each NotActive that goes with it": plan(
        A, P, paying(1, "2028-01-20", "2028-01-28"), "2028-01-22", NOT_ACTIVE, AVAILABLE,
        ("update", "a", {"status": "Active"}), NOT_ACTIVE,
        "2028-03-02", leasing(2, "p", "2028-02-21"),
    ),
    "a payment that is deleted within its second had taken the property all the same": plan(
        A, P, NOT_AVAILABLE,
        ("together", paying(1, "2028-01-20", "2028-02-20"), ("delete", "a", "payment#id=1")),
    ),
    "a post-dated payment rolls a Lease on before it starts": plan(
        A, paying(1, "2028-01-20", "2028-01-22"),
        leasing(2, "p", "2028-01-24", endsOn="2028-01-25"),
        paying(3, "2028-01-30", amount=3000),
    ),
    "one that paid for earlier times holds nothing between two Leases": plan(
        A, leasing(1, "p", "2027-12-25", endsOn="2028-01-03"), leasing(2, "p", "2028-02-01"),
        paying(3, "2028-01-20"), paying(4, "2028-01-31", "2027-12-19"),
    ),
    "a Lease that is yet to start can be paid ten years ahead": plan(
        A, leasing(1, "p", "2028-02-19", every="year"), paying(2, "2028-01-20", amount=10000),
    ),
    "money that a coming Charge needs stays, though a credit follows that Charge": plan(
        A, leasing(1, "p", "2028-01-01", endsOn="2028-01-13"), leasing(2, "p#1", "2028-01-17"),
        paying(3, "2028-01-20", amount=2000),
        charging("2028-01-22", 1500), charging("2028-01-30", -1000),
    ),
    "a lapse can be undone on its first day": plan(
        A, paying(1, "2028-01-20", "2028-01-24"), "2028-01-30", JOB,
        paying(2, "2028-01-30", "2028-01-28"), GraceDays="5",
    ),
    "a Lease that comes on that day undoes it too": plan(
        A, P, paying(1, "2028-01-20", "2028-01-02"), leasing(2, "p", "2028-01-31"), "2028-01-22",
        ("delete", "a", "lease#id=2"), paying(3, "2028-01-22", "2028-01-21"), GraceDays="5",
    ),
    "a move-out is undone by one payment, and not by the dates of two": plan(
        A, paying(1, "2028-01-23", "2028-02-27"), moving_out("p", "2028-01-20"),
        paying(2, "2028-01-20", "2028-02-26"), "2028-01-21",
    ),
    "the first of two move-outs ends what a notifyOn stands for": plan(
        own_word("2027-12-23"), moving_out("p", "2028-01-24"), moving_out("p#1", "2028-01-19"),
    ),
    "and a payment that is history does not undo that": plan(
        own_word("2027-12-27"), moving_out("p", "2028-01-16"), paying(1, **LONG_AGO), "2028-02-01",
    ),
    "a tenancy begins with its first deposit": plan(
        A, paying(1, "2028-01-10", "2028-01-17"),
        *(paying(n, f"2028-01-{n:02}", tenant="b'", deposit=True) for n in (9, 20)),
    ),
    "an old payment does not make history of a tenant who has paid a deposit": plan(
        A, P, paying(1, "2028-01-20", deposit=True), "2028-01-21", paying(2, **LONG_AGO),
    ),
    "an old payment is history once the tenant's others are deleted": plan(
        A, paying(1, "2028-01-20", "2028-02-20"), paying(2, **LONG_AGO),
        *(("delete", "a", f"payment#id={n}") for n in (1, 2)), paying(3, **LONG_AGO),
    ),
    "also if a payment toward a Lease is left": plan(
        A, paying(1, "2027-12-01", "2027-12-31"), of_b(leasing(2, "p", "2028-01-27")),
        *map(of_b, [
            paying(3, "2027-12-01", "2027-12-31"), paying(4, "2028-01-20"), paying(5, **LONG_AGO),
            *(("delete", "a", f"payment#id={n}") for n in (3, 5)), paying(6, **LONG_AGO),
        ]),
    ),
    "but not if it takes their place within one second": plan(
        A, paying(1, "2028-01-20", "2028-02-20"),
        ("together", ("delete", "a", "payment#id=1"), paying(2, **LONG_AGO)),
    ),
    "a notifyOn stays the app's own while no payment has counted": plan(
        ("add", "a", {"notifyOn": "2027-12-23"}), paying(1, "2028-01-20", status="mislaid"),
    ),
    "a payment that comes back to a property is judged afresh": plan(
        P, paying(1, "2028-01-20", deposit=True), paying(1, "2028-01-20", home="p#1", deposit=True),
        "2028-03-12", paying(1, "2028-01-20", deposit=True),
    ),
    "sharing a property later does not change what an edit meant": plan(
        A, P, paying(1, "2027-12-25", "2028-01-10"),
        paying(2, "2028-01-15", "2028-02-14", tenant="b'"), AVAILABLE,
        "2028-01-21", ("update", "p", {"shared": True}),
    ),
    "our own notifyOn does not say that the app keeps a tenant Active": plan(
        A, P, paying(1, "2028-01-10", "2028-01-15", home="p#1"), NOT_AVAILABLE,
        "2028-01-22", ("update", "a", {"status": "Active"}),
        "2028-01-25", paying(2, **LONG_AGO), GraceDays="0",
    ),
    "an adopted tenant who is deleted before the stack reads them had lived there": plan(
        ("remove", "a"), A, adopted=[ACTIVE_A, ("add", "p", {"status": "NotAvailable"}),
        paying(1, **LONG_AGO)],
    ),
    "a payment that is moved after the adoption keeps its receipt": plan(
        *(paying(1, "2028-01-02", "2028-02-02", home=home) for home in ("p#1", "p")), adopted=[A],
    ),
    "erasing a released tenant casts no doubt on a neighbour": plan(
        A, P, of_b(A), leasing(1, "p", "2028-01-17"),
        paying(2, "2028-01-20", "2028-02-20", tenant="b'"),
        "2028-01-21", of_b(NOT_ACTIVE), AVAILABLE, "2028-01-22", ERASE_B,
    ),
    "erasing a tenant does not make a neighbour's payment history": plan(
        own_word("2027-12-27"), of_b(leasing(1, "p", "2028-01-20")), paying(2, **LONG_AGO),
        "2028-01-21", ("delete", "b'", "lease#id=1"), "2028-03-24", ERASE_B,
    ),
    "erasing a tenant whose Lease was backdated does not undo an earlier release": plan(
        P, paying(1, "2027-12-26", "2028-01-10"), "2028-01-21", AVAILABLE,
        "2028-01-23", ("delete", "a", "payment#id=1"), paying(2, "2028-01-23", "2028-01-15"),
        of_b(leasing(3, "p", "2027-12-31")), "2028-01-25", ERASE_B,
    ),
    "an erasure does not put back on the market what has just been withdrawn": plan(
        P, leasing(1, "p", "2027-11-30", endsOn="2027-12-27"), "2028-01-28",
        ("put_unstamped", "p", {"status": "NotAvailable"}), ("wait", 5), ERASE_A,
    ),
    "an edit that was made while an erased tenant held is an overwrite": plan(
        P, "2028-01-27", ("put_unstamped", "p", {"status": "NotAvailable"}),
        paying(1, "2028-01-27", deposit=True), ERASE_A,
    ),
    "so is one that was made before the stack first saw the property": plan(
        A, P, leasing(1, "p", "2028-01-20"), NOT_AVAILABLE, ("wait", 5), ERASE_A,
    ),
    "a Lease that is deleted just before an erasure leaves no stay": plan(
        P, leasing(1, "p", "2028-01-20"), "2028-01-21", ("delete", "a", "lease#id=1"), ("wait", 5),
        ERASE_A, paying(2, "2028-01-19", "2027-12-11", tenant="b'"),
    ),
    "a property that is added as NotAvailable stays so after an erasure": plan(
        ("add", "p", {"status": "NotAvailable"}), JOB, paying(1, "2028-01-19", "2028-03-25"),
        ERASE_A,
    ),
    "so does one that is added again just before the erased tenant's Lease": plan(
        P, ("remove", "p"), "2028-01-31", ("add", "p", {"status": "NotAvailable"}),
        leasing(1, "p", "2027-12-28"), ERASE_A,
    ),
    "and one that was withdrawn long before a Lease that is backdated": plan(
        P, NOT_AVAILABLE, "2028-03-01", leasing(1, "p", "2027-12-22"), ERASE_A,
    ),
    "or before a payment that is backdated": plan(
        P, NOT_AVAILABLE, "2028-01-23", paying(1, "2028-01-15", "2028-02-15"), ERASE_A,
    ),
    "also if the job finds that payment before the stream brings it": plan(
        P, NOT_AVAILABLE, "2028-01-23", A, paying(1, "2028-01-15", deposit=True), JOB, ERASE_A,
    ),
    "an erasure does not hide that a payment was moved before a neighbour's edit": plan(
        of_b(A), P, of_b(leasing(1, "p", "2028-01-17")), paying(2, "2028-01-20", "2028-01-17"),
        "2028-01-23", paying(2, "2028-01-20", "2028-01-17", home="p#1"), AVAILABLE, ERASE_A,
    ),
    "but one that is added again while they hold it was only let": plan(
        P, leasing(1, "p", "2027-12-28"), ("remove", "p"),
        "2028-01-31", ("add", "p", {"status": "NotAvailable"}), ERASE_A,
    ),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_a_rare_case(name):
    assert problems_of(CASES[name], lag=NEVER_BEHIND) == []
    for seed in range(5):
        assert problems_of(CASES[name], seed, ALWAYS_BEHIND) == []


@pytest.mark.parametrize("seed", range(24))
def test_a_random_plan(seed):
    assert problems_of(rentals_plans.draw(random.Random(seed)), seed) == []


def test_it_fails_when_no_tenancy_holds(monkeypatch):
    monkeypatch.setattr(Standing, "holds", False)
    assert problems_of(plan(P, paying(1, "2028-01-20", "2028-02-20"))) == [
        "lost: p is Available, should be NotAvailable (2028-01-20, step 3)"
    ]
