"""Where a copy stands in its thread. A position is a time, one space, and a tie-break.

Positions compare as text. The space sorts below all else in one, so whatever is appended to a
position after a further space still sorts below the next position.
"""

import re

from afterwrite.chat.items import CLOCK_SKEW_SECONDS, MESSAGE, sortable_second
from afterwrite.core.items import Item, digest

START = "0"  # below every position

_LONGEST_TIE_BREAK_BYTES = 600
_LONGEST_POSITION_BYTES = 900
_LATE = "!!"  # in no tie-break, and below whatever a tie-break can go on with
_AFTER_MARKER = re.compile(rf"(.*?){_LATE}(\d{{6}})")


def position_of(key: str, stamp: str, written_at: int) -> str:
    """Work out a message's position.

    By the writer's time, then by key. A time in the future hides nothing written later.
    """
    if stamp > sortable_second(written_at + CLOCK_SKEW_SECONDS):
        time = sortable_second(written_at)  # before whatever follows it, even in the same second
    else:
        time = min(stamp, sortable_second(written_at + 0.999_999))
    tie_break = re.sub(
        "[\x00-!]", lambda low: f"!{ord(low.group()):02x}", key.removeprefix(MESSAGE)
    )
    if len(tie_break.encode()) > _LONGEST_TIE_BREAK_BYTES:
        start = tie_break.encode()[:_LONGEST_TIE_BREAK_BYTES].decode(errors="ignore")
        tie_break = start + digest(key)
    return f"{time} {tie_break}"


def just_after(marker: str, position: str) -> str:
    """The place for a late message: above `marker`, and below every message that follows that.

    Late messages keep their order among themselves. A marker may itself be such a place.
    """
    earlier = _AFTER_MARKER.match(marker)
    base, count = (earlier[1], int(earlier[2])) if earlier else (marker, 0)
    return f"{base}{_LATE}{count + 1:06d}{time_in(position)}{digest(position)[:12]}"


def time_in(position: str) -> str:
    return position.partition(" ")[0]


def marker(thread: Item, name: str) -> str:
    """Read a thread's marker. Apps write them, so one that is no position counts as none."""
    value = thread.get(name)
    is_position = isinstance(value, str) and 0 < len(value.encode()) <= _LONGEST_POSITION_BYTES
    return str(value) if is_position else START


def cleared_through(thread: Item) -> str:
    return marker(thread, "clearedThrough")


def seen_through(thread: Item) -> str:
    """The position above which a thread's messages are unread."""
    return max(marker(thread, "readThrough"), cleared_through(thread))
