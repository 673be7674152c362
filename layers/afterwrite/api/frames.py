"""The shapes of the frames that a WebSocket and `GET /sync` both carry."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from afterwrite.api.routes.messages import Message


class MessageFrame(Message):
    type: Literal["new", "edited"]
    chatId: str  # noqa: N815 (a key of the JSON)


class DeletedFrame(TypedDict):
    type: Literal["deleted"]
    chatId: str
    id: str
    key: str
    revision: int


class MarkerFrame(TypedDict):
    """The thread was read or cleared through this position."""

    type: Literal["read", "cleared"]
    chatId: str
    position: str


class MutedFrame(TypedDict):
    type: Literal["muted"]
    chatId: str
    muted: bool
    mutedUntil: str | None
    at: str


class MembershipFrame(TypedDict):
    """Read the chat again. A 404 means that you are not in it."""

    type: Literal["joined", "left", "chat"]
    chatId: str


class ListFrame(TypedDict):
    """Read these again: see the manual for the lists that each type stands for."""

    type: Literal["friends", "stories", "profiles", "me"]


class TripFrame(TypedDict):
    """Read the trip, or with `entryId` that entry, again. A 404 means that it has gone."""

    type: Literal["trip"]
    tripId: str
    entryId: NotRequired[str]


Frame = (
    MessageFrame | DeletedFrame | MarkerFrame | MutedFrame | MembershipFrame | TripFrame | ListFrame
)
