"""The OpenAPI document: python -m afterwrite.api.openapi > docs/openapi.json."""

import json
from typing import Any

from aws_lambda_powertools.event_handler.openapi.models import HTTPBearer
from pydantic import TypeAdapter

from afterwrite.api.app import resolver
from afterwrite.api.problems import Problem

_PROBLEMS = {
    "4XX": "401: no valid token. 403: not yours to do. 404: missing, or someone else's. "
    "409: clashes with what exists. 413, 422: bad input, named in `field`. 429: throttled.",
    "5XX": "It did not finish, and may have taken effect. 503 is worth another try.",
}


def document() -> dict[str, Any]:
    generated = resolver.get_openapi_json_schema(
        title="afterwrite",
        version="1",
        security_schemes={"jwt": HTTPBearer(bearerFormat="JWT")},
        security=[{"jwt": []}],
    )
    api: dict[str, Any] = json.loads(generated)
    # Powertools describes its own error replies, which `problem` replaces.
    schemas = api["components"]["schemas"]
    for name in [name for name in schemas if name.endswith("ValidationError")]:
        del schemas[name]
    schemas["Problem"] = TypeAdapter(Problem).json_schema()
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    api["components"]["responses"] = {
        code: {"description": text, "content": content} for code, text in _PROBLEMS.items()
    }
    problems = {code: {"$ref": f"#/components/responses/{code}"} for code in _PROBLEMS}
    for path in api["paths"].values():
        for operation in path.values():
            replies = {code: r for code, r in operation["responses"].items() if code < "300"}
            replies.get("204", {}).pop("content", None)
            operation["responses"] = replies | problems
    return api | {"paths": dict(sorted(api["paths"].items()))}


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))
