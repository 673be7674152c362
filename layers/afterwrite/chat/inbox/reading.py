"""One user's inbox: list threads and messages, count unread, and read, clear or mute a thread."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from boto3.dynamodb.conditions import Attr, ConditionBase, Key

from afterwrite.chat.inbox import frames, positions, rows
from afterwrite.chat.inbox.positions import START
from afterwrite.chat.items import sortable
from afterwrite.core import aws
from afterwrite.core.batching import Unfinished, chunked, in_parallel, with_backoff
from afterwrite.core.items import Item
from afterwrite.core.table import Action, Table, as_read

PAGE = 10
MANY_UNREAD = 100
_PAGE_GROWTH = 8


@dataclass(frozen=True)
class Listing:
    items: list[Item]
    next: str | None  # pass it as `before` for the next page


@dataclass(frozen=True)
class Inbox:
    table: Table
    user: str
    # Makes a read, clear or mute as part of a larger transaction. False if a condition failed.
    commit: Callable[[Action], bool] | None = None

    def threads(self, limit: int = PAGE, before: str | None = None) -> Listing:
        """List threads, newest first. It takes a request, and one for each that has unread."""
        partition = rows.inbox_partition(self.user)
        after = None
        if before:
            sort_key, _, recency = before.rpartition("\n")
            after = {"PK": partition, "SK": sort_key, "recency": recency}
        newest = self.table.items(
            Key("PK").eq(partition),
            index=rows.RECENT_INDEX,
            descending=True,
            after=after,
            page_size=limit + 1,
        )
        threads = list(islice(newest, limit + 1))
        last = threads[limit - 1] if len(threads) > limit else None
        cursor = f"{last['SK']}\n{last['recency']}" if last else None
        return Listing(in_parallel(self.listed, threads[:limit]), cursor)

    def messages(self, chat_id: str, limit: int = PAGE, before: str | None = None) -> Listing:
        """List a thread's messages, newest first."""
        cleared = positions.cleared_through(self.thread(chat_id))
        newest = self.copies(chat_id, above=cleared, below=before, expected=limit + 1)
        copies = list(islice(newest, limit + 1))
        cursor = copies[limit - 1]["SK"] if len(copies) > limit else None
        return Listing([frames.message_of(copy) for copy in copies[:limit]], cursor)

    def unread(self, among: Callable[[Sequence[str]], Iterable[str]] = list) -> int:
        """Count the unread of unmuted threads. MANY_UNREAD means that many or more.

        `among` is given chats with something unread, and returns those that count.
        """
        match = Key("PK").eq(rows.inbox_partition(self.user))
        waiting = (
            thread
            for thread in self.table.items(match, index=rows.RECENT_INDEX, descending=True)
            if positions.seen_through(thread) < thread["recency"]
            and not frames.mute_of(thread)["muted"]
        )
        total = 0
        for threads in chunked(waiting, 4 * aws.IN_FLIGHT):
            counted = set(among([thread["chatId"] for thread in threads]))
            total += sum(in_parallel(self._unread, [t for t in threads if t["chatId"] in counted]))
            if total >= MANY_UNREAD:
                return MANY_UNREAD
        return total

    def mark_read(self, chat_id: str, through: str | None = None) -> bool:
        """Mark as read through that position, or the latest. False if it never held a message."""
        through = through or self._newest(chat_id, self.thread(chat_id))
        if through == START:
            return False
        marker = Attr("readThrough")
        read = self._marking(chat_id, "read", through)
        self._update(chat_id, read, marker.not_exists() | marker.lt(through))
        return True

    def clear(self, chat_id: str, through: str | None = None) -> bool:
        """Hide the thread through that position, or all of it. False if it never held anything."""

        def attempt() -> bool:
            thread = self.thread(chat_id)
            end = through or self._newest(chat_id, thread)
            if end <= positions.cleared_through(thread):
                return end != START
            values = self._marking(chat_id, "cleared", end)
            if end >= thread.get("recency", START):
                values |= rows.empty_thread(end)
            else:  # the thread goes on showing its newest message
                values |= {"latest": thread["latest"].removesuffix(rows.CLEARED) + rows.CLEARED}
            if not self._update(chat_id, values, as_read(thread, "latest", "clearedThrough")):
                raise Unfinished("the thread kept changing")
            return True

        return with_backoff(attempt)

    def mute(self, chat_id: str, until: datetime | None = None) -> None:
        """Leave the thread out of the badge and of MessageDelivered. It still fills."""
        end = sortable(until) if until else frames.FOREVER
        self._update(chat_id, self._marking(chat_id, "muted", end))

    def unmute(self, chat_id: str) -> None:
        self._update(chat_id, self._marking(chat_id, "muted", None), Attr("mutedUntil").exists())

    def thread(self, chat_id: str) -> Item:
        """Read a thread's item. It is empty if there is none."""
        return self.table.get(self._key(chat_id)) or {}

    def copies(
        self, chat_id: str, *, above: str = START, below: str | None = None, expected: int = 1
    ) -> Iterator[Item]:
        """The live copies between two positions, newest first.

        It reads `expected` items at first, and larger pages only where it meets tombstones.
        """
        if below and below <= above:
            return
        partition = rows.thread_partition(self.user, chat_id)
        match = Key("PK").eq(partition) & Key("SK").gt(above)
        live = Attr("deleted").not_exists()
        after = {"PK": partition, "SK": below} if below else None
        while True:
            page = next(
                self.table.pages(
                    match, where=live, descending=True, after=after, page_size=expected
                )
            )
            yield from page.items
            if page.next is None:
                return
            after, expected = page.next, min(expected * _PAGE_GROWTH, 10_000)

    def _newest(self, chat_id: str, thread: Item) -> str:
        """Copies land just before their thread, so it may not show the newest yet."""
        known = max(thread.get("recency", START), positions.cleared_through(thread))
        return next((str(copy["SK"]) for copy in self.copies(chat_id, above=known)), known)

    def _marking(self, chat_id: str, kind: frames.Kind, value: str | None) -> Item:
        name, when = frames.MARKS[kind]
        stamps = dict.fromkeys((when, "revisedAt"), rows.change_stamp())
        return {"user": self.user, "chatId": chat_id, name: value} | stamps

    def _update(self, chat_id: str, values: Item, when: ConditionBase | None = None) -> bool:
        key, commit = self._key(chat_id), self.commit
        if commit:
            return with_backoff(lambda: commit(self.table.updating(key, values, when)))
        return self.table.update(key, values, when)

    def _key(self, chat_id: str) -> Item:
        return rows.thread_key(self.user, chat_id)

    def listed(self, thread: Item) -> Item:
        """A thread that has a message, as the inbox shows it."""
        shown = {name: thread.get(name) for name in ("chatId", "snippet", "sender", "key")}
        state = {
            "unread": self._unread(thread),
            "sentAt": frames.sent_at(thread, thread["recency"]),
        }
        return shown | state | frames.mute_of(thread) | frames.markers_of(thread)

    def _unread(self, thread: Item) -> int:
        seen = positions.seen_through(thread)
        if seen >= thread["recency"]:
            return 0
        partition = rows.thread_partition(self.user, thread["chatId"])
        match = Key("PK").eq(partition) & Key("unread").gt(seen)
        copies = self.table.items(match, index=rows.UNREAD_INDEX, page_size=MANY_UNREAD)
        return sum(1 for _ in islice(copies, MANY_UNREAD))
