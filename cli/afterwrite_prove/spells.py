"""Faults that last: for a time, or for a number of calls."""

import math
import time
from dataclasses import dataclass

from afterwrite_prove.calls import Call, Fault


@dataclass(eq=False)
class Spell:
    fault: Fault
    until: float = math.inf
    times: float = math.inf
    on: str | None = None  # a service, a host, or the name of a table, queue, topic, bucket or bus
    operation: str | None = None
    function: str | None = None
    struck: int = 0

    def end(self) -> None:
        self.until = -math.inf

    def is_over(self) -> bool:
        return time.time() >= self.until or self.struck >= self.times

    def strikes(self, call: Call, function: str) -> bool:
        hit = (
            not self.is_over()
            and self.function in (None, function)
            and self.operation in (None, call.operation)
            and (self.on in (None, call.service, call.receiver) or self.on in call.targets())
        )
        self.struck += hit
        return hit
