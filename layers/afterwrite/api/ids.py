"""Read ids from paths, and refuse one that the gateway may have cut short.

AWS's gateway decodes a path before the function sees it, and cuts it at a decoded `?`. So an id
that holds `?`, `/` or `%`, which only another app can make, has a second spelling that survives.
"""

import base64
from typing import Annotated
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import Depends, Request
from aws_lambda_powertools.event_handler.openapi.params import Path
from boto3.dynamodb.conditions import Key
from pydantic import AfterValidator

from afterwrite.api.inputs import LONGEST_ID_BYTES, LONGEST_SUB_BYTES, Me, Tables, within
from afterwrite.chat.inbox import rows
from afterwrite.chat.items import MEMBER
from afterwrite.chat.people.directory import has_any
from afterwrite.core.refusals import Conflict

ENCODED = "base64url:"


def _read(segment: str) -> str:
    text = unquote(segment)
    if not text.startswith(ENCODED):
        return text
    try:
        data = text.removeprefix(ENCODED).rstrip("=")
        return base64.b64decode(data + "=" * (-len(data) % 4), b"-_", validate=True).decode()
    except ValueError:
        raise ValueError(f"after {ENCODED} must come UTF-8 text in that encoding") from None


Id = Annotated[str, AfterValidator(_read), within(LONGEST_ID_BYTES), Path()]
Who = Annotated[
    str, AfterValidator(_read), within(LONGEST_SUB_BYTES), Path(description="A username or a sub.")
]


def _refuse_if_cut(request: Request, me: Me, tables: Tables) -> None:
    """Nothing in the event shows a cut, so refuse if the caller has a chat that it could hide."""
    segment = request.resolved_event.path.rstrip("/").rpartition("/")[2]
    if unquote(segment).startswith(ENCODED):
        return
    longer = _read(segment) + "?"
    thread = rows.thread_key(me, longer)
    threads = Key("PK").eq(thread["PK"]) & Key("SK").begins_with(thread["SK"])
    chats = Key("SortKey").eq(MEMBER + me) & Key("PartitionKey").begins_with(longer)
    if has_any(tables.inbox, threads) or has_any(tables.chats, chats, tables.chats_index):
        reason = f"Another chat's id is this one, then ? and more. Spell the id with {ENCODED}"
        raise Conflict(reason, code="ambiguous_id")


# For a route that destroys something, and that a longer path could be cut down to.
Uncut = Annotated[None, Depends(_refuse_if_cut)]
