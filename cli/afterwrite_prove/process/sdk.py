"""Every boto3 call, taken over just above the wire.

Validation, resources, a client's own hooks, botocore's retry rules and its exception classes all
run. Signing and HTTP do not, which is most of a call's cost.
"""

import time
from collections.abc import Callable
from email.utils import formatdate
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

from botocore.client import BaseClient
from botocore.exceptions import ConnectionError, HTTPClientError
from botocore.retries.quota import RetryQuota
from botocore.validate import ParamValidationDecorator, validate_parameters

from afterwrite_prove.calls import RETRIES_SPENT, Call, Reply
from afterwrite_prove.names import Json
from afterwrite_prove.process.shapes import as_parsed
from afterwrite_prove.process.threads import Replacement

Send = Callable[[Call], Reply]

_WIRE_HOOKS = ("botocore.", "boto3.", "s3transfer.", "aws_lambda_powertools.")


def replacements(send: Send) -> list[Replacement]:
    return [
        (BaseClient, "_make_api_call", lambda *call: _make_api_call(send, *call)),
        # A client's quota outlives a world, and a seed must replay alone.
        (RetryQuota, "acquire", lambda *_: True),
    ]


def _make_api_call(send: Send, client: Any, operation: str, request: Json) -> Json:
    meta = client.meta
    model, service = meta.service_model.operation_model(operation), meta.service_model.service_name
    context = {"client_region": meta.region_name, "client_config": meta.config}
    request = client._emit_api_params(api_params=request, operation_model=model, context=context)
    if isinstance(client._serializer, ParamValidationDecorator) and model.input_shape:
        validate_parameters(request, model.input_shape)
    if hasattr(request.get("Body"), "read"):
        request = request | {"Body": request["Body"].read()}
    scope = f"{_hyphenized(meta.service_model.service_id)}.{operation}"
    needs_retry, sent, attempt = client._endpoint._needs_retry, {"context": context}, 0
    while True:
        attempt += 1
        _run_own_hooks(meta.events, scope, operation)
        try:
            status, body = send(
                Call(service, operation, request, meta.config.read_timeout, attempt, model)
            )
        except (ConnectionError, HTTPClientError) as error:
            if needs_retry(attempt, model, sent, None, error):
                continue
            raise
        if status < 300:
            body = as_parsed(model.output_shape, body)
        http, reply = _parsed(status, body, attempt)
        if status < 300 or RETRIES_SPENT in body:
            break
        if not needs_retry(attempt, model, sent, (http, reply)):
            break
    after = {"http_response": http, "parsed": reply, "model": model, "context": context}
    meta.events.emit(f"after-call.{scope}", **after)
    if status >= 300:
        raise client.exceptions.from_code(reply["Error"]["Code"])(reply, operation)
    return reply


def _run_own_hooks(events: Any, scope: str, operation: str) -> None:
    """The hooks that an application puts before each attempt. There is no request to show them."""
    emitter = events._emitter
    for moment in ("request-created", "before-send"):
        event = f"{moment}.{scope}"
        if (own := emitter._lookup_cache.get((event, "own"))) is None:
            hooks = emitter._handlers.prefix_search(event)
            own = [h for h in hooks if not getattr(h, "__module__", "").startswith(_WIRE_HOOKS)]
            emitter._lookup_cache[event, "own"] = own  # which registering a hook clears
        for hook in own:
            request = SimpleNamespace(headers={}, context={}, body=None)
            hook(event_name=event, operation_name=operation, request=request)


def _parsed(status: int, body: Json, attempt: int) -> tuple[Any, Json]:
    headers = {"date": _http_date(int(time.time()))}
    metadata = {"HTTPStatusCode": status, "HTTPHeaders": headers, "RetryAttempts": attempt - 1}
    reply: Json = body | {"ResponseMetadata": metadata | {"RequestId": "request"}}
    if status >= 300:
        reply.pop(RETRIES_SPENT, None)
        message = reply.pop("message", None) or reply.pop("Message", "")
        reply["Error"] = {"Code": reply.pop("__type").rpartition("#")[2], "Message": message}
    return SimpleNamespace(status_code=status, headers=headers, raw=True), reply


@cache
def _hyphenized(service_id: Any) -> str:
    return str(service_id.hyphenize())


@lru_cache(maxsize=1)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)
