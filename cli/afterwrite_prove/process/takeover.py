"""For as long as a world lasts, this process has its clock, its variables and its AWS."""

import io
import logging
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import time_machine

from afterwrite_prove.errors import Broken
from afterwrite_prove.names import REGION
from afterwrite_prove.process import cold_starts, guard, sdk, threads, web
from afterwrite_prove.process.sandbox import encoded
from afterwrite_prove.process.tasks import current_task

OFFLINE = {
    "AWS_REGION": REGION,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_XRAY_SDK_ENABLED": "false",
    "POWERTOOLS_TRACE_DISABLED": "true",
}

# Code may keep `sleep` or a stream from one world to the next, so these look up the present one.
_present = SimpleNamespace(clock=None, logs=None)
_real_sleep, _real_monotonic = time.sleep, time.monotonic


class Clock:
    """It stands still until it is moved, and never goes back."""

    def __init__(self, traveller: time_machine.Traveller) -> None:
        self._traveller = traveller

    def move_to(self, moment: float) -> None:
        if moment > time.time():
            self._traveller.move_to(moment + 1e-6)  # never short, whatever the rounding


class _Logs(io.TextIOBase):
    def write(self, text: str) -> int:
        stream: Any = _present.logs if _present.logs and threads.is_main() else sys.__stderr__
        return int(stream.write(text))


LOGS = _Logs()


@contextmanager
def takeover(
    *,
    start: datetime,
    seed: int,
    variables: Mapping[str, str],
    logs: io.StringIO,
    send: sdk.Send,
    start_task: threads.Start,
) -> Iterator[Clock]:
    if _present.clock:
        raise Broken("One world at a time: leave the first before entering another.")
    guard.install()
    outside = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with ExitStack() as stack:
        if any(time.localtime(moment).tm_gmtoff for moment in (start.timestamp(), time.time())):
            stack.enter_context(_in_utc())
        clock = Clock(stack.enter_context(time_machine.travel(start.timestamp(), tick=False)))
        root, handler = logging.getLogger(), logging.StreamHandler(LOGS)
        handler.addFilter(lambda _: current_task() is not None)
        for owner, name, value in [
            (_present, "clock", clock),
            (_present, "logs", logs),
            (os.environ, "_data", encoded(outside | dict(variables) | OFFLINE)),
            (time, "sleep", _sleep),
            (time, "monotonic", _monotonic),
            (root, "handlers", [*root.handlers, handler]),  # as Lambda's runtime adds one
            *sdk.replacements(send),
            *web.replacements(send),
            *cold_starts.REPLACEMENTS,
            *threads.replacements(start_task),
        ]:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        stack.callback(root.setLevel, root.level)
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)  # for the jitter of retries
        yield clock


@contextmanager
def _in_utc() -> Iterator[None]:
    """Lambda's local time."""
    reread = getattr(time, "tzset", lambda: None)  # Windows has none
    try:
        with patch.dict(os.environ, TZ="UTC"):
            reread()
            yield
    finally:
        reread()


def logged(act: Callable[[], object]) -> None:
    """What `act` prints goes to the world's logs."""
    streams = sys.stdout, sys.stderr
    sys.stdout = sys.stderr = LOGS
    try:
        act()
    finally:
        sys.stdout, sys.stderr = streams


def _sleep(seconds: float) -> None:
    if task := current_task():
        task.pause(seconds)
    elif _present.clock and threads.is_main():
        _present.clock.move_to(time.time() + seconds)
    else:
        _real_sleep(seconds)


def _monotonic() -> float:
    return time.time() if current_task() else _real_monotonic()
