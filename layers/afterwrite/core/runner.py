"""The one runner under every stream and queue function.

A function gives it `parse`, which is pure, and `apply`, which must be safe to repeat in any order.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.batching import chunked
from afterwrite.core.changes import Change
from afterwrite.core.deadline import check_deadline
from afterwrite.core.errors import BadRecord, TryAgain, may_pass
from afterwrite.core.set_aside import set_aside
from afterwrite.core.telemetry import count, invocation, log_fault, logger

T = TypeVar("T")
Event = Mapping[str, Any]
Record = Mapping[str, Any]
Response = dict[str, Any]


class NotYet(TryAgain):
    """The message waits in its queue on purpose. This is no fault."""


class PartlyBad(BadRecord):
    """Raised by `parse` for a record that is set aside, yet leaves some `work` to apply."""

    def __init__(self, reason: str, work: Any) -> None:
        super().__init__(reason)
        self.work = work


def run_stream(
    event: Event,
    context: LambdaContext,
    parse: Callable[[Change], T | None],
    apply: Callable[[Sequence[T]], None],
    *,
    step: int = 100,
) -> Response:
    """Apply the batch, `step` records at a time. `parse` gives None for another's record."""
    batch = _Batch(context, lambda record: parse(Change.from_record(record)), apply)
    with invocation(context):
        for records in chunked(event.get("Records", []), step):
            if not batch.attempt(records):
                # Lambda replays from the reported record, so going on would only double the work.
                return batch.response(event, [records[0]["dynamodb"]["SequenceNumber"]])
        return batch.response(event, [])


def run_queue(
    event: Event,
    context: LambdaContext,
    parse: Callable[[Record], T | None],
    apply: Callable[[T], None],
) -> Response:
    """Apply each SQS message on its own. Only those that did not finish come back."""
    batch = _Batch(context, parse, lambda work: apply(work[0]))
    with invocation(context):
        left = [record for record in event.get("Records", []) if not batch.attempt([record])]
        return batch.response(event, [record["messageId"] for record in left])


def keys_of(record: Record) -> dict[str, Any]:
    """What a stream record or a queue message is about, for a person to read."""
    if "dynamodb" not in record:
        return {"messageId": record.get("messageId")}
    keys = record["dynamodb"].get("Keys", {})
    return {name: next(iter(typed.values())) for name, typed in keys.items()}


@dataclass
class _Batch(Generic[T]):
    context: LambdaContext
    parse: Callable[[Record], T | None]
    apply: Callable[[Sequence[T]], None]
    bad: list[str] = field(default_factory=list)

    def attempt(self, records: Sequence[Record]) -> bool:
        """Whether every record is now applied, ignored or set aside."""
        try:
            check_deadline()
            parsed = [(record, self._parsed(record)) for record in records]
            self._isolate([(record, work) for record, work in parsed if work is not None])
        except NotYet:
            return False
        except Exception as error:
            count("Retried", len(records))
            log_fault("will be retried", error, records=len(records))
            return False
        count("Handled", len(records))
        return True

    def response(self, event: Event, left: Sequence[str]) -> Response:
        logger.info("batch done", extra={"left": len(left), "set_aside": len(self.bad)})
        response: Response = {"batchItemFailures": [{"itemIdentifier": name} for name in left]}
        if event.get("redrive"):
            response["setAside"] = self.bad
        return response

    def _parsed(self, record: Record) -> T | None:
        try:
            return self.parse(record)
        except PartlyBad as error:
            self._set_aside(record, error)
            return cast(T, error.work)
        except KeyError as error:
            self._set_aside(record, BadRecord(f"the record has no {error}"))
        except Exception as error:
            if may_pass(error):
                raise
            self._set_aside(record, error)
        return None

    def _isolate(self, parsed: Sequence[tuple[Record, T]]) -> None:
        """Halve the work around a lasting fault until one record is left to blame."""
        if not parsed:
            return
        try:
            self.apply([work for _, work in parsed])
        except Exception as error:
            if may_pass(error):
                raise
            if len(parsed) == 1:
                self._set_aside(parsed[0][0], error)
            else:
                self._isolate(parsed[: len(parsed) // 2])
                self._isolate(parsed[len(parsed) // 2 :])

    def _set_aside(self, record: Record, error: Exception) -> None:
        keys = keys_of(record)
        cause = json.dumps([keys, record.get("dynamodb", {}).get("SequenceNumber")], sort_keys=True)
        event = {"Records": [record]}
        function = self.context.function_name
        self.bad.append(set_aside(function, error, cause=cause, keys=keys, event=event))
