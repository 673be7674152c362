"""Bring some users' copies and threads into line with their messages.

Each round reads the threads, then the copies, writes what differs, and writes the threads last.
Every write applies only if its item is as it was read. A thread that met a refusal goes again.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from afterwrite.chat.fan_out.delivery import threads
from afterwrite.chat.fan_out.delivery.copies import Copy, Progress
from afterwrite.chat.fan_out.jobs import DeliverToOne
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.inbox import frames, positions, rows
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.chat.items import sortable_second
from afterwrite.chat.tables import ChatTables
from afterwrite.chat.timeouts import AFTER_ANY_FUNCTION
from afterwrite.core import statements
from afterwrite.core.batching import in_parallel, until_done
from afterwrite.core.items import Item, by_place
from afterwrite.core.statements import Statement
from afterwrite.core.table import Table

_THREADS_IN_ONE_REQUEST = 12  # with a copy each


@dataclass(eq=False)
class ThreadWork:
    """The messages that are due in one user's thread, and what is known of that thread."""

    user: str
    chat_id: str
    page: int = 0  # of the recipients, where this user is
    copies: list[Copy] = field(default_factory=list)
    thread: Item = field(default_factory=dict)
    stored: dict[str, Item | None] = field(default_factory=dict)
    was_refused: bool = False

    @cached_property
    def key(self) -> Item:
        return rows.thread_key(self.user, self.chat_id)

    def as_job(self) -> DeliverToOne:
        keys = tuple(copy.state.key for copy in self.copies)
        return DeliverToOne(chat_id=self.chat_id, keys=keys, page=self.page, user=self.user)

    def live_copies(self) -> dict[str, Item | None]:
        """The copies as they now stand, by message key. None for one that does not show."""
        ours = (copy for copy in self.copies if not copy.is_overtaken(self.stored))
        items = {copy.state.key: self.stored[copy.place(self.stored)] for copy in ours}
        return {key: item if rows.is_live(item) else None for key, item in items.items()}


def write(reads: Reads, work: Sequence[ThreadWork]) -> None:
    """Write what differs, until every thread agrees with its copies."""
    until_done(partial(_round, reads), work)


def _round(reads: Reads, work: Sequence[ThreadWork]) -> list[ThreadWork]:
    """Read and write each thread and its copies once. Return those that met a refusal."""
    inbox = reads.tables.inbox
    is_unseen = all(copy.progress is Progress.UNSEEN for each in work for copy in each.copies)
    for each in work:
        for copy in each.copies:
            if copy.progress in (Progress.UNSEEN, Progress.NEW):  # so write it without a look
                copy.progress = Progress.UNKNOWN
                if not copy.is_withheld:
                    each.stored[str(copy.state.home)] = None
    try:
        read_threads(reads, work)
        if not (is_unseen and _write_at_once(inbox, work)):
            read_copies(inbox, work)
            _find_missed(reads.tables, work)
            _write_copies(inbox, work)
            _write_threads(inbox, [each for each in work if not each.was_refused])
        return [each for each in work if each.was_refused]
    finally:
        # Forget all that was read, even after a throttle. Otherwise the next round could pair
        # a fresh thread with old copies, and set its snippet back.
        reads.forget(inbox, (each.key for each in work))
        for each in work:
            each.stored, each.was_refused = {}, False


def read_threads(reads: Reads, work: Sequence[ThreadWork]) -> None:
    """Fill in each work's `thread`."""
    inbox = reads.tables.inbox
    reads.load({inbox: [each.key for each in work]})
    for each in work:
        each.thread = reads.item(inbox, each.key) or {}


def read_copies(inbox: Table, work: Iterable[ThreadWork]) -> None:
    """Fill in each work's `stored`: homes first, and then the places that they point to."""
    while lacking := [
        (each, rows.copy_key(each.user, each.chat_id, position))
        for each in work
        for copy in each.copies
        for position in copy.positions(each.stored)
        if position not in each.stored
    ]:
        found = by_place(inbox.get_many(key for _, key in lacking))
        for each, key in lacking:
            each.stored[key["SK"]] = found.get((key["PK"], key["SK"]))


