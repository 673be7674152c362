"""List the frames for all that has changed for one user since a cursor.

There is no log to write to. A timely new copy is found by its position, in the threads that the
Recent index shows as active. Every other change is in the sparse Changes index.

A write lands some time after its stamp, so each round looks back before the last one began.
The cursor remembers what it saw in that overlap, and so it is not sent twice.
"""

import base64
import hashlib
import json
import time
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, NamedTuple

from boto3.dynamodb.conditions import Attr, Key
from pydantic import Field

from afterwrite.chat import formats
from afterwrite.chat.inbox import frames, notices, positions, rows
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.chat.items import sortable_second
from afterwrite.chat.timeouts import AFTER_ANY_FUNCTION
from afterwrite.core.batching import chunked
from afterwrite.core.items import Item, Model, by_place, digest, key_in, place_of, size_of

OVERLAP_SECONDS = AFTER_ANY_FUNCTION

_MOST_REMEMBERED = 250  # keeps a cursor within a URL; further changes are merely sent again
_MARK_LENGTH = 7
_MOST_BYTES = 1_000_000
_MOST_STEPS = 1000
_READ_TOGETHER = 25
_LONGEST_SORT_KEY_BYTES = 1024

_Seconds = Annotated[float, Field(gt=0, lt=10**11)]


class BadCursor(ValueError):
    """It is no cursor that sync gave to this user."""


class CursorTooOld(Exception):
    """Deletes since then may have been forgotten. The device must read afresh."""


class Synced(NamedTuple):
    items: list[Item]  # frames
    next: str
    more: bool


class _Place(Model):
    """How far a round has come: in the Changes index, or with `thread`, among new copies."""

    thread: str | None = None
    after: str = positions.START


class _Cursor(Model):
    owner: str  # a hash of the username
    since: _Seconds
    seen: str = ""  # marks of the changes that were sent, and lie in the overlap
    # While a round takes several pages:
    until: _Seconds | None = None
    seeing: str = ""
    place: _Place = _Place()


class _Found(NamedTuple):
    stamp: str
    frame: Item


def sync(inbox: Inbox, cursor: str | None, limit: int = 100) -> Synced:
    """Give up to about `limit` frames, and the next cursor. With no cursor, give only that."""
    now = time.time()
    owner = digest("cursor", inbox.user)
    start = _decoded(cursor, owner) if cursor else _Cursor(owner=owner, since=now)
    if start.since < now - rows.CURSOR_SECONDS:
        raise CursorTooOld
    until = start.until or max(now, start.since)
    end, overlap = sortable_second(until), sortable_second(until - OVERLAP_SECONDS)
    floor = sortable_second(start.since - OVERLAP_SECONDS)
    seen, seeing = _marks_in(start.seen), _marks_in(start.seeing)
    items, size = [], 0
    revised = _revised(inbox, start, floor, only_listed=not cursor)
    steps = chain(revised, _timely(inbox, start, floor))
    for count, (place, changes) in enumerate(steps, 1):
        for stamp, frame in changes:
            if not floor < positions.time_in(stamp) <= end:
                continue
            mark = _mark(stamp)
            if stamp > overlap and len(seeing) < _MOST_REMEMBERED:
                seeing.add(mark)
            if cursor and mark not in seen:
                items.append(frame)
                size += size_of(frame)
        if not cursor and len(seeing) == _MOST_REMEMBERED:
            break
        if cursor and (len(items) >= limit or size >= _MOST_BYTES or count >= _MOST_STEPS):
            onward = {"until": until, "seeing": "".join(sorted(seeing)), "place": place}
            return Synced(items, _encoded(start.model_copy(update=onward)), more=True)
    done = _Cursor(owner=owner, since=until, seen="".join(sorted(seeing)))
    return Synced(items, _encoded(done), start.until is not None and _has_changed(inbox, done))


def _has_changed(inbox: Inbox, cursor: _Cursor) -> bool:
    """A round of several pages leaves out what has landed since its first.

    If the cursor could not remember all that was sent, the overlap has to wait for the next sync.
    """
    sent = _marks_in(cursor.seen)
    overlap = OVERLAP_SECONDS if len(sent) < _MOST_REMEMBERED else 0
    floor = f"{sortable_second(cursor.since - overlap)}~"
    steps = chain(_revised(inbox, cursor, floor), _timely(inbox, cursor, floor))
    stamps = (stamp for _, changes in steps for stamp, _ in changes)
    return any(stamp > floor and _mark(stamp) not in sent for stamp in stamps)


