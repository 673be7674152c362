"""Fold a message's changes into its latest state. Nothing here reads or writes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from afterwrite.chat.fan_out.messages.changes import MessageChange
from afterwrite.chat.inbox.positions import position_of
from afterwrite.chat.items import CLOCK_SKEW_SECONDS, DEEPEST, Message, Ref, depth_of
from afterwrite.core.changes import seconds_in
from afterwrite.core.items import MAX_ITEM_BYTES, Model, size_of

HISTORY_SECONDS = 86400
_MOST_EARLIER = 8
_ROOM_FOR_WORDS = MAX_ITEM_BYTES - 60_000  # the rest is for the names and keys of each wording
_MOST_REMEMBERED = 50


class Moment(NamedTuple):
    """When words were written: the second, and the `exact` time if the API wrote them."""

    second: int
    exact: str | None = None
    is_certain: bool = True  # False if only the writer's own stamp, or a sample, tells the second

    @property
    def settled_through(self) -> int:
        """The last second all of whose joins and leaves count as before this moment."""
        return min(self.second, _second_of(self.exact) - 1) if self.exact else self.second


class Wording(Model):
    """What a message said before an edit."""

    message: Message
    revision: int
    edited_at: int | None = None


class Erased(NamedTuple):
    """When a user was erased. What was sent under their name before `since` is someone else's."""

    at: int
    since: int = 0

    def covers(self, second: int) -> bool:
        return self.since <= second <= self.at


class MessageState(Model):
    """The latest that is known of one message. Copies are made from this, never from a record."""

    chat_id: str
    key: str
    version: str
    first_version: str
    inserted_version: str = ""  # of its latest INSERT
    written_at: int  # when DynamoDB first saw it
    # Set when a repair found it: its record was lost, or it is older than the stack.
    recovered: Literal["lost", "adopted"] | None = None
    is_sample: bool | None = None  # a sample event brought it, so its time is made up

    message: Message | None = None  # None once deleted
    edited_at: int | None = None
    position: str | None = None  # where its time puts it
    revision: int = 0  # rises whenever copies must change

    # Its first position. There, each recipient has the copy or a pointer to it.
    home: str | None = None
    former_positions: tuple[str, ...] = ()  # other places where a copy may stand
    size: int = 0  # of its largest copy so far

    # The latest `round` that has reached every recipient. In a large chat, each page has its own.
    delivered: int = 0
    # Wordings that were replaced before they had been delivered, oldest first. Someone who left
    # or blocked the sender between two of them is still due the first.
    earlier: tuple[Wording, ...] = ()
    seen_api_revisions: tuple[int, ...] = ()  # tells a late record from a repeated one
    late_records: int | None = None  # how many came after a later edit's

    @property
    def ref(self) -> Ref:
        return Ref(self.chat_id, self.key)

    @property
    def sender(self) -> str:
        """Of a live message."""
        assert self.message
        return self.message.sender

    @property
    def round(self) -> int:
        """Rises whenever a delivery is due: for each revision, and each wording that came late."""
        return self.revision + (self.late_records or 0)

    @property
    def is_delivered(self) -> bool:
        return self.delivered >= self.round

    @property
    def written_version(self) -> str:
        """When it was last written anew. An edit does not count."""
        return max(self.first_version, self.inserted_version)

    @property
    def written_second(self) -> int:
        return seconds_in(self.written_version)

    @property
    def is_history(self) -> bool:
        """Whether it was loaded or adopted long after it was sent."""
        if self.recovered and not self.inserted_version:
            return self.recovered == "adopted"
        return self._stamp_second < self.written_at - HISTORY_SECONDS

    @property
    def sent(self) -> Moment:
        """The moment whose members receive it. Another app's stamp serves for want of better."""
        exact = self.message.stamp if self.message and self.message.sent_by_api else None
        if self.inserted_version and not self.is_history:
            return Moment(self.written_at, exact, not self.is_sample)
        # An edit may overtake its INSERT, and the stamp may be from a slow clock.
        leeway = 0 if self.recovered or self.is_history or exact else CLOCK_SKEW_SECONDS
        return Moment(min(self._stamp_second + leeway, self.written_at), exact, bool(exact))

    @property
    def edited(self) -> Moment | None:
        """The moment whose members receive these words, if they are not the first."""
        if self.message and (exact := self.message.api_edited_at):
            return Moment(_second_of(exact), exact)
        return Moment(self.edited_at, None, not self.is_sample) if self.edited_at else None

    def wordings(self) -> list["MessageState"]:
        """This state, and then the state as of each earlier wording, newest first."""
        earlier = (self.model_copy(update=dict(each)) for each in reversed(self.earlier))
        return [self, *(showing(each, each.message) for each in earlier)]

    @property
    def _stamp_second(self) -> int:
        return _second_of(self.message.stamp) if self.message else self.written_at


