"""Let sync see a read or a clear that an app wrote straight to the table, with no stamp.

The stamp goes on an item of its own: on the thread, it would come back through the same stream.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from afterwrite.chat.inbox import frames, positions, rows
from afterwrite.core.changes import Change
from afterwrite.core.items import compose_key
from afterwrite.core.table import Table
from afterwrite.core.versions import Row, keep_latest


class DirectMark(NamedTuple):
    user: str
    chat_id: str
    kind: frames.Kind


def read_marks(change: Change) -> list[DirectMark]:
    """Find the reads and clears that an app wrote directly, in a record of the Inbox stream."""
    old, new = change.old or {}, change.new or {}
    return [
        DirectMark(new["user"], new["chatId"], kind)
        for kind in frames.kinds_of(change.old, change.new)
        if kind in ("read", "cleared")
        if old.get(frames.MARKS[kind][1]) == new.get(frames.MARKS[kind][1])
    ]


def stamp(inbox: Table, marks: Iterable[DirectMark]) -> None:
    """Store an item for each mark, where sync finds it.

    From the threads as they stand, so a replay leaves no trace of one that was erased.
    """
    marks = list(marks)
    found = inbox.get_many(rows.thread_key(mark.user, mark.chat_id) for mark in marks)
    threads = {(thread.get("user"), thread.get("chatId")): thread for thread in found}
    stamped = []
    for user, chat_id, kind in marks:
        if thread := threads.get((user, chat_id)):
            name, when = frames.MARKS[kind]
            key = {"PK": rows.marks_partition(user), "SK": compose_key(chat_id, kind)}
            position = positions.marker(thread, name)
            values = dict.fromkeys((when, "revisedAt"), rows.change_stamp())
            expiry = {"expiresAt": int(time.time()) + rows.TOMBSTONE_SECONDS}
            about = {"user": user, "chatId": chat_id, name: position}
            stamped.append(Row(key, about | values | expiry, position, likely_new=False))
    keep_latest(inbox, stamped)
