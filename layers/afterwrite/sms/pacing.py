"""When a text may go: out of quiet hours, and no faster than the rate limit."""

import math
import time
from datetime import UTC, datetime, timedelta

from boto3.dynamodb.conditions import Attr

from afterwrite.core.table import Table

_PACE_KEY = {"id": "pace"}


def quiet_seconds(now: datetime, quiet_hours: tuple[int, int] | None) -> int:
    """How long until quiet hours end. `now` is in the landlord's zone."""
    if quiet_hours is None:
        return 0
    start, end = quiet_hours
    if (now.hour - start) % 24 >= (end - start) % 24:
        return 0
    wake = now.replace(hour=end, minute=0, second=0, microsecond=0, fold=0)
    wake += timedelta(days=1 if now.hour >= end else 0)
    # In UTC, as the night may hold a daylight saving change.
    return math.ceil((wake.astimezone(UTC) - now.astimezone(UTC)).total_seconds())


def reserve_turn(records: Table, per_second: float) -> float:
    """The moment from which this sender may publish. Turns are evenly spaced over all senders."""
    gap = math.ceil(1_000_000 / per_second)
    now = int(time.time() * 1_000_000)
    idle = Attr("nextTurn").not_exists() | Attr("nextTurn").lte(now)
    if records.update(_PACE_KEY, {"nextTurn": now + gap}, idle):
        return now / 1_000_000
    return (records.add(_PACE_KEY, "nextTurn", gap) - gap) / 1_000_000
