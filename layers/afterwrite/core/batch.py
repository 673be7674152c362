"""One invocation's records: each is applied, ignored or set aside, and none blocks another."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from afterwrite.core.deadline import check_deadline
from afterwrite.core.errors import BadRecord, MissingImage, PartlyBad, explain, may_pass
from afterwrite.core.isolation import attempt_together
from afterwrite.core.set_aside import set_aside
from afterwrite.core.telemetry import count, logger

T = TypeVar("T")
Record = Mapping[str, Any]


def keys_of(record: Record) -> dict[str, Any]:
    """What a stream record or a queue message is about, for a person to read."""
    with suppress(KeyError, AttributeError, TypeError, StopIteration):
        keys = record["dynamodb"]["Keys"]
        return {name: next(iter(typed.values())) for name, typed in keys.items()}
    return {"messageId": record.get("messageId")}


@dataclass
class Batch(Generic[T]):
    function: str
    parse: Callable[[Record], T | None]
    apply: Callable[[Sequence[T]], object]
    is_redrive: bool
    is_erased: Callable[[Record], bool] = lambda _: False
    # By failure id, whether the record is bad data that could not be read.
    failures: dict[str, bool] = field(default_factory=dict)
    ran_out_of_time: bool = False  # a job did, so running it again takes it further
    must_wait: bool = False  # a job must, which only its queue lets it do

    def run(self, records: Sequence[Record]) -> None:
        """Raises only a fault that may pass. The same records can then be run again."""
        check_deadline()
        parsed = [(record, work) for record in records if (work := self._read(record)) is not None]
        for (record, _), error in attempt_together(self._apply, parsed):
            self.set_aside([record], error)
        count("Handled", len(records))

    def set_aside(
        self, records: Sequence[Record], error: Exception, *, unreadable: bool = False
    ) -> None:
        """As one failure. What was erased since it was written is not stored again."""
        # A redrive adds a stand-in for an item that has changed since. No stream held that.
        records = [record for record in records if not record.get("standIn")]
        try:
            records = [record for record in records if not self.is_erased(record)]
        except Exception as fault:
            # In the outage that we are giving up on, this is the last chance to keep them.
            if may_pass(fault) and not may_pass(error):
                raise
        if not records:
            return
        keys = [keys_of(record) for record in records]
        sequence = (records[0].get("dynamodb") or {}).get("SequenceNumber")
        # A group has an id of its own, so that its first record's failure cannot replace it.
        cause = json.dumps([keys[0], sequence, *keys[1:]], sort_keys=True)
        about, event = keys if len(keys) > 1 else keys[0], {"Records": records}
        failure_id = set_aside(self.function, error, cause=cause, keys=about, event=event)
        self.failures[failure_id] = unreadable

    def response(self, left: Sequence[str]) -> dict[str, Any]:
        logger.info("batch done", extra={"left": len(left), "set_aside": len(self.failures)})
        response: dict[str, Any] = {"batchItemFailures": [{"itemIdentifier": n} for n in left]}
        if self.is_redrive:
            response["setAside"] = list(self.failures)
            response["unreadable"] = [name for name, it_is in self.failures.items() if it_is]
            if self.ran_out_of_time:
                response["outOfTime"] = True
            if self.must_wait:
                response["mustWait"] = True
        return response

    def _apply(self, parsed: Sequence[tuple[Record, T]]) -> None:
        self.apply([work for _, work in parsed])

    def _read(self, record: Record) -> T | None:
        try:
            return self.parse(record)
        except (BadRecord, ValueError) as error:
            unreadable = not isinstance(error, MissingImage)
            bad_data = error if isinstance(error, BadRecord) else BadRecord(explain(error))
            self.set_aside([record], bad_data, unreadable=unreadable)
            return cast(T, error.work) if isinstance(error, PartlyBad) else None
        except Exception as error:
            if may_pass(error):
                raise
            self.set_aside([record], error)
            return None
