"""Lambda's filter patterns: plain values, prefix and exists. Anything else is refused."""

import json


class Refused(Exception):
    """The pattern is invalid, or has an operator that this model does not know."""


def compile_pattern(text):
    try:
        pattern = json.loads(text)
    except ValueError:
        raise Refused("not JSON") from None
    if not isinstance(pattern, dict):
        raise Refused("not an object")
    rules = {path: [_test(rule) for rule in rules] for path, rules in _rules(pattern, ())}

    def matches(event):
        return all(
            any(test(list(_leaves(event, path))) for test in tests) for path, tests in rules.items()
        )

    return matches


def _rules(pattern, path):
    for name, inner in pattern.items():
        if name == "$or":
            raise Refused(name)
        if isinstance(inner, dict):
            yield from _rules(inner, (*path, name))
        elif isinstance(inner, list) and inner:
            yield ".".join((*path, name)), inner
        else:
            raise Refused(f"{name} needs a list of values")


def _test(rule):
    match rule:
        case {"prefix": str(prefix), **others} if not others:
            return lambda found: any(isinstance(v, str) and v.startswith(prefix) for v in found)
        case {"exists": bool(exists), **others} if not others:
            return lambda found: bool(found) == exists
        case dict() | list():
            raise Refused(str(rule))
    return lambda found: any(
        value == rule and isinstance(value, bool) == isinstance(rule, bool) for value in found
    )


def _leaves(node, path):
    if isinstance(node, list):
        for inner in node:
            yield from _leaves(inner, path)
    elif not isinstance(node, dict):
        if not path:
            yield node
    else:
        for name, inner in node.items():
            if path == name or path.startswith(f"{name}."):
                yield from _leaves(inner, path[len(name) + 1 :])
