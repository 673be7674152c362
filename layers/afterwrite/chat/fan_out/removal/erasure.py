"""Erase a user from chat: their messages, everyone's copies of those, and their own inbox.

The marker comes first. It voids what they wrote before it, so no replay or repair brings any back.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, ConditionBase, Key

from afterwrite.chat.fan_out import jobs, keys
from afterwrite.chat.fan_out.effort import Budget
from afterwrite.chat.fan_out.jobs import Erase, bookmark_for
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.fan_out.messages.changes import MemberChange
from afterwrite.chat.fan_out.messages.rules import Erased
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.inbox import notices, rows
from afterwrite.chat.items import MEMBER, MESSAGE, Message, Ref, sortable_second, source_key
from afterwrite.chat.tables import ChatTables
from afterwrite.chat.timeouts import AFTER_ANY_FUNCTION
from afterwrite.core import statements
from afterwrite.core.audit import Drift
from afterwrite.core.batching import Unfinished
from afterwrite.core.changes import Change, seconds_in
from afterwrite.core.items import Item, compose_key, key_in, size_of
from afterwrite.core.statements import Guard
from afterwrite.core.table import Table

_ITEMS_A_PAGE = 500


def erase_user(
    tables: ChatTables, user: str, at: int, chats: Iterable[str] = (), *, since: int = 0
) -> None:
    """Void what they wrote from the second `since` to `at`, and queue the rest. Safe to repeat.

    It covers `chats`, and each chat that they have left or have a thread in. Their member items
    are the caller's to delete, before the last call.
    """
    earlier = Attr("erasedAt").not_exists() | Attr("erasedAt").lt(at)
    marker, key = {"erasedAt": at, "name": None}, keys.person(keys.alias_of(user))
    # Of two erasures of one name the wider holds, however their writes interleave: only the
    # first can set a start, and one with no start removes it last.
    if since:
        first = marker | {"erasedSince": since}
        tables.deliveries.update(key, first, Attr("erasedAt").not_exists())
    tables.deliveries.update(key, marker, earlier)
    if not since:
        tables.deliveries.update(key, {"erasedSince": None})
    erase_in(tables, [(user, chat_id) for chat_id in chats] or [(user, "")])


def erase_in(tables: ChatTables, users_and_chats: Sequence[tuple[str, str]]) -> None:
    """Queue the erasure of users who have a marker, each from one chat."""
    request = secrets.token_hex(8)
    tables.jobs.send(
        Erase(user=user, chat_id=chat_id, request=request) for user, chat_id in users_and_chats
    )


def follow_late_leaves(tables: ChatTables, changes: Iterable[MemberChange]) -> None:
    """Queue an erased user's erasure from each chat that they are only now seen to have left.

    An erasure could not know of a chat if the leave had yet to be noted. Call this before.
    """
    leaves = {c: keys.former_chat(keys.alias_of(c.user), c.chat_id) for c in changes if c.left}
    reads = Reads(tables)
    markers = [keys.person(keys.alias_of(leave.user)) for leave in leaves]
    reads.load({tables.deliveries: [*markers, *leaves.values()]})
    erased = states.erased_among(reads, {leave.user for leave in leaves})
    missed = {
        (leave.user, leave.chat_id)
        for leave, key in leaves.items()
        if leave.user in erased
        and erased[leave.user].covers(seconds_in(leave.version))
        and not reads.item(tables.deliveries, key)
    }
    erase_in(tables, sorted(missed))


def is_erased(tables: ChatTables, change: Change) -> bool:
    """Whether the record holds words that an erasure covers, and so must not be stored."""
    old, new = ((image or {}).get("sender") for image in (change.old, change.new))
    erased = states.erased_among(Reads(tables), {s for s in (old, new) if isinstance(s, str)})
    is_covered = isinstance(new, str) and new in erased and erased[new].covers(change.written_at)
    return is_covered or (isinstance(old, str) and old in erased)


def check(tables: ChatTables, traces: Sequence[tuple[str, str, str]], repair: bool) -> list[Drift]:
    """Name each chat in which an erasure has not finished, and with `repair` finish it.

    For `verify`. A trace is a user, a chat, and the time of something of theirs in it.
    """
    erased = states.erased_among(Reads(tables), {user for user, _, _ in traces})
    left = {
        (user, chat_id)
        for user, chat_id, when in traces
        if (its := erased.get(user))
        and (not its.since or sortable_second(its.since) <= when)
        and when < sortable_second(its.at + 1)
    }
    for user, chat_id in sorted(left) if repair else ():
        job = Erase(user=user, chat_id=chat_id, request=secrets.token_hex(8))
        erase(tables, job, Budget(is_limited=False))
    problem = "the erasure of a user has not finished here"
    return [Drift({"PartitionKey": chat_id}, problem) for _, chat_id in sorted(left)]


def erase(tables: ChatTables, job: Erase, budget: Budget) -> None:
    """Go through the job's searches a page at a time, from its bookmark."""
    user = job.user
    if (erased := states.erased_among(Reads(tables), [user]).get(user)) is None:
        return
    searches = list(_Erasure(tables, job, user, erased).searches())
    bookmark = bookmark_for(tables, job.model_dump_json())
    reached = bookmark.read()
    if (first := int(reached.get("search", 0))) == len(searches):
        return
    after = reached.get("after")
    for number, search in enumerate(searches[first:], first):
        start = search.key_at(after) if after else None
        for page in search.table.pages(
            search.match, where=search.where, after=start, page_size=_ITEMS_A_PAGE
        ):
            budget.take(sum(1 + size_of(item) // 1024 for item in page.items))
            search.handle(page.items)
            if page.next:
                bookmark.save(search=number, after=page.next[search.names[1]])
            elif page.items and number + 1 < len(searches):
                bookmark.save(search=number + 1)
        after = None
    if not job.is_second_sweep:
        again = job.model_copy(update={"is_second_sweep": True})
        tables.jobs.send([again], delay=AFTER_ANY_FUNCTION)
    bookmark.save(search=len(searches))


@dataclass(frozen=True)
class _Search:
    """The items of one partition whose sort keys start with `prefix`, and what to do with them."""

    table: Table
    partition: str
    prefix: str
    where: ConditionBase | None
    handle: Callable[[Sequence[Item]], None]
    names: tuple[str, str] = ("PK", "SK")

    @property
    def match(self) -> ConditionBase:
        partition = Key(self.names[0]).eq(self.partition)
        return partition & Key(self.names[1]).begins_with(self.prefix) if self.prefix else partition

    def key_at(self, sort_key: str) -> Item:
        """A bookmark holds the sort key alone, as the partition may name the user."""
        return dict(zip(self.names, (self.partition, sort_key), strict=True))


@dataclass(frozen=True)
class _Erasure:
    tables: ChatTables
    job: Erase
    user: str
    erased: Erased

    def searches(self) -> Iterator[_Search]:
        """In this order: a user who is in no page of recipients gets no further copy."""
        tables, chat_id, user = self.tables, self.job.chat_id, self.user
        threads = rows.inbox_partition(user)
        if not chat_id:
            person = keys.person(keys.alias_of(user))["PK"]
            yield _Search(tables.inbox, threads, "", None, self._queue_chats)
            yield _Search(tables.deliveries, person, keys.FORMER_CHATS, None, self._queue_chats)
            yield _Search(tables.inbox, notices.partition_of(user), "", None, self._forget)
            return
        theirs, chat = Attr("sender").eq(user), compose_key(chat_id)
        # A job may have voided a message of theirs for its own page of recipients alone.
        unsure = theirs | Attr("sender").not_exists()
        listed = Attr("recipients").contains(user) | Attr("next").eq(MEMBER + user)
        source = ("PartitionKey", "SortKey")
        yield _Search(tables.deliveries, chat, keys.STATES, unsure, self._withdraw)
        yield _Search(tables.chats, chat_id, MESSAGE, theirs, self._delete_messages, source)
        yield _Search(tables.deliveries, chat, keys.PAGES, listed, self._strike_off)
        yield _Search(tables.inbox, rows.thread_partition(user, chat_id), "", None, self._delete)
        for partition in (threads, rows.marks_partition(user)):
            yield _Search(tables.inbox, partition, chat, Attr("chatId").eq(chat_id), self._delete)

    def _queue_chats(self, items: Sequence[Item]) -> None:
        # Each has its own second sweep.
        self.tables.jobs.send(
            Erase(user=self.user, chat_id=item["chatId"], request=self.job.request)
            for item in items
            if "chatId" in item
        )

    def _forget(self, items: Sequence[Item]) -> None:
        self.tables.inbox.delete_many(map(key_in, items))

    def _withdraw(self, items: Sequence[Item]) -> None:
        known = map(states.from_item, items)
        self.tables.jobs.send(jobs.splitting(s for s in known if s.message or not s.is_delivered))

    def _delete_messages(self, items: Sequence[Item]) -> None:
        known = states.stored(Reads(self.tables), map(Ref.of, items))
        since = self.erased.since

        def is_covered(item: Item) -> bool:
            """One that the stream has not brought goes by its stamp, if that can be read."""
            if state := known.get(Ref.of(item)):
                return self.erased.covers(state.written_second)
            with suppress(ValueError):
                return not since or Message.read(item).stamp >= sortable_second(since)
            return True

        self.tables.chats.delete_many(Ref.of(item).source_key for item in filter(is_covered, items))

    def _strike_off(self, pages: Sequence[Item]) -> None:
        refs = [Ref(page["chatId"], page["key"]) for page in pages]
        spared = self._written_later(refs) if refs and self._is_member() else set()
        applied = statements.execute(
            statements.update(
                self.tables.deliveries,
                key_in(page),
                self._without_them(page),
                Guard("recipients", "=", page["recipients"]),
                size_of(page),
            )
            for ref, page in zip(refs, pages, strict=True)
            if ref not in spared
        )
        if not all(applied):
            raise Unfinished("a page of recipients changed while a user was struck off it")

    def _without_them(self, page: Item) -> Item:
        """If the page ended at their name, it now ends at the last of the others."""
        others = [user for user in page["recipients"] if user != self.user]
        if page.get("next") == MEMBER + self.user:
            return {"recipients": others, "next": MEMBER + max(others, default="")}
        return {"recipients": others}

    def _delete(self, items: Sequence[Item]) -> None:
        """Someone who has been added again under that name keeps what has come since."""
        if items and self._is_member():
            since = sortable_second(self.erased.at + 1)
            items = [item for item in items if _position_in(item) < since]
        self.tables.inbox.delete_many(map(key_in, items))

    def _written_later(self, refs: Sequence[Ref]) -> set[Ref]:
        known = states.stored(Reads(self.tables), refs).values()
        return {state.ref for state in known if state.written_second > self.erased.at}

    def _is_member(self) -> bool:
        return bool(self.tables.chats.get_many([source_key(self.job.chat_id, MEMBER + self.user)]))


def _position_in(item: Item) -> str:
    return str(item["SK"] if item["PK"].startswith("thread#") else item.get("recency", ""))
