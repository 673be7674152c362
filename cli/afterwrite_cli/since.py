"""Read the value of an option such as --since."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from afterwrite.core.moments import read_moment
from afterwrite_cli.output import Refusal

_UNITS = ("seconds", "minutes", "hours", "days", "weeks")


def moment(option: str, typed: str | None, zone: tzinfo) -> datetime | None:
    """Read a date, a date and time, or a time ago such as 2h. A refusal names `option`."""
    if typed is None:
        return None
    if ago := re.fullmatch(r"(\d{1,4}) *([a-z]+)( ago)?", typed.strip().lower()):
        spelt = ago[2] if len(ago[2]) <= 2 else ago[2].removesuffix("s")
        for unit in _UNITS:
            if unit.startswith(spelt):
                return datetime.now(UTC) - timedelta(**{unit: int(ago[1])})
    try:
        return read_moment(typed, zone)
    except ValueError as cause:
        raise Refusal(f"{option}: {cause}. A time ago, such as 2h or 3d, works too.") from None
