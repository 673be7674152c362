"""The invocation's clock. Every table and queue call checks it, so domain code need not."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from afterwrite.core.errors import OutOfTime

_seconds_left: ContextVar[Callable[[], float]] = ContextVar("seconds_left")


def seconds_left() -> float:
    return _seconds_left.get(lambda: math.inf)()


def check_deadline() -> None:
    if seconds_left() <= 0:
        raise OutOfTime("stopped before the function's timeout")


def pause(seconds: float) -> None:
    """Sleep, but never past the deadline."""
    time.sleep(max(0.0, min(seconds, seconds_left())))
    check_deadline()


@contextmanager
def deadline(remaining: Callable[[], float]) -> Iterator[None]:
    token = _seconds_left.set(remaining)
    try:
        yield
    finally:
        _seconds_left.reset(token)


@contextmanager
def overtime() -> Iterator[None]:
    """Spend the reserve on a write that must not be skipped, such as a checkpoint."""
    with deadline(lambda: math.inf):
        yield
