"""The file of writes, one JSON object a line, and the making of each write."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import Json, chosen_among
from afterwrite_prove.proof.effects import is_deeper
from afterwrite_prove.services.notifications import bus_of
from afterwrite_prove.world import World

MOST_WRITES = 200

_DEEPEST = 32  # as DynamoDB allows
_SHAPES = {
    "table": '{"table": T, "put": ITEM}, the same with "delete": KEY or "expire": KEY, or with '
    '"update": KEY and "set": {...}',
    "queue": '{"queue": Q, "send": BODY}',
    "topic": '{"topic": T, "send": BODY}',
    "bus": '{"bus": B, "send": {"source": S, "detail-type": T, "detail": {...}}}',
}
_TOO_DEEP = f"it is nested more than {_DEEPEST} levels deep"


class Write(NamedTuple):
    target: str  # the logical id of a table, queue, topic or bus
    action: str  # put, update, delete or expire; send, for a message; or emit, for an event
    item: Any  # an item, a key, a message's body or an event
    more: Json | None = None  # what an update sets, or a message's attributes and group

    @property
    def is_to_a_table(self) -> bool:
        return self.action not in ("send", "emit")


def make(world: World, write: Write, line: int) -> None:
    """Do in the world what that line of the file says."""
    target, action, item, more = write
    try:
        match action:
            case "update":
                world.update(target, item, more or {})
            case "send":
                world.send(target, item, **(more or {}))
            case "emit":
                world.put_event(target, *item.values())
            case _:
                getattr(world, action)(target, item)
    except ArithmeticError:
        reason = "It has a number that DynamoDB cannot hold"
        raise NotLoaded(f"The write on line {line} cannot be made. {reason}.") from None
    except (ValueError, TypeError) as error:
        hint = " With --table, a key that is a number is KEY:N." * (
            "mismatch" in str(error).lower()
        )
        raise NotLoaded(f"The write on line {line} cannot be made. {error}{hint}") from None


def read_writes(path: Path, deployment: Deployment) -> dict[int, Write]:
    """By line number. Blank lines are skipped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise NotLoaded(f"The writes in {path} could not be read: {error.strerror}.") from None
    except UnicodeError:
        raise NotLoaded(f"The writes in {path} are not UTF-8 text. Save them as that.") from None
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not 1 <= len(numbered) <= MOST_WRITES:
        raise NotLoaded(f"{path} has {len(numbered)} writes. Give from 1 to {MOST_WRITES}.")
    writes = {}
    for number, line in numbered:
        try:
            writes[number] = _parse(_json_in(line), deployment)
        except (ValueError, NotLoaded) as error:
            raise NotLoaded(f"Line {number} of {path}: {error}") from None
    return writes


def _json_in(line: str) -> Any:
    try:
        given = json.loads(line, parse_float=Decimal)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg}). Each line is {_SHAPES['table']}") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if is_deeper(given, _DEEPEST + 1):  # the line is a level too
        raise ValueError(_TOO_DEEP)
    return given


def _parse(given: Any, stack: Deployment) -> Write:
    match given:
        case {"table": str(table), "update": dict(key), "set": dict(values), **rest} if not rest:
            return _to_a_table(stack, table, "update", key)._replace(more=values)
        case {"table": str(table), **rest} if len(rest) == 1:
            ((action, item),) = rest.items()
            if action in ("put", "delete", "expire") and isinstance(item, dict):
                return _to_a_table(stack, table, str(action), item)
        case {"queue": str(queue), "send": body, **rest} if _is_envelope(rest):
            return _message(chosen_among(stack.queues, queue, "queue", stack.name), body, rest)
        case {"topic": str(topic), "send": body, **rest} if _is_envelope(rest):
            return _message(chosen_among(stack.topics, topic, "topic", stack.name), body, rest)
        case {"bus": str(bus), "send": dict(event), **rest} if not rest:
            return _to_a_bus(stack, bus, event)
    kinds = [kind for kind in _SHAPES if isinstance(given, dict) and kind in given] or _SHAPES
    raise ValueError(f"each line is {'; or '.join(_SHAPES[kind] for kind in kinds)}")


def _is_envelope(more: dict[Any, Any]) -> bool:
    return more.keys() <= {"attributes", "group"} and isinstance(more.get("attributes", {}), dict)


def _message(target: str, body: Any, envelope: dict[Any, Any]) -> Write:
    return Write(target, "send", body, envelope)


def _to_a_table(stack: Deployment, given: str, action: str, item: Json) -> Write:
    table = chosen_among(stack.tables, given, "table", stack.name)
    for key in stack.tables[table].get("KeySchema", []):
        if isinstance(item.get(name := key["AttributeName"]), dict | list):
            raise ValueError(f'{name} is a key, so give it as plain JSON: "a", not {{"S": "a"}}')
    return Write(table, action, item)


def _to_a_bus(stack: Deployment, given: str, event: Json) -> Write:
    """The fields may be spelled as in an event, or as in PutEvents."""
    fields = {name.casefold().replace("-", ""): value for name, value in event.items()}
    ruled = [name for name in map(bus_of, stack.rules.values()) if not stack.resource_named(name)]
    bus = chosen_among(dict.fromkeys(["default", *stack.buses, *ruled]), given, "bus", stack.name)
    match fields:
        case {"source": str(source), "detailtype": str(kind), "detail": dict(detail)}:
            return Write(bus, "emit", {"source": source, "detail-type": kind, "detail": detail})
    raise ValueError(f"each line is {_SHAPES['bus']}")
