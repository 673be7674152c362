from datetime import date, timedelta
from decimal import Decimal
from itertools import islice, takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.core.errors import BadSetting
from afterwrite.rentals.items import Charge, Lease, Payment
from afterwrite.rentals.payment_statuses import counts
from afterwrite.rentals.rules import month_before, schedule
from afterwrite.rentals.rules.balance import balance_of, paid_through, rent_due, unpaid
from afterwrite.rentals.rules.building import tenancies_of, with_payments
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.neighbours import double_let, linked
from afterwrite.rentals.rules.occupancy import standing_of
from afterwrite.rentals.rules.tenant import Tenant, standings_of
from afterwrite.rentals.settings import Policy, Wording
from afterwrite_cli.local import parameters

POLICY = Policy()
day = date.fromisoformat


def filed(tenant, **source):
    return Filed(tenant_id=tenant, sort_key=repr(source), **source)


def payment(paid_on, expires_on=None, amount=1, tenant="ada"):
    dates = {"paid_on": paid_on, "expires_on": expires_on}
    return filed(tenant, payment=Payment(tenant_id=tenant, property_id="p", amount=amount, **dates))


def lease(starts_on, rent=100, every="month", ends_on=None, tenant="ada"):
    terms = {"starts_on": starts_on, "rent": rent, "every": every, "ends_on": ends_on}
    return filed(tenant, lease=Lease(tenant_id=tenant, property_id="p", **terms))


def charge(due_on, amount):
    fee = Charge(tenant_id="ada", property_id="p", amount=amount, due_on=due_on)
    return filed("ada", charge=fee)


def tenancy(*items):
    (only,) = tenancies_of(items, POLICY)
    return only


def standings(today, *items, policy=POLICY):
    tenancies = linked(tenancies_of(items, policy), is_shared=False)
    return [standing_of(each, today, policy) for each in tenancies]


def text_days(*items, policy=POLICY):
    """Of daily runs through 2027, the day on which each text is first due."""
    first = {}
    for today in (day("2027-01-01") + timedelta(days=n) for n in range(365)):
        (standing,) = standings(today, *items, policy=policy)
        for due in schedule.texts_due(standing, today, policy):
            first.setdefault((due.kind, due.due_on, due.text_on), f"{today:%m-%d}")
    return list(first.values())


spring = st.dates(day("2028-01-01"), day("2028-04-30"))
amounts = st.integers(0, 400)
payments = st.lists(st.builds(payment, spring, st.none() | spring, amounts), max_size=6)
charges = st.lists(st.builds(charge, spring, st.integers(-200, 200)), max_size=3)
leases = st.lists(
    st.builds(lease, spring, amounts, st.sampled_from(["week", "month"]), st.none() | spring),
    min_size=1,
    max_size=2,
)


@pytest.mark.parametrize(
    ("end", "before"),
    [("2027-03-31", "2027-02-28"), ("2028-03-31", "2028-02-29"), ("2027-01-01", "2026-12-01")],
)
def test_one_month_before_clamps(end, before):
    assert month_before(day(end)) == day(before)


@pytest.mark.parametrize(
    ("starts", "every", "due"),
    [
        ("2028-01-31", "month", ["2028-02-29", "2028-03-31", "2028-04-30", "2028-05-31"]),
        ("2027-11-30", "quarter", ["2028-02-29", "2028-05-30", "2028-08-30", "2028-11-30"]),
        ("2028-02-29", "year", ["2029-02-28", "2030-02-28", "2031-02-28", "2032-02-29"]),
    ],
)
def test_a_due_day_clamps_in_a_short_month_and_comes_back(starts, every, due):
    rents = rent_due(tenancy(lease(starts, every=every)), date(2040, 1, 1))
    assert [str(rent.on) for rent in islice(rents, 5)] == [starts, *due]


def test_a_new_rent_that_starts_on_a_due_date_keeps_the_calendar():
    rents = rent_due(tenancy(lease("2027-01-31"), lease("2027-02-28", 110)), day("2027-04-30"))
    assert [f"{rent.on:%m-%d}" for rent in rents] == ["01-31", "02-28", "03-31", "04-30"]


def test_no_rent_falls_due_on_the_last_day():
    assert balance_of(tenancy(lease("2027-01-01", ends_on="2027-03-01")), date(2030, 1, 1)) == 200


@given(
    leases | st.just([charge("2028-01-01", 1)]), charges, payments, st.integers(0, 6), st.randoms()
)
def test_adding_payments_to_a_summary_is_the_same_as_reading_all(lets, fees, paid, cut, random):
    everything = [*lets, *fees, *paid]
    random.shuffle(everything)
    summary = tenancy(*lets, *fees, *paid[:cut])
    assert with_payments(summary, paid[cut:], POLICY) == tenancy(*everything)


@given(
    leases | st.just([payment("2028-01-01", "2028-02-01")]),
    charges,
    payments,
    spring,
    st.sets(st.integers(1, 45), max_size=3),
)
def test_nothing_falls_due_before_the_next_look(lets, fees, paid, today, ahead):
    policy = Policy(grace_days=20)

    def on(when):
        (standing,) = standings(when, *lets, *fees, *paid, policy=policy)
        texts = {due[:4] for due in schedule.texts_due(standing, when, policy)}
        return standing, texts

    standing, texts = on(today)
    look = schedule.next_look(standing, today, policy) or date.max
    for later in takewhile(look.__gt__, (today + timedelta(days=n) for n in sorted(ahead))):
        assert on(later)[0].state == standing.state
        assert on(later)[1] <= texts


