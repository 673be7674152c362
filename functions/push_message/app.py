"""A copy of a message landed in an inbox, or changed there."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.chat.notices import read_notice
from afterwrite.chat.push import Push
from afterwrite.chat.social import SocialTables
from afterwrite.core.runner import Event, Response, run_stream


def handler(event: Event, context: LambdaContext) -> Response:
    push = Push(SocialTables.load())
    return run_stream(event, context, read_notice, push.apply_notices, step=250)
