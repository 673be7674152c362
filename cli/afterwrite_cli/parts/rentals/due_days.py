"""Turn a due day, such as `1st` or `Friday`, into a lease's first due date."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from itertools import count

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = re.compile(rf"({'|'.join(_WEEKDAYS)})[a-z]*")
_DAY_OF_MONTH = re.compile(r"([12]\d|3[01]|0?[1-9])(?:\.0|st|nd|rd|th)?(?: of (?:the|each) month)?")


def first_due_on(typed: str, start: date, every: str, read_date: Callable[[str], date]) -> date:
    """Give the first such day from `start` on. Raises ValueError if it does not fit the period.

    A weekday or a day of the month can only say when a weekly or a monthly rent is due. Any other
    rent needs a date.
    """
    days, text = (start + timedelta(n) for n in count()), typed.strip().casefold()
    if found := _DAY_OF_MONTH.fullmatch(text):
        fits, day = every == "month", next(day for day in days if day.day == int(found[1]))
    elif found := _WEEKDAY.fullmatch(text):
        fits, day = (
            every == "week",
            next(day for day in days if _WEEKDAYS[day.weekday()] == found[1]),
        )
    elif len(text) < len("1 Feb 27") and not re.search("[/.-]", text):
        raise ValueError(f"{typed!r} is not a day of the month, a weekday or a date")
    else:
        fits, day = True, read_date(typed)
    if not fits:
        raise ValueError(f"{typed!r} does not say when rent is due every {every}; give a date")
    if day < start:
        raise ValueError(f"{day} is before the start, {start}")
    return day
