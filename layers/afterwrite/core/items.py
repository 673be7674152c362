"""Items as plain Python values: their wire form, their size, and keys that cannot collide."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date
from decimal import Decimal
from typing import Any

from boto3.dynamodb.types import Binary
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Item = dict[str, Any]

MAX_ITEM_BYTES = 400 * 1024
_MAX_KEY_PART_BYTES = 300
_NUMBERS = (int, Decimal, float)


class Model(BaseModel):
    """An item with camelCase attributes. Unknown ones are ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        frozen=True,
        hide_input_in_errors=True,  # an uncaught error is logged, and input may be private
        defer_build=True,  # a cold start pays only for the models that it uses
    )

    def to_item(self) -> Item:
        return self.model_dump(by_alias=True, exclude_none=True)


def wire_value(value: Any) -> Any:
    """Give a Python value in DynamoDB's typed form, such as {"S": "Ada"}. A date becomes text.

    boto3's serializer is not used: it is slower, and refuses floats and some numbers that DynamoDB
    holds, such as 1 and 40 zeros.
    """
    if isinstance(value, str):
        return {"S": value}
    if type(value) is int:  # the commonest number, and no bool
        return {"N": str(value)}
    if isinstance(value, bool):
        return {"BOOL": value}
    if isinstance(value, _NUMBERS):
        return {"N": str(value)}
    if value is None:
        return {"NULL": True}
    if isinstance(value, date):
        return {"S": value.isoformat()}
    if isinstance(value, bytes | bytearray | Binary):
        return {"B": bytes(value)}  # type: ignore[arg-type]
    return _wire_collection(value)


def _wire_collection(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {"M": to_wire(value)}
    if isinstance(value, list | tuple):
        return {"L": list(map(wire_value, value))}
    if isinstance(value, Set):
        members = list(map(wire_value, value))
        for kind in "NSB":
            if all(kind in member for member in members):
                return {f"{kind}S": [member[kind] for member in members]}
    raise TypeError(f"DynamoDB cannot store this {type(value).__name__}")


def _binary(value: str | bytes) -> bytes:
    # The SDK hands over bytes. A stream record is JSON, and holds base64.
    return base64.b64decode(value) if isinstance(value, str) else value


_READERS: dict[str, Callable[[Any], Any]] = {
    "S": lambda text: text,
    "N": Decimal,
    "B": _binary,
    "BOOL": lambda flag: flag,
    "NULL": lambda _: None,
    "SS": set,
    "NS": lambda numbers: set(map(Decimal, numbers)),
    "BS": lambda values: set(map(_binary, values)),
    "L": lambda values: list(map(_python_value, values)),
    "M": lambda image: from_wire(image),
}


def _python_value(typed: Mapping[str, Any]) -> Any:
    for kind in typed:
        if read := _READERS.get(kind):
            return read(typed[kind])
    raise TypeError("a value has none of DynamoDB's types")


def to_wire(item: Mapping[str, Any]) -> Item:
    """Give an item in DynamoDB's typed form."""
    return {name: wire_value(value) for name, value in item.items()}


def from_wire(image: Mapping[str, Any]) -> Item:
    """Give a typed item, from the SDK or from a stream record, as plain values."""
    return {name: _python_value(value) for name, value in image.items()}


def as_stored(item: Mapping[str, Any]) -> Item:
    """Give an item as a read would return it: dates as text, and numbers as Decimals."""
    return from_wire(to_wire(item))


def as_json_value(value: Any) -> Any:
    """Make a value fit JSON: numbers as int or float, sets as sorted lists, bytes as base64."""
    if isinstance(value, Mapping):
        return {name: as_json_value(inner) for name, inner in value.items()}
    if isinstance(value, list | set):
        return list(map(as_json_value, sorted(value) if isinstance(value, set) else value))
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def size_of(value: Any) -> int:
    """Estimate a value's bytes as DynamoDB counts them. It errs by a few too many."""
    if isinstance(value, str):
        return len(value.encode())
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, Mapping):
        return 3 + sum(1 + size_of(name) + size_of(inner) for name, inner in value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return 3 + sum(1 + size_of(inner) for inner in value)
    if value is None or isinstance(value, bool):
        return 1
    return 3 + len(str(value)) // 2


def key_in(item: Item) -> Item:
    """Give an item's primary key, in any table whose keys are PK and SK."""
    return {"PK": item["PK"], "SK": item["SK"]}


def place_of(item: Item) -> tuple[str, str]:
    """Give an item's PK and SK as a pair, which can be a dictionary's key."""
    return item["PK"], item["SK"]


def by_place(items: Iterable[Item]) -> dict[tuple[str, str], Item]:
    """Index items by their PK and SK."""
    return {place_of(item): item for item in items}


def digest(*parts: str) -> str:
    """Make a short id that is always the same for the same parts."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def compose_key(*parts: str) -> str:
    """Join parts with `#`. Different parts give different keys, and up to three fit any key."""
    return "#".join(map(_key_part, parts))


def _key_part(part: str) -> str:
    escaped = part.replace("%", "%25").replace("#", "%23")
    if len(escaped.encode()) > _MAX_KEY_PART_BYTES:
        return "%%" + hashlib.sha256(part.encode()).hexdigest()
    return escaped
