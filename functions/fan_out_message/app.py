"""A message, a member or a chat's config was written or removed."""

from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.chat.fan_out.messages.changes import read_change
from afterwrite.chat.fan_out.removal.erasure import is_erased
from afterwrite.chat.fan_out.stream import apply_changes
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_stream


def handler(event: Event, context: LambdaContext) -> Response:
    tables = ChatTables.load()
    parse = partial(read_change, table_name=tables.chats.name)
    apply, erased = partial(apply_changes, tables), partial(is_erased, tables)
    return run_stream(event, context, parse, apply, erased=erased)
