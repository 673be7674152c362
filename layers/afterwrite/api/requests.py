"""Check the gateway's event against the limits, and put it in the form that routes expect."""

import base64
import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware

from afterwrite.api.values import DEEPEST, check_storable
from afterwrite.core.refusals import Invalid

MOST_BODY_BYTES = 1024 * 1024


class TooLarge(Invalid):
    code = "too_large"


def normalised(event: Mapping[str, Any]) -> dict[str, Any]:
    """Give the event with its path escaped and its body checked.

    Every body is JSON, whatever its Content-Type, and none is the same as an empty object.
    """
    # The router matches only some characters, so ids pass it escaped. `Id` unescapes them.
    path = "/".join(quote(unquote(part), safe="") for part in event["rawPath"].split("/"))
    return {
        **event,
        "rawPath": path,
        "headers": {**(event.get("headers") or {}), "content-type": "application/json"},
        "body": _checked_body(event),
        "isBase64Encoded": False,
    }


def refuse_unknown(app: APIGatewayHttpResolver, serve: NextMiddleware) -> Response[Any]:
    """Refuse a query parameter or a body that the route does not take."""
    takes, event = app.context["_route"].dependant, app.current_event
    known = {parameter.alias for parameter in takes.query_params}
    sent = [*event.query_string_parameters, *dict(parse_qsl(event.get("rawQueryString"), True))]
    for name in sent:
        if name not in known:
            raise Invalid("is not a parameter of this route", name, code="unknown_field")
    if not takes.body_params and event.json_body:
        raise unknown_field(next(iter(event.json_body)))
    return serve(app)


def unknown_field(name: str) -> Invalid:
    return Invalid("is not a field of this route", name, code="unknown_field")


def _checked_body(event: Mapping[str, Any]) -> str:
    given = event.get("body") or ""
    data = base64.b64decode(given) if event.get("isBase64Encoded") else given.encode()
    if len(data) > MOST_BODY_BYTES:
        raise TooLarge(f"is over {MOST_BODY_BYTES} bytes", "body")
    try:
        text = data.decode("utf-8-sig") or "{}"
        body = json.loads(text)
    except RecursionError:
        raise Invalid(f"is nested more than {DEEPEST} deep", "body") from None
    except ValueError:
        raise Invalid("is not JSON in UTF-8", "body") from None
    if not isinstance(body, dict):
        raise Invalid("must be a JSON object", "body")
    check_storable(body)
    return text
