"""A deferral gives what a calendar of every day would, however seldom anyone looks."""

from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from afterwrite.rentals.rules.deferral import brought_up_to_date, is_too_late

FIRST = date(2031, 5, 1)
# Days since the last write, and the pause that this write sets: days from now, or none.
WRITES = st.lists(st.tuples(st.integers(0, 8), st.none() | st.integers(0, 8)), max_size=12)


def paused(until):
    return lambda day: day <= until


@given(WRITES)
def test_a_text_is_dropped_after_four_days_that_were_not_deferred(writes):
    today, until, deferral, deferred = FIRST, date.min, None, set()
    for wait, length in writes:
        deferred |= set(filter(paused(until), (today + timedelta(n) for n in range(wait))))
        today += timedelta(wait)
        before, until = until, date.min if length is None else today + timedelta(length)
        deferral = brought_up_to_date(deferral, paused(before), today <= until, today)
        days = [FIRST + timedelta(n) for n in range((today - FIRST).days)]
        for number, text_on in enumerate(days):
            assert is_too_late(text_on, today, deferral) == (len(set(days[number:]) - deferred) > 3)
