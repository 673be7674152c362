"""The HTTP API: the routers of the parts that are on, behind one resolver."""

from collections.abc import Mapping
from functools import cache
from http import HTTPStatus
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.api.problems import problem
from afterwrite.api.repeats import serve_once
from afterwrite.api.requests import normalised, refuse_unknown
from afterwrite.api.routes import chats, entries, friends, inbox, messages, stories, trips, users
from afterwrite.api.settings import Parts
from afterwrite.core.refusals import Invalid
from afterwrite.core.telemetry import invocation, logger

ALWAYS = (users, friends)
WITH_CHAT = (chats, messages, inbox, stories)
WITH_TRIPS = (trips, entries)


@cache
def resolver_for(*, chat: bool, trips: bool) -> APIGatewayHttpResolver:
    resolver = APIGatewayHttpResolver(
        enable_validation=True, response_validation_error_http_code=HTTPStatus.INTERNAL_SERVER_ERROR
    )
    for module in (*ALWAYS, *(WITH_CHAT if chat else ()), *(WITH_TRIPS if trips else ())):
        resolver.include_router(module.router)
    resolver.use([refuse_unknown, serve_once])
    # Left to itself, the resolver would log an error's message, which may hold a user's text.
    resolver.exception_handler(Exception)(problem)
    resolver.not_found(problem)
    return resolver


def respond(event: Mapping[str, Any], context: LambdaContext) -> dict[str, Any]:
    """Answer one request from the gateway."""
    with invocation(context):
        parts = Parts.load()
        resolver = resolver_for(chat=parts.enable_chat, trips=parts.enable_trips)
        try:
            reply = resolver.resolve(normalised(event), context)
        except Invalid as error:
            refusal = problem(error)
            reply = {
                "statusCode": refusal.status_code,
                "headers": refusal.headers,
                "body": refusal.body,
            }
        if reply["statusCode"] in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED):
            reply["body"] = ""  # the resolver writes "null"
        reply["headers"]["Cache-Control"] = "no-store"
        # Not the path: it holds usernames.
        method = event["requestContext"]["http"]["method"]
        logger.info("request done", extra={"method": method, "status": reply["statusCode"]})
        return reply
