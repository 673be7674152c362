"""Count the days on which a tenant's texts were deferred, as those do not make a text too late."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import takewhile

from afterwrite.core.items import Model

MOST_DAYS_MISSED = 3  # an overdue text that is later than this is dropped
_LONGEST_LOOK_BACK = 366


class Deferral(Model):
    """Texts were deferred on each day from `since` and before `until`, apart from `breaks`."""

    since: date
    until: date | None = None  # None while it lasts
    breaks: tuple[date, ...] = ()  # only the latest: enough to drop any text from before them

    def days_between(self, first: date, end: date) -> int:
        """Count the deferred days from `first` and before `end`."""
        first, end = max(first, self.since), min(end, self.until or end)
        return max(0, (end - first).days) - sum(first <= day < end for day in self.breaks)


def is_too_late(text_on: date, today: date, deferral: Deferral | None) -> bool:
    """Say whether an overdue text for that day has been missed for so long that it is dropped."""
    deferred = deferral.days_between(text_on, today) if deferral else 0
    return (today - text_on).days - deferred > MOST_DAYS_MISSED


def brought_up_to_date(
    last: Deferral | None, was_in_doubt_on: Callable[[date], bool], is_in_doubt: bool, today: date
) -> Deferral | None:
    """Return the deferral as of today.

    A doubt can come or go with no write, as when a pause runs out. `was_in_doubt_on` answers from
    the facts of the last decision, and so finds that day although nobody looked then.
    """
    if not (is_in_doubt or _lasts(last)):
        return last
    days = (today - timedelta(days=back) for back in range(_LONGEST_LOOK_BACK))
    if since_it_turned := list(takewhile(lambda day: was_in_doubt_on(day) != _lasts(last), days)):
        last = _turned(last, since_it_turned[-1])
    return last if is_in_doubt == _lasts(last) else _turned(last, today)


def _lasts(deferral: Deferral | None) -> bool:
    return deferral is not None and deferral.until is None


def _turned(deferral: Deferral | None, day: date) -> Deferral:
    """Return the deferral ended on `day` if it is running, or else begun on `day`."""
    if deferral is None:
        return Deferral(since=day)
    if deferral.until is None:
        return deferral.model_copy(update={"until": day})
    gap = (deferral.until + timedelta(days=n) for n in range((day - deferral.until).days))
    return Deferral(since=deferral.since, breaks=(*deferral.breaks, *gap)[-MOST_DAYS_MISSED - 1 :])
