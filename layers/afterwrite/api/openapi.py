"""The OpenAPI document: python -m afterwrite.api.openapi > docs/openapi.json."""

import json
import re
from types import ModuleType
from typing import Any

from aws_lambda_powertools.event_handler.openapi.models import HTTPBearer
from pydantic import TypeAdapter
from pydantic.alias_generators import to_camel

from afterwrite.api import repeats
from afterwrite.api.app import ALWAYS, WITH_CHAT, WITH_TRIPS, resolver_for
from afterwrite.api.frames import Frame
from afterwrite.api.problems import CODES

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_TEXT = {"type": "string"}
_PROBLEM = {
    "type": "object",
    "properties": {
        "code": {"$ref": f"{_SCHEMAS}ErrorCode"},
        "message": _TEXT,
        "field": _TEXT | {"description": "The field, parameter or header at fault."},
    },
    "required": ["code", "message"],
}
_GATEWAY_PROBLEM = {
    "type": "object",
    "description": "It may come from API Gateway, whose own replies have no `code`.",
    "properties": {"code": {"$ref": f"{_SCHEMAS}ErrorCode"}, "message": _TEXT},
}
_ERRORS = {
    "401": ("GatewayProblem", "No valid token."),
    "403": ("Problem", "You may see it, but not do this."),
    "404": ("Problem", "It does not exist, or it is someone else's."),
    "409": ("Problem", "It clashes with what exists."),
    "410": ("Problem", "The cursor is too old."),
    "412": ("Problem", "It has changed since you read it."),
    "413": ("Problem", "The body is too large."),
    "422": ("Problem", "Bad input, named in `field`."),
    "429": ("GatewayProblem", "Throttled."),
    "500": ("GatewayProblem", "It failed, and may have taken effect."),
    "503": ("GatewayProblem", "It did not finish, and may have taken effect. Try again."),
}
_PAGE_ETAG = {"description": "Send it as If-None-Match.", "schema": _TEXT}
_ETAG = {"ETag": {"description": "Send it as If-Match to change only this.", "schema": _TEXT}}


_IDEMPOTENCY_KEY = {
    "description": "For 7 days, a repeat does nothing more, and gives the first status and id.",
    "required": False,
    "schema": _TEXT | {"maxLength": repeats.LONGEST_KEY},
    "name": repeats.HEADER,
    "in": "header",
}


def document() -> Json:
    generated = resolver_for(chat=True, trips=True).get_openapi_json_schema(
        title="afterwrite",
        version="1",
        description="The schema `Frame` describes what the WebSocket sends.",
        security_schemes={"jwt": HTTPBearer(bearerFormat="JWT")},
        security=[{"jwt": []}],
    )
    # Pydantic calls a page of chats Page_Chat_, and titles it Page like every other.
    api: Json = json.loads(re.sub(r"\bPage_([A-Za-z]+)_\b", r"\1Page", generated))
    api["components"]["schemas"] = _schemas(api["components"]["schemas"])
    api["components"]["responses"] = {
        status: {"description": text, "content": _content(schema)}
        for status, (schema, text) in _ERRORS.items()
    }
    modules = {m.__name__.rpartition(".")[2]: m for m in (*ALWAYS, *WITH_CHAT, *WITH_TRIPS)}
    api["tags"] = [{"name": name, "description": m.__doc__} for name, m in modules.items()]
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            # Powertools joins the function's name, the path and the method.
            name = operation["operationId"].removesuffix(re.sub(r"\W", "_", f"{path}_{method}"))
            operation["operationId"] = to_camel(name)
            operation["tags"] = [tag for tag, m in modules.items() if _defines(m, name)]
            if method != "get":
                operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
            operation["responses"] = _responses(path, method, operation)
    return dict(_untitled(api | {"paths": dict(sorted(api["paths"].items()))}))


def _defines(module: ModuleType, function: str) -> bool:
    return getattr(getattr(module, function, None), "__module__", None) == module.__name__


def _schemas(generated: Json) -> Json:
    """Powertools describes its own error replies, which `problem` replaces."""
    frame = TypeAdapter(Frame).json_schema(ref_template=_SCHEMAS + "{model}")
    codes = [code for of_status in CODES.values() for code in of_status]
    schemas = frame.pop("$defs") | generated
    schemas |= {"Frame": frame, "Problem": _PROBLEM, "GatewayProblem": _GATEWAY_PROBLEM}
    schemas["ErrorCode"] = _TEXT | {"enum": codes}
    return {name: schemas[name] for name in sorted(schemas) if "ValidationError" not in name}


def _responses(path: str, method: str, operation: Json) -> Json:
    replies = {status: reply for status, reply in operation["responses"].items() if status < "300"}
    replies.get("204", {}).pop("content", None)
    for reply in replies.values():
        if reply.get("content") in (_content("Trip"), _content("Entry")):
            reply["headers"] = _ETAG
    takes = {parameter["name"].lower() for parameter in operation.get("parameters", [])}
    if "if-none-match" in takes:
        replies["200"]["headers"] = {"ETag": _PAGE_ETAG}
        replies["304"] = {"description": "It is as it was when you read that ETag."}
    applies = {"410": path == "/sync", "412": "if-match" in takes}
    applies |= dict.fromkeys(("403", "409"), method != "get")
    possible = (status for status in _ERRORS if applies.get(status, True))
    return replies | {status: {"$ref": f"#/components/responses/{status}"} for status in possible}


def _content(schema: str) -> Json:
    return {"application/json": {"schema": {"$ref": _SCHEMAS + schema}}}


def _untitled(node: Any) -> Any:
    """Generators name a class by its title, if it has one, and titles repeat."""
    if isinstance(node, list):
        return [_untitled(inner) for inner in node]
    if not isinstance(node, dict):
        return node
    is_info = "version" in node
    return {name: _untitled(inner) for name, inner in node.items() if name != "title" or is_info}


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))
