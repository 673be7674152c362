"""Replies in the form that botocore's own model of each service gives them."""

from functools import cache
from typing import Any

from botocore.utils import parse_timestamp


def as_parsed(shape: Any, value: Any) -> Any:
    """The value as botocore's parser would give it: a time is a datetime, for example."""
    if shape is None or not _has_times(shape):
        return value
    match shape.type_name:
        case "structure":
            members = shape.members
            return {n: as_parsed(members[n], its) for n, its in value.items() if n in members}
        case "list":
            return [as_parsed(shape.member, each) for each in value]
        case "map":
            return {name: as_parsed(shape.value, its) for name, its in value.items()}
    return parse_timestamp(value) if isinstance(value, str | int | float) else value


@cache
def _has_times(shape: Any) -> bool:
    """Most replies have none, and need no walking."""
    waiting, seen = [shape], set()
    while waiting:
        if (each := waiting.pop()).type_name == "timestamp":
            return True
        if each.name not in seen:
            seen.add(each.name)
            waiting += getattr(each, "members", {}).values()
            waiting += [getattr(each, part) for part in ("member", "value") if hasattr(each, part)]
    return False
