"""Run checks, and hold their results. A check that could not be made is unknown, never passed."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from afterwrite.core import aws
from afterwrite.core.errors import error_code, explain


class Verdict(NamedTuple):
    ok: bool | None
    detail: str


class Finding(NamedTuple):
    check: str
    ok: bool | None
    detail: str


class Check(NamedTuple):
    name: str
    look: Callable[[], Verdict]
    needs_aws: bool = False  # the local stack has nothing to look at


def fine(detail: str) -> Verdict:
    """Pass a check."""
    return Verdict(True, detail)


def wrong(what: str, cure: str) -> Verdict:
    """Fail a check, with what is wrong and its cure."""
    return Verdict(False, f"{what}. {cure}.")


def unknown(why: str) -> Verdict:
    """Leave a check undecided, and say why."""
    return Verdict(None, why)


def run(checks: Iterable[Check], *, is_local: bool) -> Iterable[Finding]:
    """Make each check in turn. One that raises is unknown, and the rest are still made."""
    for check in checks:
        try:
            skipped = check.needs_aws and is_local
            verdict = unknown("The local stack has no AWS account.") if skipped else check.look()
        except ClientError as error:
            verdict = unknown(f"AWS answered {error.operation_name} with {error_code(error)}.")
        except Exception as error:
            verdict = unknown(f"It could not be checked: {explain(error)}")
        yield Finding(check.name, *verdict)


def listed(service: str, operation: str, field: str, **request: Any) -> list[Any]:
    """Make a paged AWS call, and join the lists that its pages have under `field`."""
    pages = aws.client(service).get_paginator(operation).paginate(**request)
    return [found for page in pages for found in page.get(field, [])]
