"""A chat's messages."""

from contextlib import suppress
from typing import Annotated, Any, NotRequired

from aws_lambda_powertools.event_handler import Request
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import AfterValidator
from typing_extensions import TypedDict

from afterwrite.api.ids import Id
from afterwrite.api.inputs import Caller, Input, LongText, Me, Tables
from afterwrite.api.paging import Cursor, Limit, Page, Paging
from afterwrite.api.repeats import HEADER, First
from afterwrite.api.values import shaped
from afterwrite.chat.inbox.reading import PAGE
from afterwrite.chat.people.conversation import Conversation
from afterwrite.core.items import Item, size_of
from afterwrite.core.refusals import Invalid, NotFound

router = APIGatewayHttpRouter()

MOST_ATTRIBUTE_BYTES = 16 * 1024  # so that they fit a frame


def _small(attributes: Item) -> Item:
    if size_of(attributes) > MOST_ATTRIBUTE_BYTES:
        raise ValueError(f"must be at most {MOST_ATTRIBUTE_BYTES} bytes")
    return attributes


class NewMessage(Input):
    """`text`, `attributes` or both. An empty one counts as none."""

    text: LongText | None = None
    attributes: Annotated[dict[str, Any], AfterValidator(_small)] | None = None


class MessageFields(NewMessage):
    """A field that is left out is kept, and null removes one."""

    read_only = (
        *("id", "key", "sender", "sentAt", "editedAt"),
        *("revision", "position", "truncated", "idempotencyKey"),
    )


class Message(TypedDict):
    id: str
    key: str
    sender: str
    text: str | None
    sentAt: str
    revision: int
    position: str
    attributes: NotRequired[dict[str, Any]]
    truncated: NotRequired[bool]
    editedAt: NotRequired[str]
    idempotencyKey: NotRequired[str]


@router.post("/chat/<id>/message", summary="Send a message", status_code=201)
def send_message(
    id: Id, body: NewMessage, me: Me, tables: Tables, first: First, request: Request
) -> Message:
    conversation = Conversation(tables, me, id)
    words = body.text, body.sent().get("attributes"), request.headers.get(HEADER)
    sent = conversation.as_sent(first["id"], *words) if first else conversation.send(*words)
    return shaped(Message, sent)


@router.get("/chat/<id>/message", summary="Your copies of a chat's messages, newest first")
def list_messages(
    id: Id, me: Me, tables: Tables, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Message]:
    return paging.of_listing(Conversation(tables, me, id).messages, limit, cursor)


@router.get("/chat/<id>/message/<messageId>", summary="Your copy of one message")
def get_message(id: Id, messageId: Id, me: Me, caller: Caller, tables: Tables) -> Message:
    return shaped(Message, Conversation(tables, me, id, caller.registered_at).message(messageId))


@router.put("/chat/<id>/message/<messageId>", summary="Edit your message")
def edit_message(
    id: Id, messageId: Id, body: MessageFields, me: Me, caller: Caller, tables: Tables, first: First
) -> Message:
    if not (fields := body.sent()):
        raise Invalid("or attributes must be given", "text")
    conversation = Conversation(tables, me, id, caller.registered_at)
    if first is None:
        return shaped(Message, conversation.edit(messageId, fields))
    with suppress(NotFound):
        return shaped(Message, conversation.as_written(messageId))
    return shaped(Message, first | {"sender": me, "text": body.text})


@router.delete(
    "/chat/<id>/message/<messageId>",
    summary="Delete your message or, as the group's admin, anyone's",
    status_code=204,
)
def delete_message(id: Id, messageId: Id, me: Me, caller: Caller, tables: Tables) -> None:
    Conversation(tables, me, id, caller.registered_at).delete(messageId)
