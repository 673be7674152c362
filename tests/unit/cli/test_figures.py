"""Part periods, against a count that goes day by day."""

from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from afterwrite.rentals.items import Lease
from afterwrite_cli.parts.rentals.due_days import first_due_on
from afterwrite_cli.parts.rentals.figures import rent_between


def days_in_period(day, due_day):
    """The length of the period that has `day`, when rent is due on that day of each month."""
    start = next(d for n in range(32) if (d := day - timedelta(n)).day == due_day)
    return next(n for n in range(1, 32) if (start + timedelta(n)).day == due_day)


@given(
    st.dates(date(2026, 1, 1), date(2029, 1, 1)),
    st.integers(1, 28),
    st.integers(0, 2),
    st.integers(1, 500_000),
)
def test_each_day_before_the_first_due_date_costs_its_share_of_its_period(
    start, due_day, skipped, cents
):
    due = first_due_on(str(due_day), start, "month", date.fromisoformat)
    assert due.day == due_day and 0 <= (due - start).days < 31
    for _ in range(skipped):
        due += timedelta(days_in_period(due, due_day))
    lease = Lease(tenant_id="t", property_id="p", rent=Decimal(cents) / 100, starts_on=start)
    days = (start + timedelta(n) for n in range((due - start).days))
    exact = sum(Fraction(cents, days_in_period(day, due_day)) for day in days)
    assert abs(Fraction(rent_between(start, due, lease) * 100) - exact) <= Fraction(1, 2)
