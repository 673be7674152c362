"""A message was written, edited or deleted, or a chat was deleted."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.chat.fan_out import FanOut
from afterwrite.chat.news import read_news
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_stream


def handler(event: Event, context: LambdaContext) -> Response:
    return run_stream(event, context, read_news, FanOut(ChatTables.load()).apply_news)
