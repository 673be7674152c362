"""Decide what a thread should show, and make the write that has it do so.

Whoever changes a thread's copies then rewrites the thread, only if it is as it was read before.
So of two racing writers one always looks again, and sees the work of both.
"""

from collections.abc import Mapping

from afterwrite.chat.inbox import positions, rows
from afterwrite.chat.inbox.positions import START
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.core import statements
from afterwrite.core.items import Item
from afterwrite.core.statements import Guard, Statement

_AS_READ = ("changedAt", "latest", "readThrough", "clearedThrough")


def must_fall_back(thread: Item, copies: Mapping[str, Item | None]) -> bool:
    """Whether the thread's message has left its place, and none of `copies` is newer."""
    if "recency" not in thread or thread.get("key") not in copies:
        return False
    return all(copy is None or copy["SK"] < thread["recency"] for copy in copies.values())


def due(inbox: Inbox, thread: Item, copies: Mapping[str, Item | None]) -> Item:
    """Work out the attributes to change, given some messages' live copies (or None) by key.

    It reads only if the thread must fall back.
    """
    cleared = positions.cleared_through(thread)
    live = [copy for copy in copies.values() if copy and copy["SK"] > cleared]
    # No live copy lies above `emptyAbove` and up to `emptyThrough`: only tombstones.
    low, high = thread.get("emptyAbove", START), thread.get("emptyThrough", START)
    low = max([low, *(copy["SK"] for copy in live if copy["SK"] <= high)])
    if must_fall_back(thread, copies):
        shown = thread["recency"]
        newest = _newest_below(inbox, thread, (low, high), expected=len(copies))
        stretch = {
            "emptyAbove": newest["SK"] if newest else cleared,
            "emptyThrough": max(shown, high) if low <= shown else shown,
        }
        return (rows.thread_showing(newest) if newest else rows.empty_thread(cleared)) | stretch
    values = {"emptyAbove": low} if "emptyAbove" in thread else {}
    newest = max(live, key=lambda copy: copy["SK"], default=None)
    if newest and newest["SK"] >= thread.get("recency", START):
        return values | rows.thread_showing(newest)
    return values if "latest" in thread else values | rows.empty_thread(cleared)


def from_all_copies(inbox: Inbox, chat_id: str, thread: Item) -> Item:
    """Work out what a thread should show from its copies, trusting only its user's marker."""
    cleared = positions.cleared_through(thread)
    newest = next(inbox.copies(chat_id, above=cleared), None)
    return rows.thread_showing(newest) if newest else rows.empty_thread(cleared)


def rewriting(inbox: Inbox, chat_id: str, thread: Item, values: Item, stamp: str = "") -> Statement:
    """The write that sets `values`, if the thread is still as it was read."""
    key = rows.thread_key(inbox.user, chat_id)
    values = values | {
        "user": inbox.user,
        "chatId": chat_id,
        "changedAt": stamp or rows.change_stamp(),
    }
    if not thread:
        return statements.insert(inbox.table, key | values)
    guards = [Guard(name, "=", thread.get(name)) for name in _AS_READ]
    return statements.update(inbox.table, key, values, guards)


def _newest_below(inbox: Inbox, thread: Item, empty: tuple[str, str], expected: int) -> Item | None:
    """Skips the tombstones that an earlier search has crossed."""
    chat_id, shown, cleared = thread["chatId"], thread["recency"], positions.cleared_through(thread)
    low, high = empty
    stretches = [(cleared, shown)]
    if low < high and low < shown:
        stretches = [(max(high, cleared), shown), (cleared, f"{low} ")]
    for above, below in stretches:
        for copy in inbox.copies(chat_id, above=above, below=below, expected=expected):
            return copy
    return None
