"""Read and check a template's parameters, before anything is deployed."""

from collections.abc import Iterable, Mapping
from typing import Any

import regex
from click import BadParameter
from samcli.cli.types import CfnParameterOverridesType
from samcli.lib.config.exceptions import FileParseException

from afterwrite_cli import project
from afterwrite_cli.local.schedules import check_schedule
from afterwrite_cli.output import Refusal
from afterwrite_cli.parts import parts_among

ENDPOINT = "EndpointUrl"  # where a template declares it, it is always the emulator's own

Template = Mapping[str, Any]


def parse(assignments: Iterable[str], template: Template | None = None) -> dict[str, str]:
    """Turn each `Name=value` or `file://PATH` into entries, as the template spells their names."""
    declared = (template or project.template()).get("Parameters", {})
    names = {name.casefold(): name for name in declared if name != ENDPOINT}
    chosen = {}
    for name, value in (pair for assignment in assignments for pair in _pairs_in(assignment)):
        if name.strip().casefold() not in names:
            raise Refusal(f"No parameter {name}. There are: {', '.join(names.values()) or 'none'}")
        chosen[names[name.strip().casefold()]] = value.strip()
    return chosen


def _pairs_in(assignment: str) -> list[tuple[str, str]]:
    if assignment.startswith("file://"):
        try:  # with SAM's own reader, so that the file means here what it will in `sam deploy`
            return list(CfnParameterOverridesType().convert([assignment], None, None).items())
        except (BadParameter, FileParseException) as error:
            raise Refusal(f"--set: {error}") from None
    name, equals, value = assignment.partition("=")
    if not equals:
        raise Refusal(f"--set takes Name=value or file://PATH, not {assignment}")
    return [(name, value)]


def complete(chosen: Mapping[str, str], template: Template | None = None) -> dict[str, str]:
    """Add defaults so that every parameter has a value. Refuse a wrong or missing one by name."""
    template = template or project.template()
    parts = parts_among(template["Resources"])
    given = {name: value for part in parts for name, value in part.local_defaults.items()}
    given |= {ENDPOINT: "", **chosen}
    values = {
        name: _checked(name, parameter, given.get(name, parameter.get("Default")))
        for name, parameter in template.get("Parameters", {}).items()
    }
    for part in parts:
        part.check_settings(values)
    return values


def _checked(name: str, parameter: Mapping[str, Any], given: object) -> str:
    if given is None:
        raise Refusal(f"{name} has no default. Give it with --set {name}=VALUE")
    value = _spelt(given)
    if parameter.get("Type") == "CommaDelimitedList":
        return value  # CloudFormation checks each of its elements
    if allowed := {
        _spelt(one).casefold(): _spelt(one) for one in parameter.get("AllowedValues", [])
    }:
        if value.casefold() not in allowed:
            raise Refusal(f"{name} must be one of {', '.join(allowed.values())}; got {value!r}")
        if value not in map(_spelt, parameter["AllowedValues"]):
            value = allowed[value.casefold()]
    if not regex.fullmatch(parameter.get("AllowedPattern", "(?s).*"), value):
        reason = parameter.get("ConstraintDescription", f"{name} is not valid")
        raise Refusal(f"{reason}; got {value!r}")
    if value.startswith(("cron(", "rate(")):
        check_schedule(name, value)
    return value


def _spelt(value: object) -> str:
    """As CloudFormation spells a YAML value."""
    return str(value).lower() if isinstance(value, bool) else str(value)
