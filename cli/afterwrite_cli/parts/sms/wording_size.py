"""Refuse wordings that are too large for Lambda, before a deploy fails on them.

The wordings reach the functions as variables, and a function's variables hold 4 KB in all. Five
long wordings fit in Latin letters, but not in a script that takes three bytes for each.
"""

import json
from collections.abc import Mapping
from typing import Any

from afterwrite_cli import project
from afterwrite_cli.output import Refusal

_MOST_BYTES = 4096
_A_RESOURCES_NAME = "x" * 130  # not known before a deploy; a queue's URL is the longest


def check_wordings_fit(parameters: Mapping[str, str]) -> None:
    """Raise a Refusal if any function's variables would pass Lambda's limit."""
    template = project.template()
    shared = _variables(template["Globals"]["Function"], parameters)
    size, name = max(
        (_bytes(shared | _variables(resource.get("Properties", {}), parameters)), name)
        for name, resource in template["Resources"].items()
    )
    if size > _MOST_BYTES:
        wordings = ", ".join(each for each in parameters if each.endswith("Text"))
        raise Refusal(
            f"{name}'s settings would take about {size:,} bytes, and Lambda allows "
            f"{_MOST_BYTES:,}. Shorten the wordings by {size - _MOST_BYTES:,} bytes in all "
            f"({wordings}). A letter of a script such as Devanagari takes three."
        )


def _bytes(variables: Mapping[str, str]) -> int:
    return len(json.dumps(variables, ensure_ascii=False, separators=(",", ":")).encode())


def _variables(function: Mapping[str, Any], parameters: Mapping[str, str]) -> dict[str, str]:
    def value(given: Any) -> str:
        match given:
            case {"Ref": name} if name in parameters:
                return parameters[name]
            case {"Fn::Sub": text}:
                return str(text)
        return given if isinstance(given, str) else _A_RESOURCES_NAME

    declared = function.get("Environment", {}).get("Variables", {})
    return {name: value(given) for name, given in declared.items()}
