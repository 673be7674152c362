"""Serve a request at most once for each Idempotency-Key, and answer its repeats as the first.

A route that changes something writes with `receipts.commit`. One that replies with a body also
takes `First`, and answers a repeat from that without writing.
"""

import json
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Depends, Response
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware

from afterwrite.api import problems
from afterwrite.api.inputs import sub_in
from afterwrite.chat import formats
from afterwrite.chat.accounts import account_key
from afterwrite.chat.people import receipts
from afterwrite.chat.people.logins import Logins
from afterwrite.chat.people.receipts import AlreadyDone, Receipt
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import with_backoff
from afterwrite.core.items import Item, digest
from afterwrite.core.refusals import Conflict, Invalid, Refused
from afterwrite.core.table import transact

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
_PASSING = {"erasing"}  # a refusal that asks for the same request again later

First = Annotated[Item | None, Depends(receipts.first_result)]


def serve_once(app: APIGatewayHttpResolver, serve: NextMiddleware) -> Response[Any]:
    """Serve a request, or answer its repeat from its receipt.

    The middleware. A refusal is a result too, so its repeat is refused in the same words.
    """
    event = app.current_event
    if event.http_method == "GET" or not (key := event.headers.get(HEADER)):
        return serve(app)
    if len(key) > LONGEST_KEY:
        raise Invalid(f"must be at most {LONGEST_KEY} characters", HEADER)
    asked = json.dumps([event.json_body, event.query_string_parameters], sort_keys=True)
    receipt = Receipt(
        ChatTables.load().accounts,
        account_key("receipt", sub_in(event), digest(event.http_method, event.path, key)),
        digest(key, asked),
    )
    with receipts.keeping(receipt):
        if (first := receipt.read() or _from_an_earlier_release(app, receipt, key)) is None:
            with suppress(AlreadyDone):
                return _first_attempt(app, serve, receipt)
            first = receipt.read() or {}
        if first.get("fingerprint") != receipt.fingerprint:
            raise Conflict("This key was used for another request.", HEADER, code="key_reused")
        if refusal := first.get("refusal"):
            return problems.reply(**refusal | {"status": int(refusal["status"])})
        if app.context["_route"].status_code == HTTPStatus.NO_CONTENT:
            return Response(HTTPStatus.NO_CONTENT)
        receipt.first_result = first["result"]
        return serve(app)


def _first_attempt(
    app: APIGatewayHttpResolver, serve: NextMiddleware, receipt: Receipt
) -> Response[Any]:
    """Raises AlreadyDone if an attempt that overlaps this one has decided the result."""
    try:
        reply = serve(app)
    except Refused as error:
        if isinstance(error, Invalid) or error.code in _PASSING:
            raise
        refusal = problems.refusal(error)
        if not with_backoff(lambda: transact(receipt.storing(refusal=refusal))):
            raise AlreadyDone from None
        raise
    if not receipt.is_stored:  # it changed nothing, and a later repeat must not either
        with_backoff(receipts.commit)
    return reply


def _from_an_earlier_release(
    app: APIGatewayHttpResolver, receipt: Receipt, key: str
) -> Item | None:
    event, accounts = app.current_event, receipt.accounts
    if event.http_method != "POST":
        return None
    sub, path = sub_in(event), unquote(event.path)

    def username() -> str | None:
        login = Logins(accounts).get(sub)
        return login.username if login else None

    place = formats.receipt_key(sub, username, path, key)
    item = accounts.get(place) if place else None
    return item and formats.receipt(item, path, key, event.json_body, receipt.fingerprint)
