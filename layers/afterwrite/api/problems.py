"""Every error as one kind of reply. Neither a reply nor a log repeats a value that was sent."""

import json
from typing import Any, NotRequired

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.exceptions import NotFoundError
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from typing_extensions import TypedDict

from afterwrite.api.intake import TooLarge
from afterwrite.core.errors import may_pass
from afterwrite.core.refusals import Conflict, Invalid, NotAllowed, NotFound, Refused
from afterwrite.core.telemetry import log_fault

_STATUSES = {NotAllowed: 403, NotFound: 404, Conflict: 409, TooLarge: 413, Invalid: 422}


class Problem(TypedDict):
    message: str
    field: NotRequired[str]


def problem(error: Exception) -> Response[Any]:
    if isinstance(error, RequestValidationError):
        error = _invalid(error.errors()[0])
    if isinstance(error, NotFoundError):
        error = NotFound("There is no such route.")
    if isinstance(error, Refused):
        message = f"{error.field}: {error}" if isinstance(error, Invalid) else str(error)
        return _reply(_STATUSES[type(error)], message, error.field)
    log_fault("request failed", error)
    if may_pass(error):
        return _reply(503, "The request did not finish, and may have taken effect. Try again.")
    return _reply(500, "The request failed. The cause is in the Api function's log.")


def _invalid(error: dict[str, Any]) -> Invalid:
    field = ".".join(map(str, error["loc"][1:])) or "body"
    return Invalid(error["msg"].removeprefix("Value error, "), field)


def _reply(status: int, message: str, field: str | None = None) -> Response[Any]:
    body = Problem(message=message, field=field) if field else Problem(message=message)
    return Response(status, "application/json", json.dumps(body))
