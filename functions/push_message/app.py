"""A copy of a message, a thread or a notice changed in an inbox."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.chat.push.inbox_push import InboxPush, read_change
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_stream


def handler(event: Event, context: LambdaContext) -> Response:
    return run_stream(event, context, read_change, InboxPush(ChatTables.load()).apply, step=250)
