"""An HTTP request, whose token the gateway has checked."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.api.app import respond
from afterwrite.core.runner import Event, Response


def handler(event: Event, context: LambdaContext) -> Response:
    return respond(event, context)
