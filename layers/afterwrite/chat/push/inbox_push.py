"""Tell a user's devices what has changed in their inbox."""

from collections.abc import Sequence
from dataclasses import dataclass

from afterwrite.chat.inbox import direct_marks, frames, notices
from afterwrite.chat.push.sending import Gateway, Push, is_recent
from afterwrite.chat.push.sockets import Sockets
from afterwrite.chat.tables import ChatTables
from afterwrite.core.changes import Change
from afterwrite.core.items import Item, by_place, place_of


@dataclass(frozen=True)
class InboxChange:
    """Holds no text: that is read when it is pushed, so a replay cannot show what was deleted."""

    user: str
    keys: Item
    kinds: Sequence[frames.Kind]  # those to push: none once the record is old
    marks: Sequence[direct_marks.DirectMark]  # those that sync must be told of, however late
    written_at: int
    notice: Item | None = None  # the frame of a notice, which holds no text either


def read_change(change: Change) -> InboxChange | None:
    """Read a record of the Inbox stream. None if it tells devices nothing."""
    is_notice = notices.is_notice(change.keys)
    is_ours = is_notice or str(change.keys.get("PK")).startswith(("thread#", "inbox#"))
    if not is_ours or change.new is None:
        return None
    change.require_images()
    kinds = frames.kinds_of(change.old, change.new) if is_recent(change) else []
    marks = direct_marks.read_marks(change)
    notice = change.new.get("frame") if is_notice and is_recent(change) else None
    if not (kinds or marks or notice):
        return None
    if not isinstance(user := change.new.get("user"), str):
        raise ValueError("the item names no user")
    return InboxChange(user, change.keys, kinds, marks, change.written_at, notice)


@dataclass(frozen=True)
class InboxPush:
    tables: ChatTables

    def apply(self, changes: Sequence[InboxChange]) -> None:
        direct_marks.stamp(self.tables.inbox, (mark for change in changes for mark in change.marks))
        self._push([change for change in changes if change.kinds or change.notice])

    def _push(self, changes: Sequence[InboxChange]) -> None:
        sockets = Sockets(self.tables.accounts)
        connections = sockets.of({change.user for change in changes})
        listening = {connection.user for connection in connections}
        heard = [change for change in changes if change.user in listening]
        items = by_place(self.tables.inbox.get_many(c.keys for c in heard if c.kinds))
        pushes = (
            Push(change.user, change.written_at, frame)
            for change in heard
            for item in [items.get(place_of(change.keys))]
            for frame in [change.notice, *(frames.frame(kind, item) for kind in change.kinds)]
            if frame
        )
        Gateway(sockets).send(connections, pushes)
