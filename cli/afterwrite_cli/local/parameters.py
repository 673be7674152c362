"""`up --set Name=value`, checked before anything is deployed."""

import re
from collections.abc import Iterable, Mapping

from afterwrite.rentals.settings import Policy, Wording
from afterwrite.sms.settings import Sending
from afterwrite_cli import project
from afterwrite_cli.output import Refusal

LOCAL_DEFAULTS = {"QuietHours": "off", "EnableApi": "true"}


def parse(assignments: Iterable[str]) -> dict[str, str]:
    names = {name.casefold(): name for name in project.template()["Parameters"]}
    del names["endpointurl"]  # always the emulator's own
    chosen = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise Refusal(f"--set takes Name=value, not {assignment}")
        if name.strip().casefold() not in names:
            raise Refusal(f"No parameter {name}. There are: {', '.join(names.values())}")
        chosen[names[name.strip().casefold()]] = value.strip()
    return chosen


def complete(chosen: Mapping[str, str]) -> dict[str, str]:
    """A value for every parameter, or a refusal that names the wrong one."""
    declared = project.template()["Parameters"]
    values = {name: str(parameter["Default"]) for name, parameter in declared.items()}
    values |= LOCAL_DEFAULTS | {name: chosen[name] for name in declared if name in chosen}
    for name, parameter in declared.items():
        if not re.fullmatch(parameter.get("AllowedPattern", "(?s).*"), values[name]):
            reason = parameter.get("ConstraintDescription", f"{name} is not valid")
            raise Refusal(f"{reason}; got {values[name]!r}")
    for settings in (Policy, Wording, Sending):
        settings.from_parameters(values)
    return values
