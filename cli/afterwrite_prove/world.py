"""A deployed stack for a test to write to, run, harm and read."""

import json
import math
import time
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from http import HTTPMethod
from typing import Any

import botocore.session

from afterwrite_prove import faults
from afterwrite_prove.calls import HTTP, Fault
from afterwrite_prove.engine import Engine
from afterwrite_prove.names import Json, arn
from afterwrite_prove.services import values
from afterwrite_prove.services.notifications import bus_event, target_input
from afterwrite_prove.services.services import MODELLED
from afterwrite_prove.spells import Spell


class World(Engine):
    """Use it in a `with`. Resources go by logical id, and items are plain, as boto3's Table's."""

    def put(self, table: str, item: Mapping[str, Any]) -> None:
        self._write("PutItem", {"TableName": self._table(table), "Item": values.typed(item)})

    def delete(self, table: str, key: Mapping[str, Any]) -> None:
        self._write("DeleteItem", {"TableName": self._table(table), "Key": values.typed(key)})

    def update(self, table: str, key: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
        """Set these attributes of the item, and leave its others."""
        typed, numbers = values.typed(changes), range(len(changes))
        request = {
            "TableName": self._table(table),
            "Key": values.typed(key),
            "UpdateExpression": "SET " + ", ".join(f"#n{n} = :v{n}" for n in numbers),
            "ExpressionAttributeNames": {f"#n{n}": name for n, name in enumerate(typed)},
            "ExpressionAttributeValues": {f":v{n}": its for n, its in enumerate(typed.values())},
        }
        self._write("UpdateItem", request)

    def expire(self, table: str, key: Mapping[str, Any]) -> None:
        """Delete the item as DynamoDB's TTL does, whatever its time to live."""
        with self.services.tables.expiring():
            self.delete(table, key)

    def send(
        self,
        queue_or_topic: str,
        body: Any,
        *,
        attributes: Mapping[str, Any] | None = None,
        group: str = "group",
    ) -> None:
        """Send a message. A body that is not a string goes as JSON. `group` is for FIFO."""
        _require(queue_or_topic, "queue or topic", [*self.services.queues, *self.deployment.topics])
        typed = {
            name: {"DataType": "String" if isinstance(v, str) else "Number", "StringValue": str(v)}
            for name, v in (attributes or {}).items()
        }
        text = body if isinstance(body, str) else json.dumps(body, default=float)
        if queue := self.services.queues.get(queue_or_topic):
            in_order = {"MessageGroupId": group} if queue.is_fifo else {}
            queue.send(text, entry={"MessageAttributes": typed, **in_order})
        else:
            topic = arn("sns", self.deployment.name(queue_or_topic))
            self.services.topics.publish(topic, {"Message": text, "MessageAttributes": typed})

    def put_event(self, bus: str, source: str, detail_type: str, detail: Json) -> None:
        entry = {
            "Source": source,
            "DetailType": detail_type,
            "EventBusName": self.deployment.name(bus),
        }
        self.services.buses.put(entry | {"Detail": json.dumps(detail, default=float)})

    def get(self, table: str, key: Mapping[str, Any]) -> Json | None:
        name = self._table(table)
        if missing := set(self.services.tables.key_names(name)) - key.keys():
            raise ValueError(f"The key of {table} needs {' and '.join(sorted(missing))}.")
        item = self.services.tables.stored(name, values.typed(key))
        return item and values.plain(item)

    def items(self, table: str) -> list[Json]:
        return self.services.tables.items(self._table(table))

    def sent(self, queue_or_topic: str) -> list[str]:
        """The body of every message so far, oldest first."""
        _require(queue_or_topic, "queue or topic", [*self.services.queues, *self.deployment.topics])
        if queue_or_topic in self.deployment.topics:
            published = self.services.topics.published[self.deployment.name(queue_or_topic)]
            return [each["Message"] for each in published]
        return [message.body for message in self.services.queues[queue_or_topic].sent]

    def stubbed(self, service_or_host: str) -> list[Json]:
        """What stubbed calls changed there, oldest first: each one's `call` and its arguments."""
        return [each.value for each in self.services.stubs.outcomes.get(service_or_host, [])]

    def objects(self, bucket: str) -> dict[str, bytes]:
        _require(bucket, "bucket", self.deployment.buckets)
        return dict(self.services.buckets[self.deployment.name(bucket)])

    def metric(self, name: str) -> float:
        """The total that the functions have logged in CloudWatch's embedded format."""
        lines = [json.loads(line) for line in self.logs.getvalue().splitlines() if '"_aws"' in line]
        found = [line.get(name, 0) for line in lines]
        return sum(sum(value) if isinstance(value, list) else value for value in found)

    def meter(self, *functions: str, everyone: bool = False) -> Counter[str]:
        """From now on: "invocations", "requests", "items read", "read units" and "write units".

        It counts the named functions, or all of them. With `everyone`, the test's own calls too.
        """
        for function in functions:
            _require(function, "function", self.deployment.functions)
        used: Counter[str] = Counter()
        self._meters.append((functions, everyone, used))
        return used

    def run_for(self, seconds: float) -> None:
        """Run whatever falls due in that time, and leave the clock at its end."""
        end = time.time() + seconds
        while time.time() < end and self.step(patience=end - time.time()):
            pass
        self.move_to(end)

    def fire_schedule(self, function: str | None = None) -> None:
        """Each enabled schedule, or only that function's, comes due now."""
        _require(function, "function", self.deployment.functions)
        timed = [rule for rule in self.deployment.rules.values() if "ScheduleExpression" in rule]
        for number, schedule in enumerate([*self.deployment.schedules.values(), *timed]):
            source = "aws.scheduler" if "Target" in schedule else "aws.events"
            event = bus_event(source, "Scheduled Event", {}, f"schedule {number}")
            for target in schedule.get("Targets") or [schedule["Target"]]:
                is_chosen = function in (None, self.deployment.function_of(target["Arn"]))
                if is_chosen and schedule.get("State") != "DISABLED":
                    self.services.deliver(target["Arn"], target_input(target, event))

    def expire_items(self) -> None:
        """DynamoDB's TTL, which may come at any time after an item's moment."""
        self.services.tables.expire()

    def redeliver(self) -> None:
        """Every stream record so far arrives again."""
        for mapping in self.streams.values():
            mapping.replay(mapping.history)

    def fail(
        self,
        operation: str | None,
        fault: Fault,
        *,
        times: float = 1,
        on: str | None = None,
        function: str | None = None,
    ) -> Spell:
        """The functions' next `times` attempts at `operation` meet `fault`."""
        if operation and operation not in self._operations(on):
            raise ValueError(
                f"{operation} is no known operation. Spell it as in PutItem or POST. For a "
                'service that is stubbed, name that too: on="ses".'
            )
        return self._cast(Spell(fault, times=times, operation=operation), on, function)

    def slow(self, seconds: float, *, service: str | None = None) -> Spell:
        """Every call of a function takes this long, until the next `slow`."""
        self.spells = [spell for spell in self.spells if spell.fault.__name__ != "slowly"]
        return self._cast(Spell(faults.slow(seconds), times=math.inf if seconds else 0), service)

    def throttle(self, on: str, *, seconds: float, function: str | None = None) -> Spell:
        """Every call of a function to a service, or to one table or queue, is throttled."""
        return self._cast(Spell(faults.throttled, time.time() + seconds), on, function)

    def outage(self, service: str, *, hours: float) -> Spell:
        """It answers every function with 503. Without SQS or Lambda, their triggers stop too."""
        until = time.time() + hours * 3600
        if service == "lambda":
            self._lambda_is_back_at = until
        for mapping in self.queue_mappings.values() if service == "sqs" else ():
            mapping.paused_until = until
        return self._cast(Spell(faults.unavailable, until), service)

    def _operations(self, on: str | None) -> set[str]:
        known = {*HTTPMethod.__members__}.union(*MODELLED.values())
        known |= {name.partition(".")[2] for name in self.stub_replies}
        if on and on not in MODELLED and on in _aws().get_available_services():
            known |= set(_aws().get_service_model(on).operation_names)
        return known

    def _cast(self, spell: Spell, on: str | None, function: str | None = None) -> Spell:
        stack = self.deployment
        _require(function, "function", stack.functions)
        resources = [*stack.tables, *stack.queues, *stack.topics, *stack.buckets]
        known = [*MODELLED, HTTP, *resources, *self.services.tables.definitions]
        if on and on not in known and "." not in on and on not in _aws().get_available_services():
            _require(on, "service, host or resource", known)
        spell.on, spell.function = stack.name(on) if on in resources else on, function
        self.spells.append(spell)
        return spell

    def _table(self, table: str) -> str:
        name = self.deployment.name(table) if table in self.deployment.tables else table
        if name not in self.services.tables.definitions:
            raise ValueError(f"No table {table}. There are: {', '.join(self.deployment.tables)}")
        return name

    def _write(self, operation: str, request: Json) -> None:
        status, reply = self.services.tables.answer(operation, request)
        if status != 200:
            raise ValueError(f"DynamoDB refuses it: {reply['message']}")


@cache
def _aws() -> botocore.session.Session:
    return botocore.session.get_session()


def _require(name: str | None, kind: str, known: Collection[str]) -> None:
    """A name that matches nothing is refused, or a test would pass with no fault and no count."""
    if name and name not in known:
        raise ValueError(f"No {kind} {name}. There are: {', '.join(known) or 'none'}")