def _revised(
    inbox: Inbox, cursor: _Cursor, floor: str, *, only_listed: bool = False
) -> Iterator[tuple[_Place, list[_Found]]]:
    """Edits, deletes, late arrivals, reads, clears, mutes and notices.

    `only_listed` leaves out what a fresh read could miss: threads that are not in the inbox, and
    notices, some of whose lists come from an index that lags.
    """
    if cursor.place.thread is not None:
        return
    match = Key("user").eq(inbox.user) & Key("revisedAt").gt(max(floor, cursor.place.after))
    indexed = inbox.table.items(match, index=rows.CHANGES_INDEX, page_size=4 * _READ_TOGETHER)
    for keys in chunked(indexed, _READ_TOGETHER):
        items = by_place(inbox.table.get_many(map(key_in, keys)))
        chats = sorted({item["chatId"] for item in items.values() if "chatId" in item})
        threads = inbox.table.get_many(rows.thread_key(inbox.user, chat) for chat in chats)
        cleared = {thread["chatId"]: positions.cleared_through(thread) for thread in threads}
        listed = {thread["chatId"] for thread in threads if "recency" in thread}
        for key in keys:
            item = items.get(place_of(key))
            if item is None or (only_listed and item.get("chatId") not in listed):
                found = []
            elif notices.is_notice(item):
                found = [_Found(item["revisedAt"], item["frame"])]
            elif not item["PK"].startswith("thread#"):
                found = _marks_on(item)
            else:
                is_shown = item["SK"] > cleared.get(item["chatId"], positions.START)
                found = _change_to(item, cursor.since) if is_shown or "deleted" in item else []
            yield _Place(after=key["revisedAt"]), found


def _timely(inbox: Inbox, cursor: _Cursor, floor: str) -> Iterator[tuple[_Place, list[_Found]]]:
    """New copies that nothing has changed since. Threads go by name, which never moves."""
    lowest = sortable_second(cursor.since - OVERLAP_SECONDS - rows.TIMELY_SECONDS)
    active = Key("PK").eq(rows.inbox_partition(inbox.user)) & Key("recency").gt(lowest)
    threads = {t["SK"]: t for t in inbox.table.items(active, index=rows.RECENT_INDEX)}
    is_new = Attr("changedAt").gt(floor) & Attr("revisedAt").not_exists()
    for name in sorted(name for name in threads if name >= (cursor.place.thread or "")):
        after = max(lowest, positions.cleared_through(threads[name]))
        if name == cursor.place.thread:
            after = max(after, cursor.place.after)
        partition = rows.thread_partition(inbox.user, threads[name]["chatId"])
        match = Key("PK").eq(partition) & Key("SK").gt(after)
        for copy in inbox.table.items(match, where=is_new, page_size=_MOST_REMEMBERED):
            yield _Place(thread=name, after=copy["SK"]), _change_to(copy, cursor.since)


def _change_to(copy: Item, since: float) -> list[_Found]:
    was_there = "arrivedAt" in copy and copy["arrivedAt"] <= sortable_second(since)
    kind: frames.Kind = "deleted" if "deleted" in copy else "edited" if was_there else "new"
    frame = frames.frame(kind, copy)
    return [_Found(copy["changedAt"], frame)] if frame else []


def _marks_on(thread: Item) -> list[_Found]:
    return [
        _Found(thread[when], frame)
        for kind, (_, when) in frames.MARKS.items()
        if when in thread and (frame := frames.frame(kind, thread))
    ]


def _mark(stamp: str) -> str:
    return base64.b64encode(hashlib.sha256(stamp.encode()).digest()).decode()[:_MARK_LENGTH]


def _marks_in(text: str) -> set[str]:
    return set(map("".join, chunked(text, _MARK_LENGTH)))


def _encoded(cursor: _Cursor) -> str:
    text = cursor.model_dump_json(exclude_defaults=True)
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def _decoded(text: str, owner: str) -> _Cursor:
    try:
        fields = dict(json.loads(base64.urlsafe_b64decode(text + "==")))
        cursor = _Cursor.model_validate(formats.sync_cursor(fields, owner))
    except (ValueError, TypeError, RecursionError):
        raise BadCursor from None
    if cursor.owner != owner or len(cursor.place.after.encode()) > _LONGEST_SORT_KEY_BYTES:
        raise BadCursor
    return cursor
