"""Every five minutes: check that Lambda is still giving the other functions their work."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.runner import Event, Response
from afterwrite.core.telemetry import invocation
from afterwrite.core.watch import Watched, watch


def handler(event: Event, context: LambdaContext) -> Response:
    with invocation(context):
        return watch(Watched.load())
