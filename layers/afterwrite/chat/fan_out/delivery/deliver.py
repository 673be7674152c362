"""Deliver messages to a page of their recipients. The stream, jobs and repairs all use this."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from afterwrite.chat.fan_out import effort, keys
from afterwrite.chat.fan_out.audience import edits, pages
from afterwrite.chat.fan_out.audience.pages import Page
from afterwrite.chat.fan_out.delivery import announcing, writer
from afterwrite.chat.fan_out.delivery.copies import Copy, Progress
from afterwrite.chat.fan_out.delivery.writer import ThreadWork
from afterwrite.chat.fan_out.effort import Budget
from afterwrite.chat.fan_out.jobs import bookmark_for
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.fan_out.removal import erasure
from afterwrite.chat.items import CLOCK_SKEW_SECONDS, Ref
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.batching import packed
from afterwrite.core.isolation import attempt_together
from afterwrite.core.versions import Row, keep_latest


@dataclass(frozen=True)
class Delivery:
    """One message, one page of its recipients, and how far earlier attempts may have come."""

    state: MessageState
    page: Page
    progress: Progress = Progress.UNKNOWN

    @property
    def delivered(self) -> int:
        """The latest round that has reached the whole page."""
        return max(self.state.delivered, self.page.delivered)

    def to(self, users: Collection[str]) -> "Delivery":
        """Narrow it to some users. Their blocks and erasures get a second look."""
        some = [user for user in self.page.recipients if user in users]
        page = self.page.model_copy(update={"recipients": some, "chosen_at": None})
        return replace(self, page=page)


def deliver(reads: Reads, deliveries: Sequence[Delivery], budget: Budget) -> list[Ref]:
    """Write the copies, publish MessageDelivered, and mark the pages as delivered.

    It is safe to repeat, and to race. Work of more than one slice goes on from a bookmark. A
    thread that cannot be written stops no other: it gets a job of its own.
    Returns the messages that changed meanwhile.
    """
    tables = reads.tables
    for work in _slices(tables, deliveries, budget):
        for each, _ in _write(reads, work, deliveries):
            tables.jobs.send([each.as_job()])
    announcing.announce(reads, [(d.state, d.page) for d in deliveries if not d.delivered])
    marked = statements.execute(
        states.marking_delivered(tables.deliveries, each.state)
        if each.page.is_whole_audience
        else pages.marking_delivered(tables.deliveries, each.page, each.state)
        for each in deliveries
    )
    return [each.state.ref for each, done in zip(deliveries, marked, strict=True) if not done]


def deliver_to_all_pages(
    tables: ChatTables, messages: Sequence[MessageState], start: int = 0
) -> None:
    """Deliver here and now, not through the queue, so that a repair is whole when it ends."""
    for found in pages.walk(tables, messages, start=start):
        current = [Delivery(state, found[state.ref]) for state in states.refresh(tables, found)]
        deliver(Reads(tables), current, Budget(is_limited=False))


def mend(tables: ChatTables, deliveries: Sequence[Delivery]) -> None:
    """Write the copies of some users alone, and mark nothing. Raises if a thread fails."""
    for _, error in _write(Reads(tables), work_for(deliveries), deliveries):
        raise error


def work_for(deliveries: Iterable[Delivery]) -> list[ThreadWork]:
    """Group the copies that are due by the thread that they go into."""
    work: dict[tuple[str, str], ThreadWork] = {}
    for each in deliveries:
        state = each.state
        progress = Progress.ARRIVED if each.delivered else each.progress
        for user in each.page.recipients if state.home else ():
            if (user, state.chat_id) not in work:
                work[user, state.chat_id] = ThreadWork(user, state.chat_id, each.page.number)
            work[user, state.chat_id].copies.append(Copy(state, user, progress))
    return list(work.values())


def hold_back(reads: Reads, copies: Iterable[Copy]) -> list[Row]:
    """Set each copy back to the wording that its user may have, or mark it as withheld.

    Returns the rows that record this, so that no repair brings what was kept back.
    """
    live = [copy for copy in copies if copy.state.message]
    withheld = []
    allowed = edits.allowed(reads, [(copy.user, copy.state) for copy in live])
    for copy, state in zip(live, allowed, strict=True):
        if state is None or state.revision < copy.state.revision:
            withheld.append(Row(keys.withheld(copy.state.ref, copy.user), {}, copy.state.revision))
            copy.latest = copy.state
            copy.state, copy.is_withheld = state or copy.state, state is None
    return withheld


def _slices(
    tables: ChatTables, deliveries: Sequence[Delivery], budget: Budget
) -> Iterator[list[ThreadWork]]:
    """Yield what is left to do, a slice at a time, and note each when the next is asked for."""
    work = work_for(deliveries)
    weight = {
        chat_id: effort.for_each_recipient(
            d.state for d in deliveries if d.state.chat_id == chat_id
        )
        for chat_id in {each.state.chat_id for each in deliveries}
    }
    if (total := sum(weight[each.chat_id] for each in work)) <= effort.SLICE:
        budget.take(total)
        yield work
        return
    names = sorted(f"{d.state.ref} {d.state.round} {d.page.number}" for d in deliveries)
    bookmark = bookmark_for(tables, *names)
    after = bookmark.read().get("after", "")
    # In the order of their aliases, so that the bookmark names nobody.
    order = {each: keys.alias_of(each.user) + each.chat_id for each in work}
    left = sorted((each for each in work if order[each] > after), key=order.__getitem__)
    for some in packed(left, len(left), lambda each: weight[each.chat_id], effort.SLICE):
        budget.take(sum(weight[each.chat_id] for each in some))
        yield some
        if some[-1] is not left[-1]:
            bookmark.save(after=order[some[-1]])


def _write(
    reads: Reads, work: Sequence[ThreadWork], deliveries: Sequence[Delivery]
) -> Iterator[tuple[ThreadWork, Exception]]:
    """Write the copies and threads, minding blocks, leaves and erasures. Yields what failed."""
    fresh = {each.state.ref for each in deliveries if each.page.is_fresh}
    writer.read_threads(reads, work)
    work = _without_erased(reads, work, fresh)
    checked = {d.state.ref for d in deliveries if d.state.edited is None} & fresh
    doubtful = [copy for each in work for copy in each.copies if copy.state.ref not in checked]
    keep_latest(reads.tables.deliveries, hold_back(reads, doubtful), attribute="revision")
    return attempt_together(lambda some: writer.write(reads, some), work)


def _without_erased(reads: Reads, work: Sequence[ThreadWork], fresh: set[Ref]) -> list[ThreadWork]:
    """An erasure finds a user's chats by their threads, so it misses one with no thread yet."""
    doubtful = [e for e in work if not e.thread and any(c.state.ref not in fresh for c in e.copies)]
    erased = states.erased_among(reads, {each.user for each in doubtful})
    missed = [
        each
        for each in doubtful
        if each.user in erased
        and any(
            c.state.written_at <= erased[each.user].at + CLOCK_SKEW_SECONDS for c in each.copies
        )
    ]
    erasure.erase_in(reads.tables, [(each.user, each.chat_id) for each in missed])
    return [each for each in work if each not in missed]
