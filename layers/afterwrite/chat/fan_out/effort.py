"""Weigh deliveries, and limit how much work is done at once and how fast.

Work is counted in write units of the table. A query counts as the 25 writes that fit a request,
so that a slice bounds the number of requests too.
"""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.core.deadline import pause
from afterwrite.core.errors import NotYet

SLICE = 800  # is done, and then noted as done, in one go: under a minute at a second a call
INVOCATION = 4000
JOB_UNITS_A_SECOND = 1200  # three jobs and the stream fit the 4,000 of a new table

_QUERY = 25
_KEYS_AND_NAMES_BYTES = 500


def for_each_recipient(messages: Iterable[MessageState]) -> int:
    """Weigh one chat's messages for one user: the copies, the thread, and its search."""
    units, may_fall_back = 1, False
    for state in messages:
        has_moved = state.message is not None and state.position != state.home
        writes = (3 if has_moved else 1) + len(state.former_positions)
        units += math.ceil((state.size + _KEYS_AND_NAMES_BYTES) / 1024) + writes - 1
        may_fall_back |= has_moved or state.message is None
    return units + _QUERY * may_fall_back


@dataclass
class Budget:
    """What a job may write each time that it is received, and how fast.

    The stream, a repair and a redrive have no queue to come back through, so theirs has no limit.
    """

    is_limited: bool = True
    spent: int = 0
    started: float = field(default_factory=lambda: time.time())

    def take(self, units: int) -> None:
        """Spend `units` on the next slice. Raises NotYet if they no longer fit."""
        self.rest()
        if self.is_limited and self.spent and self.spent + units > INVOCATION:
            raise NotYet(0)
        self.spent += units

    def rest(self) -> None:
        """Wait until what has been written is within the rate."""
        if (ahead := self.started + self.spent / JOB_UNITS_A_SECOND - time.time()) > 0:
            pause(ahead)
