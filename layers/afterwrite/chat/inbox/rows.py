"""The items of the Inbox table. Apps read them directly, as docs/chat-storage.md describes."""

import secrets
import time
from functools import lru_cache

from afterwrite.chat.graphemes import snippet
from afterwrite.chat.inbox.positions import START
from afterwrite.chat.items import sortable_second
from afterwrite.chat.timeouts import FUNCTION_SECONDS
from afterwrite.core import statements
from afterwrite.core.items import Item, compose_key
from afterwrite.core.statements import Guard, Statement
from afterwrite.core.table import Table

RECENT_INDEX = "Recent"
UNREAD_INDEX = "Unread"
CHANGES_INDEX = "Changes"

# Sync finds a new copy by its position if it was written this soon after. Any other change
# carries `revisedAt`, which puts it in the Changes index at the price of a write unit.
TIMELY_SECONDS = FUNCTION_SECONDS
CURSOR_SECONDS = 7 * 86400
TOMBSTONE_SECONDS = CURSOR_SECONDS + 86400  # so that every valid cursor learns of the delete

ATTACHMENT_SNIPPET = "[attachment]"
_LONGEST_START = 2049  # more characters than a snippet has bytes
CLEARED = " ~"  # ends a thread's `latest` after a clear, which EmptyClearedThread filters by


_escaped = lru_cache(maxsize=1024)(compose_key)  # a delivery asks for each name many times


def inbox_partition(user: str) -> str:
    return f"inbox#{_escaped(user)}"


def thread_partition(user: str, chat_id: str) -> str:
    return f"thread#{_escaped(user)}#{_escaped(chat_id)}"


def marks_partition(user: str) -> str:
    return compose_key("marks", user)


def thread_key(user: str, chat_id: str) -> Item:
    return {"PK": inbox_partition(user), "SK": _escaped(chat_id)}


def copy_key(user: str, chat_id: str, position: str) -> Item:
    return {"PK": thread_partition(user, chat_id), "SK": position}


def is_live(copy: Item | None) -> bool:
    """Whether it shows a message. Every other item of a thread has `deleted`."""
    return copy is not None and "deleted" not in copy


def change_stamp(now: float | None = None) -> str:
    """The time of one write, made unique so that it also tells whether an item has changed."""
    return f"{sortable_second(now or time.time())} {secrets.token_hex(4)}"


def replacing(table: Table, stored: Item | None, item: Item, size: int = 0) -> Statement:
    """Put `item` in the place of the copy `stored`, only if that is still as it was read."""
    if stored is None:
        return statements.insert(table, item, size)
    values = dict.fromkeys(name for name in stored if name.isidentifier()) | item
    key = {name: values.pop(name) for name in ("PK", "SK")}
    guards = [Guard(name, "=", stored.get(name)) for name in ("changedAt", "revision")]
    return statements.update(table, key, values, guards, size)


def emptied(copy: Item) -> Item:
    """What is left of a cleared copy. It never expires, so no replay shows the message again.

    If an edit had moved it, devices get a `deleted` frame. A device that missed the edit has the
    message at its old position, which the clear may not cover.
    """
    kept = ("PK", "SK", "user", "chatId", "key", "revision", "movedFrom")
    marks = {"deleted": True, "cleared": True, "changedAt": change_stamp()}
    if copy.get("retimed") or copy.get("movedFrom"):
        marks["revisedAt"] = marks["changedAt"]
    return {name: copy[name] for name in kept if name in copy} | marks


def thread_showing(copy: Item) -> Item:
    """The attributes of a thread whose newest message is `copy`."""
    return {
        "latest": f"{copy['SK']} {int(copy['revision']):010d}",
        "recency": copy["SK"],
        "key": copy["key"],
        "sender": copy["sender"],
        "snippet": snippet_of(copy),
        "sentAt": copy.get("sentAt"),
    }


def empty_thread(cleared_through: str) -> Item:
    """The attributes of a thread that is out of the inbox."""
    latest = START if cleared_through == START else cleared_through + CLEARED
    return {"latest": latest} | dict.fromkeys(("recency", "key", "sender", "snippet", "sentAt"))


def snippet_of(copy: Item) -> str:
    """The first words on one line, or a sign that there is only an attachment."""
    words = " ".join((copy.get("text") or "").split(maxsplit=40))[:_LONGEST_START]
    has_attachment = bool(set(copy.get("attributes") or ()) - {"sentAt"})
    return snippet(words) or (ATTACHMENT_SNIPPET if has_attachment else "")
