"""What a run left behind: every table, and all that was sent out."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from afterwrite_prove.calls import Call
from afterwrite_prove.engine import on_failure
from afterwrite_prove.names import Json, last_name
from afterwrite_prove.services.notifications import bus_of
from afterwrite_prove.world import World

Fields = dict[str, str]  # each leaf of an item or a message, by its dotted path, as it is shown


class Thing(NamedTuple):
    key: str | None  # None for a message
    fields: Fields


Effects = dict[str, list[Thing]]  # by logical id, stubbed service or host. Texts are under SMS

SMS = "SMS"

_READS = ("Get", "BatchGet", "TransactGet", "Query", "Scan", "List", "Head", "Check", "Describe")
_DEEPEST = 64  # past this, JSON inside a string stays a string


class Outcome(NamedTuple):
    effects: Effects
    began: float
    seconds: float  # on the model's clock


def effects_of(world: World) -> Effects:
    """A queue that one of the functions reads is judged by what that function does."""
    effects: Effects = {}
    for name, key, value in (*_items(world), *outside_tables(world)):
        resource = world.deployment.resource_named(name) or name
        effects.setdefault(resource, []).append(Thing(key, fields_of(value)))
    return effects


def outside_tables(world: World) -> list[tuple[str, str | None, Json]]:
    """Each object, message and stubbed change: where it is, its key, and its contents."""
    read = {mapping.queue.name for mapping in world.queue_mappings.values() if mapping.enabled}
    inside = failure_places(world) | read
    return [each for each in (*_stored(world), *_sent(world)) if each[0] not in inside]


def receivers(world: World, call: Call) -> list[str]:
    """The resources that a call is about, as effects name them."""
    if not world.services.is_modelled(call):
        return [call.receiver]
    names = [world.deployment.resource_named(name) or name for name in call.targets()]
    return names or [SMS if call.service == "sns" else call.service]


def is_read(world: World, call: Call) -> bool:
    if world.services.is_modelled(call):
        return call.operation.startswith(_READS)
    return not world.services.stubs.is_effect(call)


def _items(world: World) -> Iterator[tuple[str, str | None, Json]]:
    tables = world.services.tables
    for table in tables.definitions:
        for item in tables.items(table):
            yield table, shown({name: item[name] for name in tables.key_names(table)}), item


def _stored(world: World) -> Iterator[tuple[str, str | None, Json]]:
    for name, bucket in world.services.buckets.items():
        for key, body in bucket.items():
            yield name, shown(key), {"key": key, "body": body}
    for receiver, outcomes in world.services.stubs.outcomes.items():
        yield from ((receiver, key, value) for key, value in outcomes)


def _sent(world: World) -> Iterator[tuple[str, str | None, Json]]:
    services = world.services
    for queue in services.queues.values():
        for message in queue.sent:
            yield queue.name, None, {"body": message.body, "attributes": message.attributes}
    for topic, messages in services.topics.published.items():
        yield from ((topic, None, published) for published in messages)
    for event in services.events:
        yield bus_of(event), None, {n: value for n, value in event.items() if n != "EventBusName"}
    for sms in services.texts:
        yield SMS, None, {"phone": sms.phone, "text": sms.text}


def failure_places(world: World) -> set[str]:
    """The names of the failure destinations and dead-letter queues."""
    stack = world.deployment
    arns = [on_failure(each) for each in (*stack.mappings.values(), *stack.async_settings.values())]
    arns += [q.get("RedrivePolicy", {}).get("deadLetterTargetArn") for q in stack.queues.values()]
    arns += [f.get("DeadLetterConfig", {}).get("TargetArn") for f in stack.functions.values()]
    return {last_name(arn) for arn in arns if arn}


def waiting_whole(world: World) -> int:
    """How many records, messages and events are in those places. A pointer to a batch is none."""
    services, count = world.services, 0
    for name in failure_places(world):
        texts = [body.decode(errors="replace") for body in services.buckets.get(name, {}).values()]
        texts += [m.body for q in services.queues.values() if q.name == name for m in q.messages]
        texts += [published["Message"] for published in services.topics.published.get(name, [])]
        for stored in map(_structure, texts):
            if isinstance(stored, dict) and "DDBStreamBatchInfo" in stored:
                count += stored["DDBStreamBatchInfo"]["batchSize"] * ("payload" in stored)
            else:
                count += 1
    return count


def fields_of(value: Json) -> Fields:
    return dict(_leaves(value, ""))


def shown(value: Any) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{name}: {shown(its)}" for name, its in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(shown, value)) + "]"
        case set():
            return "{" + ", ".join(sorted(map(shown, value))) + "}"
        case Decimal():
            digits = f"{value:f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return json.dumps(value, ensure_ascii=False, default=str)


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """JSON inside a string is opened, so that one random id does not hide the rest of it."""
    value = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
    value = _structure(value) if isinstance(value, str) else value
    if isinstance(value, dict | list) and value:
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path}.{name}" if path else str(name))
    else:
        yield path, shown(value)


def _structure(text: str) -> Any:
    try:
        value = json.loads(text, parse_float=Decimal) if text[:1] in "{[" else text
    except (ValueError, RecursionError):
        return text
    return text if is_deeper(value, _DEEPEST) else value


def is_deeper(value: Any, levels: int) -> bool:
    """Whether it holds anything inside more than that many objects and lists."""
    level = [value]
    for _ in range(levels + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        if not (level := [v for h in holders for v in (h.values() if isinstance(h, dict) else h)]):
            return False
    return True
