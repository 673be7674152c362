"""Compare an entry's timestamps, which are kept as sent, so their unit or zone may be unknown."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from afterwrite.core.moments import read_moment

_WIDEST_OFFSET = timedelta(hours=14)


def ends_before_it_starts(start: object, end: object) -> bool:
    """Whether an entry ends before it starts, in every zone that its times could mean."""
    try:
        first, last = _moment(start, time.min), _moment(end, time.max)
    except ValueError:  # perhaps both count in a unit of the app's own
        return isinstance(start, int | Decimal) and isinstance(end, int | Decimal) and end < start
    doubt = _WIDEST_OFFSET if bool(first.tzinfo) != bool(last.tzinfo) else timedelta()
    return _zoned(first) - _zoned(last) > doubt


def _moment(value: object, time_of_a_date: time) -> datetime:
    if not isinstance(value, str):
        return read_moment(value)
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(value), time_of_a_date)
    return datetime.fromisoformat(value)


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
