"""Read the functions' logs from CloudWatch Logs."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from botocore.exceptions import ClientError

from afterwrite.core import aws
from afterwrite.core.errors import is_throttle
from afterwrite.core.items import Item
from afterwrite_cli.stack import Stack

_POLL_SECONDS = 2
_SECONDS_BETWEEN_REQUESTS = 0.25  # in some regions, a whole account may make five a second
_LATEST_ARRIVAL_SECONDS = 120  # a line can arrive after lines with later times
_ROUTINE = ("START RequestId:", "END RequestId:", "REPORT RequestId:", "INIT_START ")
_ON_EVERY_LINE = {"level", "message", "timestamp", "service", "location", "xray_trace_id"}


class Line(NamedTuple):
    milliseconds: int
    function: str
    message: str
    id: str

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.milliseconds / 1000, UTC)

    @property
    def fields(self) -> Item:
        """The line's JSON fields, or none if it is not a JSON object."""
        with suppress(ValueError):
            if isinstance(parsed := json.loads(self.message), dict):
                return parsed
        return {}

    @property
    def is_routine(self) -> bool:
        """Whether it is a metric or one of Lambda's own lines. A report of a failure is not."""
        is_lambdas = self.message.startswith(_ROUTINE) and "Status:" not in self.message
        return is_lambdas or "_aws" in self.fields

    def for_people(self) -> list[str]:
        """Format the line for reading, with a further line for each frame of its trace."""
        fields = self.fields
        if "message" not in fields:
            return self.message.splitlines() or [""]
        details = {k: v for k, v in fields.items() if k not in _ON_EVERY_LINE and v is not None}
        trace = details.pop("trace") if isinstance(details.get("trace"), list) else []
        words = [
            fields.get("level", ""),
            fields["message"],
            *map("{0[0]}={0[1]}".format, details.items()),
        ]
        return [" ".join(map(str, words)).strip(), *(f"  {frame}" for frame in trace)]


def read(stack: Stack, functions: Sequence[str], since: float) -> list[Line]:
    """Read the functions' lines from `since`, in epoch seconds, oldest first."""
    gap = 0 if stack.emulator else _SECONDS_BETWEEN_REQUESTS
    lines = [
        Line(event["timestamp"], function, event["message"].rstrip(), event.get("eventId", ""))
        for function in functions
        for event in _events(_group_of(stack, function), since, gap)
    ]
    return sorted(lines, key=lambda line: line.milliseconds)


def follow(stack: Stack, functions: Sequence[str], since: float) -> Iterable[Line]:
    """Give each line once, as it arrives, for ever. Throttling only delays the next lines."""
    seen: set[Line] = set()
    while True:
        asked_at = time.time()
        try:
            lines = read(stack, functions, since)
        except ClientError as error:
            if not is_throttle(error):
                raise
        else:
            yield from (line for line in lines if line not in seen)
            seen, since = set(lines), max(since, asked_at - _LATEST_ARRIVAL_SECONDS)
        time.sleep(_POLL_SECONDS)


def _group_of(stack: Stack, function: str) -> str:
    chosen = stack.configurations[function].get("LoggingConfig", {}).get("LogGroup")
    return str(chosen or f"/aws/lambda/{stack.functions[function]}")


def _events(group: str, since: float, gap: float) -> Iterator[Item]:
    logs = aws.client("logs")
    pages = logs.get_paginator("filter_log_events")
    # Lambda makes a group at the function's first invocation.
    with suppress(logs.exceptions.ResourceNotFoundException):
        time.sleep(gap)
        for page in pages.paginate(logGroupName=group, startTime=max(0, int(since * 1000))):
            yield from page["events"]
            time.sleep(gap if "nextToken" in page else 0)
