"""Run a failure again, and remove it only once all of it has been dealt with."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from afterwrite.core import aws
from afterwrite.core.batching import packed
from afterwrite.core.items import Item
from afterwrite_cli.ops.failures import Failure
from afterwrite_cli.ops.stand_ins import is_superseded, with_stand_ins
from afterwrite_cli.parts import parts_among
from afterwrite_cli.places import queue_urls_by_name
from afterwrite_cli.stack import Stack, payload

_MOST_BYTES = 5_000_000  # Invoke takes 6 MB
_MOST_STUCK_IN_A_ROW = 3  # then the fault is not in the records, and the rest would only wait too
_MOST_INVOCATIONS_OF_A_JOB = 50


class Redriven(NamedTuple):
    cleared: bool
    outcome: str
    set_aside: Sequence[str] = ()  # new failures, for the bad records that it held


def redrive(stack: Stack, failure: Failure) -> Redriven:
    """Invoke a failure's function on its stored event, and say whether that cleared it."""
    if not isinstance(failure.event, dict):
        return Redriven(False, "it cannot be run again; run verify --repair, then discard it")
    if failure.function not in stack.functions:
        return Redriven(False, f"the stack has no {failure.function}; deploy it, or discard this")
    run = _Run(stack, failure.function, failure.event)
    records = _stream_records(failure.event)
    finished = run.records(records) if records else run.whole()
    others = [failure_id for failure_id in run.set_aside if failure_id != failure.id]
    if run.must_wait and _put_back(stack, failure.event):
        failure.remove()
        return Redriven(True, "it has to wait, so it is back in its queue", others)
    if not finished:
        return Redriven(False, f"it did not finish; see afterwrite logs {failure.function}", others)
    if failure.id not in run.set_aside:
        failure.remove()
        listed = f"it ran, and {len(others)} of its records are now listed on their own"
        return Redriven(True, listed if others else "it succeeded", others)
    if (
        failure.id in run.unreadable
        and records
        and is_superseded(stack, failure.function, records[0])
    ):
        failure.remove()
        return Redriven(True, "a later write has superseded it", others)
    cure = "correct the item" if failure.id in run.unreadable else "mend its cause"
    return Redriven(False, f"it failed again; {cure}, or discard it", others)


def _put_back(stack: Stack, event: Item) -> bool:
    """False if the job's queue is no longer the stack's."""
    urls = queue_urls_by_name(stack)
    for job in event["Records"]:
        if (url := urls.get(job.get("eventSourceARN", "").rpartition(":")[2])) is None:
            return False
        aws.client("sqs").send_message(QueueUrl=url, MessageBody=job["body"])
    return True


def _stream_records(event: Item) -> list[Item]:
    records = event.get("Records")
    is_stream = isinstance(records, list) and all("dynamodb" in record for record in records)
    return list(records or []) if is_stream else []


@dataclass
class _Run:
    """The invocations that one failure takes, and the failures that they stored."""

    stack: Stack
    function: str
    event: Item
    set_aside: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    unreadable: set[str] = field(default_factory=set)
    must_wait: bool = False

    def whole(self) -> bool:
        """A job that runs out of time has kept what it finished, so it is invoked again."""
        for _ in range(_MOST_INVOCATIONS_OF_A_JOB):
            reply = self._invoke(self.event)
            if reply is None or not reply.get("outOfTime"):
                return reply is not None and not reply.get("batchItemFailures")
        return False

    def records(self, records: list[Item]) -> bool:
        """As Lambda would: resume where a reply says, and halve a batch that gets nowhere."""
        # Only our functions are known to take a record that no stream gave.
        if parts_among(self.stack.functions):
            records = with_stand_ins(self.stack, self.function, records)
        sized = packed(records, len(records), lambda record: len(payload(record)), _MOST_BYTES)
        batches, stuck, stuck_in_a_row = deque(sized), 0, 0
        while batches and stuck_in_a_row < _MOST_STUCK_IN_A_ROW:
            batch = batches.popleft()
            if finished := self._finished_of(batch):
                stuck_in_a_row = 0
                batches.extendleft([batch[finished:]] if batch[finished:] else [])
            elif half := len(batch) // 2:
                batches.extendleft([batch[half:], batch[:half]])
            else:
                stuck, stuck_in_a_row = stuck + 1, stuck_in_a_row + 1
        return not stuck

    def _finished_of(self, batch: list[Item]) -> int:
        """How many records, from the first, one invocation finishes."""
        reply = self._invoke(self.event | {"Records": batch})
        if reply is None:
            return 0
        numbers = [(record["dynamodb"] or {}).get("SequenceNumber") for record in batch]
        reported = [left.get("itemIdentifier") for left in reply.get("batchItemFailures") or []]
        # To Lambda, a number that is not in the batch fails all of it.
        return min((numbers.index(n) if n in numbers else 0 for n in reported), default=len(batch))

    def _invoke(self, event: Item) -> Item | None:
        """None if the function raised or timed out."""
        result = self.stack.invoke(self.function, event | {"redrive": True})
        if result.failed:
            return None
        reply = result.response if isinstance(result.response, dict) else {}
        self.set_aside |= dict.fromkeys(reply.get("setAside", []))
        self.unreadable |= set(reply.get("unreadable", []))
        self.must_wait = bool(reply.get("mustWait"))
        return reply
