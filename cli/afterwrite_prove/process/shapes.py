"""Replies in the form that botocore's own model of each service gives them."""

import copy
import io
import json
import re
import time
from datetime import datetime
from functools import cache
from typing import Any

from botocore.response import StreamingBody
from botocore.utils import parse_timestamp

# A made-up reply is a success, and the last page.
_LEFT_OUT = re.compile("(?i)error|fail|^next|marker$|(continuation|pagination)token$|^unprocessed")
_PLAIN = {"list": list, "map": dict, "boolean": bool, "float": float, "double": float}
_DEEPEST = 6


def made_up(shape: Any, given: Any = None, depth: int = 0) -> Any:
    """A reply of that shape, with a plain value wherever `given` has none."""
    match shape and shape.type_name:
        case None:
            return {}
        case "structure" if not shape.is_document_type:
            given = given or {}
            reply = {
                name: made_up(member, given.get(name), depth + 1)
                for name, member in shape.members.items()
                if name in given or (depth < _DEEPEST and _is_filled(name, member))
            }
            if isinstance(body := reply.get(payload := shape.serialization.get("payload")), bytes):
                reply[payload] = StreamingBody(io.BytesIO(body), len(body))
            return reply
        case "list" if given:
            return [made_up(shape.member, each, depth + 1) for each in given]
        case "blob":
            text = given if isinstance(given, str | bytes) else json.dumps(given or {})
            return text.encode() if isinstance(text, str) else text
        case "string" if given is not None:
            return given if isinstance(given, str) else json.dumps(given, default=str)
    return _plain(shape) if given is None else copy.deepcopy(given)


def _is_filled(name: str, member: Any) -> bool:
    return member.type_name not in ("string", "structure") or not _LEFT_OUT.search(name)


def _plain(shape: Any) -> Any:
    match shape.type_name:
        case "string":
            return shape.enum[0] if shape.enum else "stub".ljust(shape.metadata.get("min", 0), "0")
        case "timestamp":
            return int(time.time())
        case "integer" | "long":
            return 200 if shape.serialization.get("location") == "statusCode" else 0
    return _PLAIN.get(shape.type_name, dict)()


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
    return value if isinstance(value, datetime) else parse_timestamp(value)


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