def _write_copies(inbox: Table, work: Sequence[ThreadWork]) -> None:
    pending = [(each, copy) for each in work for copy in each.copies]
    for each, copy in pending:
        copy.resume_move(each.stored)
    while pending:
        now = time.time()
        steps = [(each, copy, copy.step(each.stored, each.thread, now)) for each, copy in pending]
        writes = [(each, copy, item) for each, copy, step in steps for item in step.writes]
        _record(writes, statements.execute(_replacing(inbox, *write) for write in writes))
        pending = [(each, c) for each, c, step in steps if not (step.is_last or each.was_refused)]
        read_copies(inbox, {each: None for each, _ in pending})


def _write_threads(inbox: Table, work: Sequence[ThreadWork]) -> None:
    def rewriting(each: ThreadWork) -> Statement:
        box = Inbox(inbox, each.user)
        values = threads.due(box, each.thread, live[each])
        return threads.rewriting(box, each.chat_id, each.thread, values, stamp)

    stamp = rows.change_stamp()  # it need differ only from each thread's own last stamp
    live = {each: each.live_copies() for each in work}
    # A withheld copy is no news, unless an earlier attempt stopped between a copy and its thread.
    work = [e for e in work if any(live[e].values()) or not all(c.is_withheld for c in e.copies)]
    searching = [each for each in work if threads.must_fall_back(each.thread, live[each])]
    searched = dict(zip(searching, in_parallel(rewriting, searching), strict=True))
    applied = statements.execute(searched.get(each) or rewriting(each) for each in work)
    for each, done in zip(work, applied, strict=True):
        each.was_refused = not done


def _write_at_once(inbox: Table, work: Sequence[ThreadWork]) -> bool:
    """One new message to a few people takes one request. False if this is anything more."""
    if len(work) > _THREADS_IN_ONE_REQUEST or any(len(each.copies) > 1 for each in work):
        return False
    now, writes, rewrites = time.time(), [], []
    for each in work:
        (copy,) = each.copies
        if copy.is_withheld:
            return False
        items = copy.step(each.stored, each.thread, now).writes
        if len(items) != 1 or not rows.is_live(items[0]):
            return False
        box = Inbox(inbox, each.user)
        values = threads.due(box, each.thread, {copy.state.key: items[0]})
        if values.get("key") != copy.state.key:
            return False
        writes.append((each, copy, items[0]))
        rewrites.append(threads.rewriting(box, each.chat_id, each.thread, values))
    applied = statements.execute([*(_replacing(inbox, *write) for write in writes), *rewrites])
    _record(writes, applied[: len(work)])
    for each, done in zip(work, applied[len(work) :], strict=True):
        each.was_refused |= not done
    return True


def _replacing(inbox: Table, work: ThreadWork, copy: Copy, item: Item) -> Statement:
    return rows.replacing(inbox, work.stored[item["SK"]], item, copy.state.size)


def _record(writes: Sequence[tuple[ThreadWork, Copy, Item]], applied: Sequence[bool]) -> None:
    now = time.time()
    for (each, copy, item), done in zip(writes, applied, strict=True):
        # Also when refused: it may have applied, and only the reply been lost.
        if rows.is_live(item) and not item.get("arrivedAt") and not each.stored[item["SK"]]:
            copy.first_written = item["SK"], now
        if done:
            each.stored[item["SK"]] = {n: value for n, value in item.items() if value is not None}
            copy.was_missed &= item["SK"] != copy.state.home
        each.was_refused |= not done


def _find_missed(tables: ChatTables, work: Sequence[ThreadWork]) -> None:
    """Mark the copies that must move, and queue a job that finishes a move if we stop halfway.

    Only this writer knows of the move. Another may mark the message as delivered meanwhile, and
    then no retry would come back to it.
    """
    for each in work:
        _note_missed(each)
    moving = [each for each in work if any(copy.was_missed for copy in each.copies)]
    tables.jobs.send((each.as_job() for each in moving), delay=AFTER_ANY_FUNCTION)


def _note_missed(work: ThreadWork) -> None:
    """The user may have read or cleared past a copy's place while it was being written."""
    written = [(copy, *copy.first_written) for copy in work.copies if copy.first_written]
    ours = {place for _, place, _ in written}
    for copy, place, by in written:
        if copy.had_arrived or copy.state.is_history or place != copy.place(work.stored):
            continue
        for name, when in (frames.MARKS["read"], frames.MARKS["cleared"]):
            marker = positions.marker(work.thread, name)
            was_later = positions.time_in(work.thread.get(when, "")) > sortable_second(by)
            copy.was_missed |= marker > place and marker not in ours and not was_later