@given(leases, charges, payments, leases, spring)
def test_credit_that_follows_a_tenant_keeps_their_total(lets, fees, paid, elsewhere, today):
    other = tenancy(*elsewhere).model_copy(update={"property_id": "q"})
    both = tenancy(*lets, *fees, *paid), other
    moved = standings_of(Tenant(id="ada", tenancies=both), today, POLICY)
    assert sum(each.tenancy.credit_moved for each in moved) == 0
    assert [each.state for each in moved] == [standing_of(t, today, POLICY).state for t in both]


@given(leases, charges, payments, spring)
def test_what_is_unpaid_through_today_adds_up_to_the_balance(lets, fees, paid, today):
    its = tenancy(*lets, *fees, *paid)
    overdue = takewhile(lambda debt: debt.on <= today, unpaid(its, today))
    assert sum(debt.amount for debt in overdue) == max(0, balance_of(its, today))


def test_cents_add_up_exactly():
    tenths = (payment(f"2027-01-0{n}", amount=Decimal("0.1")) for n in (1, 2, 3))
    its = tenancy(lease("2027-01-01", rent=Decimal("0.3")), *tenths)
    assert paid_through(its, day("2027-01-05")) == day("2027-01-31")


def test_a_lease_with_no_rent_to_pay_is_never_overdue():
    assert text_days(lease("2027-01-01", rent=0, every="year")) == []


@pytest.mark.parametrize(
    ("paid_on", "days"),
    [
        ("2027-01-14", ["02-15", "03-08", "03-15", "03-18", "03-25"]),  # 60 days
        ("2027-01-15", ["03-08", "03-15", "03-18", "03-25"]),
        ("2027-03-08", ["03-15", "03-18", "03-25"]),
    ],
)
def test_the_days_on_which_a_payment_alone_leads_to_texts(paid_on, days):
    assert text_days(payment(paid_on, "2027-03-15")) == days


def test_a_later_instalment_does_not_cancel_a_reminder():
    paid = payment("2026-03-15", "2027-03-15"), payment("2027-03-01", "2027-03-15")
    assert text_days(*paid)[0] == "02-15"


def test_texts_from_before_the_adoption_are_the_old_systems():
    policy = Policy.from_parameters({"AdoptedAt": "2027-03-18T13:00:00Z"})
    assert text_days(payment("2026-03-15", "2027-03-15"), policy=policy) == ["03-25"]


def test_the_later_reminders_and_overdue_texts_can_be_turned_off():
    policy = Policy.load({"REMINDER_DAYS": ",", "OVERDUE_DAYS": ","})
    assert text_days(payment("2026-03-15", "2027-03-15"), policy=policy) == ["02-15"]


def test_payments_are_still_renewed_until_a_lease_that_is_months_away():
    sitting = payment("2026-12-20", "2027-01-31")
    assert text_days(sitting, lease("2027-12-31"))[:2] == ["01-24", "01-31"]
    assert text_days(sitting, lease("2027-02-01"))[:2] == ["01-25", "02-01"]


@pytest.mark.parametrize(
    ("newcomer", "is_double_let", "on_1_january"),
    [
        (payment("2027-11-30", "2028-01-31", tenant="bo"), False, "re-let"),
        (payment("2027-11-29", "2028-01-31", tenant="bo"), True, "holds"),  # 32 days before
        (payment("2027-12-10", "2027-12-31", tenant="bo"), True, "holds"),
        (lease("2028-01-01", tenant="bo"), False, "re-let"),
        (lease("2028-03-01", tenant="bo"), False, "holds"),  # nobody else is there yet
    ],
)
def test_a_relet_begins_near_the_end_and_reaches_past_it(newcomer, is_double_let, on_1_january):
    items = payment("2027-01-01", "2027-12-31"), newcomer
    assert bool(double_let(standings(day("2027-12-20"), *items))) == is_double_let
    assert standings(day("2028-01-01"), *items)[0].state == on_1_january


@pytest.mark.parametrize(("starts", "shared"), [("2027-12-31", False), ("2027-12-30", True)])
def test_two_leases_may_share_a_handover_day_and_no_more(starts, shared):
    items = lease("2027-01-01", ends_on="2027-12-31"), lease(starts, tenant="bo")
    assert bool(double_let(standings(day("2027-12-01"), *items))) == shared


@pytest.mark.parametrize("status", [None, " ", "Paid", "paid_out", "SUCCEEDED"])
def test_these_statuses_count(status):
    assert counts(status)


@pytest.mark.parametrize("status", ["partially refunded", "?", True, 0])
def test_any_other_word_is_refused_by_name(status):
    with pytest.raises(ValueError, match="PaidStatuses"):
        counts(status, ["!"])


@pytest.mark.parametrize("pattern", ["DD/MM/YYYY", "%B %Y"])
def test_a_date_format_must_show_the_day(pattern):
    with pytest.raises(BadSetting, match="DateFormat: must show the day"):
        Wording.from_parameters(parameters.complete({}) | {"DateFormat": pattern})


def test_a_debt_from_after_the_last_day_does_not_move_the_paid_until_date_past_it():
    left = lease("2027-01-01", ends_on="2027-01-31"), payment("2027-01-01", amount=100)
    its = tenancy(*left, charge("2027-06-01", 500))
    assert paid_through(its, day("2027-07-01")) == day("2027-01-31")
