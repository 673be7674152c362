"""Threads, the badge, and catching up."""

from datetime import datetime
from typing import Annotated, NotRequired

from aws_lambda_powertools.event_handler.openapi.params import Query
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import PlainValidator
from typing_extensions import TypedDict

from afterwrite.api.frames import Frame
from afterwrite.api.ids import Id, Uncut
from afterwrite.api.inputs import LONGEST_ID_BYTES, Input, Me, Tables, within
from afterwrite.api.paging import Cursor, Limit, Page, Paging
from afterwrite.api.routes.users import Person
from afterwrite.api.values import shaped
from afterwrite.chat.inbox.reading import PAGE, Inbox, Listing
from afterwrite.chat.inbox.sync import BadCursor, CursorTooOld, sync
from afterwrite.chat.items import MESSAGE
from afterwrite.chat.people.chats import Kind
from afterwrite.chat.people.conversation import Conversation
from afterwrite.chat.people.membership import Membership, no_chat
from afterwrite.chat.people.threads import described
from afterwrite.core.moments import read_moment
from afterwrite.core.refusals import Expired, Invalid

router = APIGatewayHttpRouter()

Moment = Annotated[
    datetime, PlainValidator(lambda value: read_moment(value), json_schema_input_type=str | int)
]
SyncCursor = Annotated[str | None, Query(max_length=8000, description="The last reply's `next`.")]


MessageKey = Annotated[str, within(LONGEST_ID_BYTES + len(MESSAGE))]
ClearThrough = Annotated[MessageKey | None, Query(description="Clear only through this message.")]


class ReadThrough(Input):
    """With no `key`, through the latest message."""

    key: MessageKey | None = None


class Mute(Input):
    """`until` is ISO 8601, or epoch seconds or milliseconds. With none, until it is lifted."""

    until: Moment | None = None


class Thread(TypedDict):
    chatId: str
    type: Kind
    name: NotRequired[str]
    partner: NotRequired[Person]
    snippet: str
    unread: int
    sender: str
    key: str
    sentAt: str
    muted: bool
    mutedUntil: NotRequired[str | None]
    mutedAt: NotRequired[str]
    readThrough: NotRequired[str]
    clearedThrough: NotRequired[str]


class Badge(TypedDict):
    """Exact up to 99, and 100 means more."""

    unread: int


class Changes(TypedDict):
    items: list[Frame]
    next: str
    more: bool


@router.get("/inbox", summary="Your threads, newest first")
def list_threads(
    me: Me, tables: Tables, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Thread]:
    def fetch(count: int, before: str | None) -> Listing:
        listing = Inbox(tables.inbox, me).threads(count, before)
        return Listing(described(tables, me, listing.items), listing.next)

    return paging.of_listing(fetch, limit, cursor)


@router.get("/inbox/<chatId>", summary="One of your threads, if it has a message")
def get_thread(chatId: Id, me: Me, tables: Tables) -> Thread:
    inbox = Inbox(tables.inbox, me)
    if "recency" not in (thread := inbox.thread(chatId)):
        raise no_chat()
    return shaped(Thread, described(tables, me, [inbox.listed(thread)])[0])


@router.post("/inbox/<chatId>/read", summary="Mark a thread as read", status_code=204)
def mark_read(chatId: Id, body: ReadThrough, me: Me, tables: Tables) -> None:
    Conversation(tables, me, chatId).mark_read(body.key)


@router.delete("/inbox/<chatId>", summary="Delete a thread, for you only", status_code=204)
def delete_thread(
    chatId: Id, me: Me, tables: Tables, _uncut: Uncut, key: ClearThrough = None
) -> None:
    Conversation(tables, me, chatId).clear(key)


@router.put("/inbox/<chatId>/mute", summary="Leave a thread out of the badge", status_code=204)
def mute(chatId: Id, body: Mute, me: Me, tables: Tables) -> None:
    Conversation(tables, me, chatId).mute(body.until)


@router.delete("/inbox/<chatId>/mute", summary="Count a thread again", status_code=204)
def unmute(chatId: Id, me: Me, tables: Tables) -> None:
    Conversation(tables, me, chatId).unmute()


@router.get("/unread", summary="Unread messages in the chats that you are in and have not muted")
def count_unread(me: Me, tables: Tables) -> Badge:
    return {"unread": Inbox(tables.inbox, me).unread(Membership(tables, me).among)}


@router.get("/sync", summary="What has changed since a cursor. With none, a cursor for now")
def sync_changes(me: Me, tables: Tables, limit: Limit = 100, cursor: SyncCursor = None) -> Changes:
    try:
        synced = sync(Inbox(tables.inbox, me), cursor or None, limit)
    except CursorTooOld:
        raise Expired("The cursor is too old. Take a new one, and read afresh.", "cursor") from None
    except BadCursor:
        raise Invalid("is not one of yours from /sync", "cursor", code="bad_cursor") from None
    return shaped(Changes, {"items": synced.items, "next": synced.next, "more": synced.more})
