"""A user cleared a thread."""

from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.chat.fan_out.removal.clearing import empty_cleared, read_clear
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_stream


def handler(event: Event, context: LambdaContext) -> Response:
    return run_stream(event, context, read_clear, partial(empty_cleared, ChatTables.load()))
