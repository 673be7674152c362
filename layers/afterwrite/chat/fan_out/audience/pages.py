"""Choose who receives a message: once, a page of members at a time. Then it is only read."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import Field

from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out import reads as reading
from afterwrite.chat.fan_out.audience import blocks
from afterwrite.chat.fan_out.audience.blocks import Approach
from afterwrite.chat.fan_out.audience.roster import Roster
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.fan_out.reads import Cursor, Reads
from afterwrite.chat.fan_out.removal import deletion
from afterwrite.chat.items import CONFIG, MEMBER, Ref
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.batching import chunked
from afterwrite.core.items import Model, size_of
from afterwrite.core.statements import Statement
from afterwrite.core.table import Table

_FRESH_SECONDS = 10
_SENDERS_TOGETHER = 8  # each costs a read for every member


class Page(Model):
    """Some of one message's recipients."""

    chat_id: str
    key: str
    number: int = Field(0, exclude=True)  # it is in the item's key
    recipients: list[str]
    next: str | None = None  # the sort key that the next page starts after, if there is one
    had_config: bool = False  # lets `verify` tell a deleted chat from one that never had a config
    chosen_at: int | None = None
    delivered: int = 0  # the latest round that has reached them, if there are more pages

    @property
    def ref(self) -> Ref:
        return Ref(self.chat_id, self.key)

    @property
    def is_whole_audience(self) -> bool:
        return self.number == 0 and self.next is None

    @property
    def is_fresh(self) -> bool:
        """Whether it was chosen so lately that blocks and erasures need no second look."""
        return time.time() - (self.chosen_at or 0) < _FRESH_SECONDS


def stored(reads: Reads, refs: Iterable[Ref], number: int) -> dict[Ref, Page]:
    """Read the messages' pages of this number, where they have been chosen."""
    table, wanted = reads.tables.deliveries, [keys.page(ref, number) for ref in refs]
    reads.load({table: wanted})
    items = filter(None, (reads.item(table, key) for key in wanted))
    found = (Page.model_validate(item | {"number": number}) for item in items)
    return {page.ref: page for page in found}


def walk(
    tables: ChatTables, messages: Sequence[MessageState], *, start: int = 0, choosing: bool = True
) -> Iterator[dict[Ref, Page]]:
    """Yield the messages' pages of each number in turn, choosing any that a live message lacks."""
    by_ref = {state.ref: state for state in messages}
    starts: dict[Ref, str | None] = dict.fromkeys(by_ref)
    if start:
        starts = _following(stored(Reads(tables), by_ref, start - 1))
    number = start
    while starts:
        reads = Reads(tables)
        pages = stored(reads, starts, number)
        lacking = [by_ref[ref] for ref in starts if choosing and ref not in pages]
        for group in _by_senders(lacking):
            chosen = choose(reads, [(state, starts[state.ref]) for state in group], number)
            pages |= _save(tables, chosen, number)
        yield pages
        starts, number = _following(pages), number + 1


def choose(
    reads: Reads, wanted: Sequence[tuple[MessageState, str | None]], number: int
) -> list[Page]:
    """Choose, for each live message, the page of recipients after the given sort key."""
    by_cursor: dict[Cursor, list[MessageState]] = defaultdict(list)
    for state, after in wanted:
        by_cursor[state.chat_id, after].append(state)
    found = reads.members(by_cursor)
    reads.load({reads.tables.deliveries: [keys.last_member_change(chat) for chat, _ in found]})
    pages = []
    for (chat_id, after), members in found.items():
        roster = Roster(reads, chat_id, members.items, (s.sent for s in by_cursor[chat_id, after]))
        had_config = bool(members.items) and members.items[0]["SortKey"] == CONFIG
        for state in by_cursor[chat_id, after]:
            everyone = roster.members_at(state.sent) | {state.sender}
            users, end = _between(everyone, after, (members.next or {}).get("SortKey"))
            if after is None and not had_config and deletion.was_deleted_by(reads, state):
                users, end = [], None
            page = Page(
                chat_id=chat_id,
                key=state.key,
                number=number,
                recipients=users,
                next=end,
                had_config=had_config,
                chosen_at=int(time.time()),
            )
            sender, exact = state.sender, state.sent.exact
            pages.append((page, [Approach(user, sender, exact) for user in users]))
    stopped = blocks.blocked(reads, (each for _, its in pages for each in its))
    return [
        page.model_copy(update={"recipients": [each.user for each in its if each not in stopped]})
        for page, its in pages
    ]


def saving(table: Table, page: Page) -> Statement:
    """The write that stores a page. Its first writer decides it."""
    item = keys.page(page.ref, page.number) | page.to_item()
    return statements.insert(table, item, size_of(item))


def marking_delivered(table: Table, page: Page, state: MessageState) -> Statement:
    """The write that records that this state has reached the whole page."""
    return statements.update(table, keys.page(page.ref, page.number), {"delivered": state.round})


def _between(users: set[str], after: str | None, end: str | None) -> tuple[list[str], str | None]:
    """Those whose member items would sort into this page, and where the page ends."""
    names = sorted(
        u for u in users if (after or "") < MEMBER + u and (not end or MEMBER + u <= end)
    )
    if len(names) > reading.PAGE_SIZE:  # it has swollen with those who have left since
        return names[: reading.PAGE_SIZE], MEMBER + names[reading.PAGE_SIZE - 1]
    return names, end


def _by_senders(messages: Iterable[MessageState]) -> Iterator[list[MessageState]]:
    """The live ones, in groups that are quick to choose for, so that each attempt keeps some."""
    live = [state for state in messages if state.message]
    for senders in chunked(sorted({state.sender for state in live}), _SENDERS_TOGETHER):
        yield [state for state in live if state.sender in senders]


def _save(tables: ChatTables, pages: Sequence[Page], number: int) -> dict[Ref, Page]:
    won = statements.execute(saving(tables.deliveries, page) for page in pages)
    lost = [page.ref for page, ours in zip(pages, won, strict=True) if not ours]
    return {page.ref: page for page in pages} | stored(Reads(tables), lost, number)


def _following(pages: Mapping[Ref, Page]) -> dict[Ref, str | None]:
    return {ref: page.next for ref, page in pages.items() if page.next}
