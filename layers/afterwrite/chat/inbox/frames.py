"""Turn Inbox items into what a device is shown: messages, and the frames of push and sync."""

import time
from typing import Literal

from afterwrite.chat.inbox import positions, rows
from afterwrite.chat.items import MESSAGE, sortable_second
from afterwrite.core.items import Item

Kind = Literal["new", "edited", "deleted", "read", "cleared", "muted"]

# Each kind of change to a thread: the attribute that it sets, and the one that says when.
MARKS: dict[Kind, tuple[str, str]] = {
    "read": ("readThrough", "readAt"),
    "cleared": ("clearedThrough", "clearedAt"),
    "muted": ("mutedUntil", "mutedAt"),
}
FOREVER = "9999-12-31T23:59:59.999999Z"

_OPTIONAL = ("editedAt", "attributes", "truncated", "idempotencyKey")


def message_of(copy: Item) -> Item:
    """A copy, as the API and its frames show it."""
    return {
        "id": id_of(copy["key"]),
        "key": copy["key"],
        "sender": copy["sender"],
        "text": copy.get("text"),
        "sentAt": sent_at(copy, copy["SK"]),
        "revision": int(copy["revision"]),
        "position": copy["SK"],
    } | {name: copy[name] for name in _OPTIONAL if name in copy}


def id_of(key: str) -> str:
    return key.removeprefix(MESSAGE)


def markers_of(thread: Item) -> Item:
    """The read, clear and mute that a user has set on a thread, if any."""
    markers: Item = {n: thread[n] for n in ("readThrough", "clearedThrough") if n in thread}
    if "mutedAt" in thread:
        markers |= mute_of(thread) | {"mutedAt": positions.time_in(thread["mutedAt"])}
    return markers


def sent_at(item: Item, position: str) -> str:
    """A message's time: its own if it stands out of its order, else its position's."""
    return str(item.get("sentAt") or positions.time_in(position))


def mute_of(thread: Item) -> Item:
    """A thread's `muted`, and its `mutedUntil`, which is None unless a timed mute is on."""
    until = str(thread.get("mutedUntil", ""))
    is_muted = until > sortable_second(time.time())
    return {"muted": is_muted, "mutedUntil": until if is_muted and until != FOREVER else None}


def kinds_of(old: Item | None, new: Item | None) -> list[Kind]:
    """What one record of the Inbox stream tells a device."""
    if new is None or "user" not in new or "chatId" not in new:
        return []
    before = old or {}
    if new["PK"].startswith("inbox#"):
        return [kind for kind, (name, _) in MARKS.items() if before.get(name) != new.get(name)]
    if not new["PK"].startswith("thread#"):
        return []
    if not rows.is_live(new):
        return ["deleted"] if is_tombstone(new) and not is_tombstone(before) else []
    if not rows.is_live(old):
        return ["edited" if "arrivedAt" in new else "new"]
    shown = ("revision", "sender", "text", "attributes")
    return ["edited"] if any(before.get(name) != new.get(name) for name in shown) else []


def frame(kind: Kind, item: Item | None) -> Item | None:
    """Make a frame from an Inbox item as it stands. None if a later change overtook `kind`."""
    if item is None:
        return None
    head = {"type": kind, "chatId": item["chatId"]}
    if kind == "muted":
        return head | mute_of(item) | {"at": positions.time_in(item.get("mutedAt", ""))}
    if kind in MARKS:
        return head | {"position": positions.marker(item, MARKS[kind][0])}
    if kind == "deleted":
        gone = {"id": id_of(item["key"]), "key": item["key"], "revision": int(item["revision"])}
        return head | gone if is_tombstone(item) else None
    return head | message_of(item) if rows.is_live(item) else None


def is_tombstone(item: Item) -> bool:
    """Whether it tells devices to remove its message. Pointers and most cleared copies do not."""
    is_only_cleared = "cleared" in item and "revisedAt" not in item
    return "deleted" in item and "movedTo" not in item and not is_only_cleared
