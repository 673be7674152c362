"""Read a record of the Chats stream as a change to a message, a member or a config."""

import time
from dataclasses import dataclass

from afterwrite.chat.items import CONFIG, MESSAGE, Joined, Message, Ref, member_name
from afterwrite.core.changes import Change
from afterwrite.core.errors import PartlyBad, explain


@dataclass(frozen=True)
class MessageChange:
    ref: Ref
    message: Message | None  # None when it was deleted, or can no longer be read
    version: str
    written_at: int
    is_insert: bool = False
    is_sample: bool = False  # its record did not come from the Chats table's stream


@dataclass(frozen=True)
class Sighting:
    """What a read, and not a record, says of a message. It was so by the end of `second`."""

    ref: Ref
    message: Message | None
    second: int


@dataclass(frozen=True)
class ConfigChange:
    chat_id: str
    version: str
    removed: bool


@dataclass(frozen=True)
class MemberChange:
    chat_id: str
    user: str
    version: str
    left: bool
    joined: Joined
    left_exact: str | None = None  # by the API's clock


@dataclass(frozen=True)
class ViewChange:
    """What the API shows of a chat has changed: for one member, or with no `user` for all."""

    chat_id: str
    user: str | None
    version: str


ChatChange = MessageChange | Sighting | ConfigChange | MemberChange | ViewChange
_SHOWN_OF_CONFIG = ("type", "name", "earlierNames")
_SHOWN_OF_MEMBER = ("admin",)


def read_change(change: Change, table_name: str) -> ChatChange | None:
    """Read a record. None if it changes nothing that fan-out or a device reads."""
    chat_id, sort_key = change.keys.get("PartitionKey"), change.keys.get("SortKey")
    if not isinstance(chat_id, str) or not isinstance(sort_key, str):
        return None
    if sort_key.startswith(MESSAGE):
        return _message_change(change, is_sample=change.table != table_name)
    user, removed = member_name(change.keys), change.new is None
    if user is None and sort_key != CONFIG:
        return None
    # Neither a stand-in nor a member's record with no image can say when someone came or went.
    if change.is_stand_in or (user and change.missing_image):
        return ViewChange(chat_id, user, change.version)
    old, new = change.old or {}, change.new or {}
    if not removed and not change.is_insert:
        shown = _SHOWN_OF_MEMBER if user else _SHOWN_OF_CONFIG
        differs = change.missing_image or any(old.get(name) != new.get(name) for name in shown)
        return ViewChange(chat_id, user, change.version) if differs else None
    if user:
        return MemberChange(chat_id, user, change.version, removed, Joined.of(new or old))
    return ConfigChange(chat_id, change.version, removed)


def _message_change(change: Change, *, is_sample: bool) -> MessageChange | Sighting:
    def showing(message: Message | None) -> MessageChange | Sighting:
        ref = Ref.of(change.keys)
        if change.is_stand_in:
            return Sighting(ref, message, int(time.time()))
        return MessageChange(
            ref, message, change.version, change.written_at, change.is_insert, is_sample
        )

    change.require_images(old=False)
    try:
        return showing(Message.read(change.new) if change.new else None)
    except ValueError as error:
        # The writer has taken the old words back, so they go although nothing replaces them.
        raise PartlyBad(explain(error), showing(None)) from None
