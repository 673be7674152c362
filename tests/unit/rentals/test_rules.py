from datetime import date, timedelta
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.rentals import rules
from afterwrite.rentals.items import Payment
from afterwrite.rentals.settings import Policy

POLICY = Policy()
day = date.fromisoformat


def payment(paid_on, expires_on, home="elm", tenant="ada"):
    return Payment(
        tenant_id=tenant, property_id=home, amount=1, paid_on=paid_on, expires_on=expires_on
    )


def lease(paid_on, expires_on):
    (only,) = rules.leases_of([payment(paid_on, expires_on)])
    return only


spring = st.dates(day("2028-01-01"), day("2028-04-30"))
payments = st.lists(
    st.builds(payment, spring, spring, st.sampled_from("ab"), st.sampled_from("xyz")), max_size=6
)
YEAR = lease("2026-03-15", "2027-03-15")


@pytest.mark.parametrize(
    ("end", "before"),
    [("2027-03-31", "2027-02-28"), ("2028-03-31", "2028-02-29"), ("2027-01-01", "2026-12-01")],
)
def test_one_month_before_clamps(end, before):
    assert rules.month_before(day(end)) == day(before)


@given(payments)
def test_each_lease_ends_on_its_latest_payment_in_any_order(paid):
    leases = rules.leases_of(paid)
    assert leases == rules.leases_of(reversed(paid))
    assert {each.property_id: each.end for each in leases} == {
        home: max(p.expires_on for p in paid if p.property_id == home)
        for home in {p.property_id for p in paid}
    }


def test_a_lease_holds_through_the_last_day_of_grace():
    assert rules.holds(YEAR.end, day("2027-04-15"), POLICY)
    assert not rules.holds(YEAR.end, day("2027-04-16"), POLICY)
    assert not rules.holds(None, day("2027-04-15"), POLICY)


@pytest.mark.parametrize(
    ("today", "due"),
    [
        ("2027-02-14", None),
        ("2027-02-15", "2027-02-15"),
        ("2027-03-07", "2027-02-15"),
        ("2027-03-10", "2027-03-08"),
        ("2027-03-15", "2027-03-15"),
        ("2027-03-16", None),
    ],
)
def test_only_the_latest_reminder_is_due_and_none_after_the_end(today, due):
    assert rules.due_reminder(YEAR, day(today), POLICY) == (due and day(due))


def test_a_monthly_payer_is_not_reminded_just_after_paying():
    monthly = lease("2027-02-15", "2027-03-15")
    assert rules.reminder_days(monthly, POLICY) == [day("2027-03-08"), day("2027-03-15")]


def test_a_later_instalment_does_not_cancel_a_reminder():
    paid = [payment("2026-03-15", "2027-03-15"), payment("2027-03-01", "2027-03-15")]
    assert rules.leases_of(paid) == [YEAR]


def test_reminders_from_before_the_adoption_are_the_old_systems():
    policy = Policy.from_parameters({"AdoptedAt": "2027-02-15T13:00:00Z"})
    assert rules.reminder_days(YEAR, policy) == [day("2027-03-08"), day("2027-03-15")]


def test_the_later_reminders_can_be_turned_off():
    policy = Policy.load({"REMINDER_DAYS": ","})
    assert rules.reminder_days(YEAR, policy) == [day("2027-02-15")]


@given(spring, spring)
def test_daily_runs_meet_each_reminder_on_its_day(paid_on, end):
    its = lease(paid_on, end)
    first_due = {}
    for today in (paid_on + timedelta(days=n) for n in range(130)):
        first_due.setdefault(rules.due_reminder(its, today, POLICY), today)
    del first_due[None]
    assert first_due == {due: due for due in rules.reminder_days(its, POLICY)}


def test_a_payment_that_reaches_as_far_replaces_a_lease_known_only_by_notify_on():
    assert rules.current([rules.implied_lease(day("2027-02-15")), YEAR]) == [YEAR]
    longer = rules.implied_lease(day("2027-02-16"))
    assert rules.current([longer, YEAR]) == [longer, YEAR]


@given(payments)
def test_a_double_let_is_the_last_overlap_of_any_two_tenants(paid):
    overlaps = [
        end
        for one, other in combinations(paid, 2)
        if one.tenant_id != other.tenant_id
        and max(one.paid_on, other.paid_on) < (end := min(one.expires_on, other.expires_on))
    ]
    assert rules.double_let_until(paid) == max(overlaps, default=None)


def test_a_handover_day_is_no_double_let():
    paid = [payment("2026-03-15", "2027-03-15"), payment("2027-03-15", "2028-03-15", tenant="bo")]
    assert rules.double_let_until(paid) is None
