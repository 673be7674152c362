"""Notices: frames that only say "read this again", for all that is not a message or a marker.

A user has one Inbox item for each subject, and a change overwrites it. Sync finds the item in the
Changes index and PushMessage pushes it, so both carry the same frames. Write a notice with its
change or after it, never before: the device may read at once.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from afterwrite.chat.accounts import erased_among
from afterwrite.chat.inbox import rows
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item, compose_key
from afterwrite.core.table import Action

PARTITION = "notices"
WRITE_UNITS = 3  # the item, and moving its entry in the index


class Notice(NamedTuple):
    user: str
    subject: tuple[str, ...]
    frame: Item


def chat(user: str, chat_id: str, frame_type: str = "chat") -> Notice:
    """A notice that a chat's name, its partner, or the user's own place in it has changed."""
    return Notice(user, ("chat", chat_id), {"type": frame_type, "chatId": chat_id})


def trip(user: str, trip_id: str, entry_id: str | None = None) -> Notice:
    """A notice that a trip, or one of its entries, has changed."""
    frame = {"type": "trip", "tripId": trip_id} | ({"entryId": entry_id} if entry_id else {})
    return Notice(user, tuple(frame.values()), frame)


def about(user: str, frame_type: str) -> Notice:
    """A notice that names no id: `friends`, `stories`, `profiles` or `me`."""
    return Notice(user, (frame_type,), {"type": frame_type})


def write(tables: ChatTables, notices: Iterable[Notice]) -> None:
    """Store the notices, except to erased users. Of two on one subject, the last is kept."""
    latest = {(notice.user, notice.subject): notice for notice in notices}
    if latest and tables.has_inbox:
        erased = erased_among(tables.accounts, {user for user, _ in latest})
        tables.inbox.put_many(_item(each) for each in latest.values() if each.user not in erased)


def writing(tables: ChatTables, *notices: Notice) -> list[Action]:
    """The writes that store the notices, for the transaction that makes the change."""
    return [tables.inbox.putting(_item(notice)) for notice in notices if tables.has_inbox]


def partition_of(user: str) -> str:
    return compose_key(PARTITION, user)


def is_notice(item: Item) -> bool:
    return str(item.get("PK")).startswith(f"{PARTITION}#")


def _item(notice: Notice) -> Item:
    return {
        "PK": partition_of(notice.user),
        "SK": compose_key(*notice.subject),
        "user": notice.user,
        "frame": notice.frame,
        "revisedAt": rows.change_stamp(),
        "expiresAt": int(time.time()) + rows.TOMBSTONE_SECONDS,
    }
