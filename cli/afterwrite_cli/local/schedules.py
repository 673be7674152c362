"""Check a schedule expression. The emulator deploys a bad one, and then never fires it."""

import re

from ministack.services import eventbridge

from afterwrite_cli.output import Refusal

_LIMITS = {"minutes": (0, 59), "hours": (0, 23), "day": (1, 31), "month": (1, 12)}
_LIMITS |= {"weekday": (1, 7), "year": (1970, 2199)}


def check_schedule(name: str, expression: str) -> None:
    """Refuse a `rate(...)` or `cron(...)` that AWS would refuse, naming its parameter."""
    if expression.startswith("rate("):
        if not eventbridge._parse_rate_seconds(expression):
            raise Refusal(f"{name} must be like rate(2 hours), in minutes, hours or days")
    elif problem := _cron_problem(expression):
        raise Refusal(f"{name} must be like cron(0 12 * * ? *), but {problem}")


def _cron_problem(expression: str) -> str | None:
    fields = expression.removeprefix("cron(").removesuffix(")").split()
    if len(fields) != len(_LIMITS):
        return f"it needs six fields: {', '.join(_LIMITS)}"
    if (fields[2] == "?") == (fields[4] == "?"):
        return "exactly one of its day and weekday must be ?"
    for field, (meaning, (least, most)) in zip(fields, _LIMITS.items(), strict=True):
        # What follows one of these signs is a step or an offset, and has other limits.
        numbers = re.findall(r"\d+", re.sub(r"(/|#|L-)\d+", "", field))
        if not all(least <= int(number) <= most for number in numbers):
            return f"its {meaning} must be from {least} to {most}"
    return None if eventbridge._parse_cron_fields(expression) else "it cannot be read"