def advance(known: MessageState | None, change: MessageChange) -> MessageState:
    """Apply one change.

    The same changes give the same message and position, in any order and however often.
    """
    known = known or MessageState(
        chat_id=change.ref.chat_id,
        key=change.ref.key,
        version="",
        first_version=change.version,
        written_at=change.written_at,
        is_sample=change.is_sample or None,
    )
    inserted = change.version if change.is_insert else ""
    updates: dict[str, object] = {
        "first_version": min(known.first_version, change.version),
        "written_at": min(known.written_at, change.written_at),
        "version": max(known.version, change.version),
        "inserted_version": max(known.inserted_version, inserted),
    }
    message = change.message if change.version > known.version else known.message
    if message != known.message:
        updates["edited_at"] = None if change.is_insert else change.written_at
    if change.message and (revision := _unseen_revision(known, change.message)):
        seen = sorted({*known.seen_api_revisions, revision})
        updates["seen_api_revisions"] = tuple(seen[-_MOST_REMEMBERED:])
        if message and change.message != message:  # a later edit has overtaken its record
            late = Wording(message=change.message, revision=revision)
            updates["earlier"] = _kept([*known.earlier, late], message)
            updates["late_records"] = (known.late_records or 0) + 1
    return showing(known.model_copy(update=updates), message)


def voided(
    state: MessageState, chat_deleted: str | None, sender_erased: Erased | None
) -> MessageState:
    """Take the words out of a message written before its chat's deletion or sender's erasure."""
    with_chat = chat_deleted is not None and state.written_version < chat_deleted
    with_sender = sender_erased is not None and sender_erased.covers(state.written_second)
    return showing(state, None) if with_chat or with_sender else state


def showing(state: MessageState, message: Message | None) -> MessageState:
    """Give the state these words, and the position that their time calls for."""
    if message is None:
        gone = dict.fromkeys(("message", "position", "edited_at"))
        return state.model_copy(update=gone | {"earlier": ()})
    # The API has told the sender the position already, so the stream's clock must not move it.
    written_at = _second_of(message.stamp) if message.sent_by_api else state.written_at
    position = position_of(state.key, message.stamp, written_at)
    shown = {"message": message, "position": position, "home": state.home or position}
    return state.model_copy(update=shown | {"size": max(state.size, size_of_words(message))})


def revised(before: MessageState | None, due: MessageState) -> MessageState:
    """Give `due` its revision, which stays as long as no copy would differ."""
    is_highest = all(each.revision < due.revision for each in due.earlier)
    if before and is_highest and (before.message, before.position) == (due.message, due.position):
        return due.model_copy(update={"edited_at": before.edited_at})
    if due.message is None:
        return due.model_copy(update={"revision": due.revision + 1})
    earlier = list(due.earlier)
    if before and before.message and before.message != due.message and not before.is_delivered:
        replaced = {name: getattr(before, name) for name in Wording.model_fields}
        earlier.append(Wording(**replaced))
    # At least what the API told its caller, so that the reply never outranks a frame.
    lowest = max([due.revision, *(each.revision for each in earlier)]) + 1
    revision = max(lowest, due.message.api_revision or 0)
    return due.model_copy(update={"revision": revision, "earlier": _kept(earlier, due.message)})


def size_of_words(message: Message) -> int:
    return size_of(message.text) + size_of(message.attributes)


def _unseen_revision(state: MessageState, message: Message) -> int | None:
    seen, revision = state.seen_api_revisions, message.api_revision
    is_forgotten = len(seen) == _MOST_REMEMBERED and (revision or 0) < seen[0]
    return None if revision in seen or is_forgotten else revision


def _kept(earlier: Iterable[Wording], latest: Message) -> tuple[Wording, ...]:
    """Those that fit the item: the first wording, and then the newest."""
    ordered = sorted(earlier, key=lambda each: each.revision)
    kept, room = [], _ROOM_FOR_WORDS - size_of_words(latest)
    for each in [*ordered[:1], *reversed(ordered[1:])][:_MOST_EARLIER]:
        size, depth = size_of_words(each.message), depth_of(each.message.attributes)
        if size <= room and depth + 3 <= DEEPEST and each.message.sender == latest.sender:
            kept.append(each)
            room -= size
    return tuple(sorted(kept, key=lambda each: each.revision))


def _second_of(stamp: str) -> int:
    return int(datetime.fromisoformat(stamp).timestamp())
