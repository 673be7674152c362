"""The HTTP API: every router behind one resolver."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.api.intake import admit
from afterwrite.api.problems import problem
from afterwrite.api.routes import chats, entries, friends, messages, stories, trips, users
from afterwrite.core.refusals import Invalid
from afterwrite.core.telemetry import invocation, logger

resolver = APIGatewayHttpResolver(
    enable_validation=True, response_validation_error_http_code=HTTPStatus.INTERNAL_SERVER_ERROR
)
for _module in (users, friends, chats, messages, stories, trips, entries):
    resolver.include_router(_module.router)
# Left to itself, the resolver would log an error's message, which may hold a user's text.
resolver.exception_handler(Exception)(problem)
resolver.not_found(problem)


def respond(event: Mapping[str, Any], context: LambdaContext) -> dict[str, Any]:
    with invocation(context):
        try:
            reply = resolver.resolve(admit(event), context)
        except Invalid as error:
            refusal = problem(error)
            reply = {
                "statusCode": refusal.status_code,
                "headers": refusal.headers,
                "body": refusal.body,
            }
        if reply["statusCode"] == HTTPStatus.NO_CONTENT:
            reply["body"] = ""  # the resolver writes "null"
        reply["headers"]["Cache-Control"] = "no-store"
        # Not the path: it holds usernames.
        method = event["requestContext"]["http"]["method"]
        logger.info("request done", extra={"method": method, "status": reply["statusCode"]})
        return reply
