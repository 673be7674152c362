"""The one runner under every stream and queue function.

A function gives it `parse`, which is pure, and `apply`, which must be safe to repeat in any order.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.batch import Batch, Record
from afterwrite.core.batching import in_parallel
from afterwrite.core.changes import Change, written_at
from afterwrite.core.deadline import overtime, pause, seconds_left, share_of_time
from afterwrite.core.errors import FAULTS, BadRecord, NotYet, OutOfTime
from afterwrite.core.queue import Queue
from afterwrite.core.telemetry import count, invocation, log_fault

T = TypeVar("T")
Event = Mapping[str, Any]
Response = dict[str, Any]

# Lambda allows 10,000 retries and does not say how it spaces them. So spaced, they outlast a day.
LONGEST_STREAM_PAUSE = 20
# A stream drops a record soon after 24 hours. One far older is a replay, and is in no danger.
_EXPIRING_HOURS = range(23, 27)
_LAST_TRIES = 3

LONGEST_JOB_PAUSE = 300
MOST_RECEIVES = 300  # about a day of those pauses


def run_stream(
    event: Event,
    context: LambdaContext,
    parse: Callable[[Change], T | None],
    apply: Callable[[Sequence[T]], None],
    *,
    step: int = 100,
    erased: Callable[[Change], bool] = lambda _: False,
) -> Response:
    """Apply the batch, up to `step` records at a time, and report the first that is left.

    `parse` gives None for another's record. `erased` is asked before a record is stored as a
    failure, so that a replay cannot bring back what a person has had erased.
    """

    def is_erased(record: Record) -> bool:
        with suppress(BadRecord):
            return erased(Change.from_record(record))
        return False

    def parse_record(record: Record) -> T | None:
        return parse(Change.from_record(record))

    records = event.get("Records", [])
    batch = Batch(context.function_name, parse_record, apply, bool(event.get("redrive")), is_erased)
    with invocation(context):
        # Lambda replays from the reported record, so going past it would only double the work.
        left = records[_work_through(batch, records, step) :]
        count("Retried", len(left))
        return batch.response([record["dynamodb"]["SequenceNumber"] for record in left[:1]])


def run_queue(
    event: Event,
    context: LambdaContext,
    parse: Callable[[Record], T | None],
    apply: Callable[[T], object],
    *,
    queue: Queue | None = None,
    side_by_side: bool = False,
    late_after: float = 3600,
) -> Response:
    """Apply each job on its own. Only those that did not finish come back.

    With their `queue`, they come back in seconds, and not after its visibility timeout. One that
    comes back when it is over `late_after` seconds old is counted as late, for an alarm.
    """
    batch = Batch(
        context.function_name, parse, lambda work: apply(work[0]), bool(event.get("redrive"))
    )

    def is_finished(record: Record) -> bool:
        try:
            batch.run([record])
        except Exception as error:
            if _seconds_queued(record) > late_after and not batch.is_redrive:
                count("LateJobs")
            return _put_off(batch, record, error, queue)
        return True

    records = event.get("Records", [])
    with invocation(context):
        finished = in_parallel(is_finished, records) if side_by_side else map(is_finished, records)
        left = [r["messageId"] for r, done in zip(records, finished, strict=True) if not done]
        return batch.response(left)


def _work_through(batch: Batch[T], records: Sequence[Record], step: int) -> int:
    """How many records are finished with. However slow the calls, time is kept for the first."""
    done, has_overrun = 0, False
    while done < len(records) and seconds_left() > 0:
        taken = records[done : done + (1 if has_overrun and not done else step)]
        try:
            with share_of_time(1 if len(taken) == 1 else 1 / 3):
                batch.run(taken)
        except Exception as error:
            log_fault("will be retried", error, records=len(taken))
            if isinstance(error, OutOfTime) and len(taken) > 1:
                step, has_overrun = math.ceil(len(taken) / 4), True
                continue
            if not _outlast(batch, taken, error):
                break
        done += len(taken)
    return done


def _outlast(batch: Batch[T], records: Sequence[Record], fault: Exception) -> bool:
    """Wait out a little of the fault. True if the records, about to expire, were dealt with."""
    age = time.time() - written_at(records[0])
    if batch.is_redrive or not 0 <= age < _EXPIRING_HOURS.stop * 3600:
        return False
    with suppress(*FAULTS):
        if age // 3600 not in _EXPIRING_HOURS:
            pause(min(age / 10, LONGEST_STREAM_PAUSE))
            return False
        # They may be healthy, and old only because the mapping is new.
        for _ in range(_LAST_TRIES):
            with suppress(*FAULTS):
                pause(2)
                batch.run(records)
                return True
        batch.set_aside(records, fault)
        return True
    return False


def _put_off(batch: Batch[T], record: Record, fault: Exception, queue: Queue | None) -> bool:
    """Have the job come back later. True if it has failed for so long that it was stored."""
    if not isinstance(fault, NotYet):
        count("Retried")
        log_fault("will be retried", fault)
    if batch.is_redrive:
        batch.ran_out_of_time |= isinstance(fault, OutOfTime)
        batch.must_wait |= isinstance(fault, NotYet)
        return False
    receives = int(record.get("attributes", {}).get("ApproximateReceiveCount", 1))
    # If either call fails, the job still comes back after the queue's visibility timeout.
    with suppress(*FAULTS), overtime():
        if receives >= MOST_RECEIVES:  # unlike a dead letter, a stored failure never expires
            batch.set_aside([record], fault)
            return True
        if queue:
            queue.hide(record.get("receiptHandle", ""), _seconds_to_wait(fault, receives))
    return False


def _seconds_queued(record: Record) -> float:
    sent_at = record.get("attributes", {}).get("SentTimestamp")
    return time.time() - int(sent_at) / 1000 if sent_at else 0


def _seconds_to_wait(fault: Exception, receives: int) -> int:
    if isinstance(fault, NotYet) and fault.seconds is not None:
        return fault.seconds
    return 1 if isinstance(fault, OutOfTime) else int(min(2**receives, LONGEST_JOB_PAUSE))
