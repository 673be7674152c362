"""Remove the words of a thread's copies once its user has cleared it, however they did so."""

from collections.abc import Sequence
from dataclasses import dataclass

from boto3.dynamodb.conditions import Key

from afterwrite.chat.fan_out.effort import Budget
from afterwrite.chat.fan_out.jobs import Empty, bookmark_for
from afterwrite.chat.inbox import positions, rows
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.batching import Unfinished, in_parallel, with_backoff
from afterwrite.core.changes import Change
from afterwrite.core.items import size_of
from afterwrite.core.table import Table

_COPIES_AT_ONCE = 100


@dataclass(frozen=True)
class Cleared:
    user: str
    chat_id: str
    above: str
    through: str
    last_key: str | None = None  # of the message that the thread showed at `through`


def read_clear(change: Change) -> Cleared | None:
    """Read a record of the Inbox stream. None unless it clears a thread."""
    old, new = change.old or {}, change.new or {}
    above, through = positions.cleared_through(old), positions.cleared_through(new)
    if above >= through or "user" not in new or "chatId" not in new:
        return None
    last_key = old.get("key") if old.get("recency") == through else None
    return Cleared(new["user"], new["chatId"], above, through, last_key)


def empty_cleared(tables: ChatTables, clears: Sequence[Cleared]) -> None:
    """Empty the newest copies of each thread now, and queue the rest of a long one."""
    left = in_parallel(lambda clear: _empty_some(tables.inbox, clear), clears)
    tables.jobs.send(
        Empty(user=clear.user, chat_id=clear.chat_id, above=clear.above, through=through)
        for clear, (_, through) in zip(clears, left, strict=True)
        if through
    )


def empty_rest(tables: ChatTables, job: Empty, budget: Budget) -> None:
    """Empty the rest of a long thread, newest first."""
    bookmark = bookmark_for(tables, job.model_dump_json())
    through = bookmark.read().get("through", job.through)
    while through:
        clear = Cleared(job.user, job.chat_id, job.above, through)
        units, through = _empty_some(tables.inbox, clear)
        bookmark.save(through=through)
        if through:
            budget.take(units)


def _empty_some(inbox: Table, clear: Cleared) -> tuple[int, str | None]:
    """The write units that it took, and the position to go on from if there are more."""
    partition = rows.thread_partition(clear.user, clear.chat_id)
    match = Key("PK").eq(partition) & Key("SK").between(clear.above, clear.through)

    def attempt() -> tuple[int, str | None]:
        page = next(inbox.pages(match, descending=True, page_size=_COPIES_AT_ONCE))
        live = [item for item in page.items if rows.is_live(item)]
        writes = [rows.replacing(inbox, copy, rows.emptied(copy), size_of(copy)) for copy in live]
        is_lacking = clear.through not in (item["SK"] for item in page.items)
        if clear.last_key and is_lacking and _has_thread(inbox, clear):
            # A thread can show a message a moment before its copy lands.
            names = {"user": clear.user, "chatId": clear.chat_id, "key": clear.last_key}
            key = rows.copy_key(clear.user, clear.chat_id, clear.through)
            writes.append(rows.replacing(inbox, None, rows.emptied(key | names | {"revision": 1})))
        if not all(statements.execute(writes)):
            raise Unfinished("a copy changed while it was being emptied")
        return sum(1 + size_of(copy) // 1024 for copy in live), (page.next or {}).get("SK")

    return with_backoff(attempt)


def _has_thread(inbox: Table, clear: Cleared) -> bool:
    """False once its user has been erased."""
    key = rows.thread_key(clear.user, clear.chat_id)
    return any(inbox.items(Key("PK").eq(key["PK"]) & Key("SK").eq(key["SK"])))
