"""Turn every error into one kind of reply. Neither it nor a log repeats a value that was sent."""

import json
from collections.abc import Sequence
from typing import Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.exceptions import NotFoundError
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError

from afterwrite.api.requests import TooLarge, unknown_field
from afterwrite.core.errors import error_code, may_pass
from afterwrite.core.refusals import (
    Conflict,
    Expired,
    Invalid,
    NotAllowed,
    NotFound,
    Refused,
    Stale,
)
from afterwrite.core.telemetry import log_fault

# Clients rely on these, so one may be added, but none changed. docs/api.md explains each.
CODES = {
    403: ("not_admin", "not_owner", "do_not_invite"),
    404: (
        *("no_route", "no_username", "no_user", "no_chat", "no_message", "no_story"),
        *("no_trip", "no_entry"),
    ),
    409: (
        *("username_taken", "has_username", "erasing", "blocked", "private_chat", "key_reused"),
        *("ambiguous_id", "no_login", "trip_full", "no_next_owner", "last_admin", "no_partner"),
    ),
    410: ("expired",),
    412: ("stale",),
    413: ("too_large",),
    422: ("invalid", "unknown_field", "bad_cursor"),
    500: ("internal",),
    503: ("try_again",),
}

_STATUSES = {
    NotAllowed: 403,
    NotFound: 404,
    Conflict: 409,
    Expired: 410,
    Stale: 412,
    TooLarge: 413,
    Invalid: 422,
}


def problem(error: Exception) -> Response[Any]:
    """Make the reply to any error."""
    if isinstance(error, RequestValidationError):
        error = _invalid(error.errors())
    if isinstance(error, NotFoundError):
        error = NotFound("There is no such route.", code="no_route")
    if isinstance(error, Refused):
        return reply(**refusal(error))
    log_fault("request failed", error)
    if may_pass(error) or index_is_filling(error):
        reason = "The request did not finish, and may have taken effect. Try again."
        return reply(503, "try_again", reason)
    return reply(500, "internal", "The request failed. The cause is in the Api function's log.")


def refusal(error: Refused) -> dict[str, Any]:
    """The arguments of `reply` for a request that is turned down."""
    message = f"{error.field}: {error}" if isinstance(error, Invalid) else str(error)
    status = _STATUSES[type(error)]
    return {"status": status, "code": error.code, "message": message, "field": error.field}


def index_is_filling(error: Exception) -> bool:
    """Whether a query met an index that an upgrade is still adding. Only the words tell."""
    signs = ("does not have the specified index", "backfilling global secondary index")
    return error_code(error) == "ValidationException" and any(s in str(error) for s in signs)


def _invalid(errors: Sequence[dict[str, Any]]) -> Invalid:
    """An unknown field comes first: it is often a misspelling of the one that is missing."""
    unknown = [error for error in errors if error["type"] == "extra_forbidden"]
    error = (unknown or errors)[0]
    field = ".".join(map(str, error["loc"][1:])) or "body"
    if unknown:
        return unknown_field(field)
    return Invalid(error["msg"].removeprefix("Value error, "), field)


def reply(status: int, code: str, message: str, field: str | None = None) -> Response[Any]:
    body = {"code": code, "message": message} | ({"field": field} if field else {})
    return Response(status, "application/json", json.dumps(body))
