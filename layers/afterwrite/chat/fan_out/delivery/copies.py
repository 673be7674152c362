"""Decide what one recipient's items for one message should be. Nothing here reads or writes.

Everyone looks for a copy at the message's home. It stands there unless it came late or an edit
has moved it. Then the item at home is a pointer: `movedTo` says where the copy is, and
`movedFrom` where it was before. The pointer is written first, so racing writers agree on it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.inbox import frames, positions, rows
from afterwrite.chat.items import sortable_second
from afterwrite.core.items import Item

_SHOWN = (
    *("user", "chatId", "key", "revision", "sender", "text", "attributes", "truncated"),
    *("unread", "sentAt", "editedAt", "idempotencyKey"),
)
_PROMPT_SECONDS = 20

Stored = Mapping[str, Item | None]  # one thread's items by position; None where there is none


class Progress(Enum):
    """How far a message's earlier deliveries have come."""

    UNSEEN = auto()  # this attempt first saved its state, after it had read the threads
    NEW = auto()  # no attempt has begun, as far as is known
    UNKNOWN = auto()
    ARRIVED = auto()  # one has finished


class Step(NamedTuple):
    writes: list[Item]
    is_last: bool = True


@dataclass(slots=True)
class Copy:
    """One message on its way to one recipient."""

    state: MessageState
    user: str
    progress: Progress
    is_withheld: bool = False  # its user may have none of its words, so the copy stays as it is
    latest: MessageState | None = None  # if its user is held back from that
    # What the writer learns as it goes:
    first_written: tuple[str, float] | None = None  # where and by when it put the first copy
    was_missed: bool = False  # the user's marker had passed that place by then

    @property
    def had_arrived(self) -> bool:
        return self.progress is Progress.ARRIVED

    def positions(self, stored: Stored) -> list[str]:
        """List the positions that `step` needs read. Reading the home may add more."""
        home = stored.get(self._home) or {}
        linked = [home[name] for name in ("movedTo", "movedFrom") if name in home]
        return [self._home, *linked, *self.state.former_positions]

    def place(self, stored: Stored) -> str:
        """The position where the copy stands: its home, or where that points."""
        return str((stored[self._home] or {}).get("movedTo", self._home))

    def is_overtaken(self, stored: Stored) -> bool:
        """Whether the writer of a later revision has been here. The rest is left to it."""
        items = filter(None, map(stored.get, self.positions(stored)))
        return any(item.get("revision", 0) > self.state.revision for item in items)

    def resume_move(self, stored: Stored) -> None:
        """Take up the wording of a move that stopped halfway, even if it is held back by now.

        The user was due those words when the move began, and it has taken their earlier ones.
        """
        home, place = stored[self._home] or {}, self.place(stored)
        has_arrived = (copy := stored[place]) and "movedTo" not in copy
        if self.latest and place != self._home and not has_arrived:
            for wording in self.latest.wordings():
                if wording.revision == home["revision"] and (
                    self.is_withheld or wording.revision > self.state.revision
                ):
                    self.state, self.is_withheld = wording, False

    def step(self, stored: Stored, thread: Item, now: float) -> Step:
        """Decide the items to write next. None are left once all is as it should be."""
        if self.is_overtaken(stored):
            return Step([])
        home, place = stored[self._home] or {}, self.place(stored)
        left_behind = {*self.state.former_positions, home.get("movedFrom", place)}
        writes = [
            self._item(position, now) | self._gone(now) | {"movedTo": place}
            for position in sorted(left_behind - {place, self._home})
            if stored[position] is None or rows.is_live(stored[position])
        ]
        copy = stored[place] or {}
        if "movedTo" in copy or self.was_missed:
            copy = {}
        if "cleared" in copy or (self.state.message and self.is_withheld):
            return Step(writes)
        if self.state.message and (due := self._due_place(home, copy, thread)) != place:
            # The pointer remembers one earlier place, so that must be empty before the next move.
            return Step(writes or [self._moving(due, stored, now)], is_last=False)
        if place != self._home and home["revision"] < self.state.revision:
            writes.append(home | self._item(self._home, now) | self._pointer_life(now))
        if item := self._at(place, home, copy, thread, now):
            moved_from = home.get("movedFrom") if place == self._home else None
            writes.append(item | {"movedFrom": moved_from})
        return Step(writes)

    def _due_place(self, home: Item, copy: Item, thread: Item) -> str:
        position, seen = str(self.state.position), positions.seen_through(thread)
        if not copy:
            place = str(home.get("movedTo", position))
            is_first = not self.had_arrived and ("arrivedAt" not in home or self.was_missed)
            is_late = is_first and place <= seen and not self.state.is_history
            return positions.just_after(seen, position) if is_late else place
        place, cleared = str(copy["SK"]), positions.cleared_through(thread)
        if not rows.is_live(copy) or frames.sent_at(copy, place) == positions.time_in(position):
            return place
        # An edit has changed its time. That must not clear it, unclear it, or make it look read.
        return place if min(place, position) <= cleared or position <= seen < place else position

    def _moving(self, due: str, stored: Stored, now: float) -> Item:
        place = self.place(stored)
        copy = {} if self.was_missed else stored[place] or {}
        moved_from = {"movedFrom": None if place == self._home else place}
        if due == self._home:
            return self._live(due, copy, now) | moved_from
        pointer = {"deleted": True, "movedTo": due, "arrivedAt": _arrival_of(copy)}
        return self._item(self._home, now) | pointer | moved_from

    def _at(self, place: str, home: Item, copy: Item, thread: Item, now: float) -> Item | None:
        """What to write where the copy stands, if anything."""
        if self.state.message is None:
            if frames.is_tombstone(copy) and copy.get("revision") == self.state.revision:
                return None
            tombstone = self._item(place, now) | self._gone(now)
            return tombstone | {"revisedAt": tombstone["changedAt"]}
        due = self._live(place, copy or home, now)
        if place <= positions.cleared_through(thread):
            return rows.emptied(due)
        if not rows.is_live(copy or None) or any(copy.get(name) != due[name] for name in _SHOWN):
            return due
        if self._may_elude_sync(copy, thread, now):
            return copy | dict.fromkeys(("changedAt", "revisedAt"), due["changedAt"])
        return None

    def _may_elude_sync(self, copy: Item, thread: Item, now: float) -> bool:
        """Whether sync could miss this copy because its thread was updated late."""
        if self.had_arrived or self.first_written or "changedAt" not in copy:
            return False
        written = datetime.fromisoformat(positions.time_in(copy["changedAt"])).timestamp()
        in_time = sortable_second(written + rows.TIMELY_SECONDS)
        has_followed = (
            thread.get("recency", "") >= copy["SK"] and thread.get("changedAt", "") < in_time
        )
        return not has_followed and now - written > _PROMPT_SECONDS

    def _live(self, place: str, earlier: Item, now: float) -> Item:
        state, message = self.state, self.state.message
        assert message and state.position
        item, is_sender = self._item(place, now), self.user == message.sender
        edited_at = sortable_second(state.edited_at) if state.edited_at else None
        is_timely = not earlier and place > sortable_second(now - rows.TIMELY_SECONDS)
        return item | {
            "sender": message.sender,
            "text": message.text,
            "attributes": message.attributes,
            "truncated": message.truncated,
            "idempotencyKey": message.idempotency_key if is_sender else None,
            "unread": None if is_sender else place,
            "sentAt": None if place == state.position else positions.time_in(state.position),
            "editedAt": message.api_edited_at or edited_at,
            "arrivedAt": _arrival_of(earlier),
            "retimed": True if state.edited_at and place != self._home else None,
            "revisedAt": None if is_timely else item["changedAt"],
        }

    def _item(self, position: str, now: float) -> Item:
        return rows.copy_key(self.user, self.state.chat_id, position) | {
            "user": self.user,
            "chatId": self.state.chat_id,
            "key": self.state.key,
            "revision": self.state.revision,
            "changedAt": rows.change_stamp(now),
        }

    def _gone(self, now: float) -> Item:
        return {"deleted": True, "expiresAt": int(now) + rows.TOMBSTONE_SECONDS}

    def _pointer_life(self, now: float) -> Item:
        return {"expiresAt": None} if self.state.message else self._gone(now)

    @property
    def _home(self) -> str:
        assert self.state.home
        return self.state.home


def _arrival_of(item: Item) -> str | None:
    """When the message first reached this user, if it had before."""
    if item and rows.is_live(item) and "arrivedAt" not in item:
        return positions.time_in(item.get("changedAt") or item["SK"])
    return item.get("arrivedAt")
