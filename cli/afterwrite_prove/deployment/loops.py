"""`Fn::ForEach`, written out in full."""

import re
from collections.abc import Callable
from typing import Any

from afterwrite_prove.names import Json


def unrolled(node: Any, resolve: Callable[[Any], Any], known: Json | None = None) -> Any:
    """`resolve` gives a loop's collection. `known` has the values of the loops around `node`."""
    known = known or {}
    match node:
        case str():
            return re.sub(r"([$&])\{(\w+)\}", lambda found: _filled(found, known), node)
        case list():
            return [unrolled(each, resolve, known) for each in node]
        case {"Ref": str(name)} if name in known:
            return known[name]
        case dict():
            whole: Json = {}
            for name, inner in node.items():
                if not str(name).startswith("Fn::ForEach::"):
                    whole[unrolled(name, resolve, known)] = unrolled(inner, resolve, known)
                    continue
                variable, collection, body = inner
                for value in resolve(unrolled(collection, resolve, known)):
                    whole |= unrolled(body, resolve, known | {variable: str(value)})
            return whole
    return node


def _filled(found: re.Match[str], known: Json) -> str:
    """`&{Name}` leaves out what a logical id may not have."""
    if found[2] not in known:
        return found[0]
    return re.sub("[^A-Za-z0-9]", "", known[found[2]]) if found[1] == "&" else str(known[found[2]])
