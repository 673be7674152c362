"""Apply a batch of the Chats stream. Light deliveries are made here, and heavy ones queued."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from afterwrite.chat.fan_out import chat_notices, effort, jobs, keys
from afterwrite.chat.fan_out.audience import pages as audience
from afterwrite.chat.fan_out.audience import roster
from afterwrite.chat.fan_out.audience.pages import Page
from afterwrite.chat.fan_out.delivery.copies import Progress
from afterwrite.chat.fan_out.delivery.deliver import Delivery, deliver
from afterwrite.chat.fan_out.effort import Budget
from afterwrite.chat.fan_out.messages import sightings, states
from afterwrite.chat.fan_out.messages.changes import (
    ChatChange,
    ConfigChange,
    MemberChange,
    MessageChange,
    Sighting,
)
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.fan_out.removal import deletion, erasure
from afterwrite.chat.inbox import rows
from afterwrite.chat.items import Ref, block_key, member_name
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.batching import packed, until_done


@dataclass
class _Chat:
    """One chat's share of a batch."""

    messages: list[MessageState] = field(default_factory=list)
    users: set[str] = field(default_factory=set)
    has_more_users: bool = False

    @property
    def effort(self) -> int:
        return len(self.users) * effort.for_each_recipient(self.messages)


def apply_changes(tables: ChatTables, changes: Sequence[ChatChange]) -> None:
    """Bring the inboxes into line with a batch of changes.

    Joins, leaves and configs go first, as they bear on the messages around them.
    """
    seen = [change for change in changes if isinstance(change, Sighting)]
    changes = [
        *(c for c in changes if not isinstance(c, Sighting)),
        *sightings.confirmed(tables, seen),
    ]
    moves = [change for change in changes if isinstance(change, MemberChange)]
    erasure.follow_late_leaves(tables, moves)
    roster.note(tables, moves)
    deletion.note(tables, [change for change in changes if isinstance(change, ConfigChange)])
    chat_notices.tell(tables, [c for c in changes if not isinstance(c, MessageChange)])
    by_message: dict[Ref, list[MessageChange]] = defaultdict(list)
    for change in changes:
        if isinstance(change, MessageChange):
            by_message[change.ref].append(change)
    until_done(lambda refs: _attempt(tables, {r: by_message[r] for r in refs}), list(by_message))


def _attempt(tables: ChatTables, changes: states.Changes) -> list[Ref]:
    """Returns the messages that another writer came between."""
    reads = Reads(tables)
    _read_ahead_for_one(reads, changes)
    pairs = states.folded(reads, changes)
    before = {due.ref: old for old, due in pairs}
    waiting = [due for _, due in pairs if not due.is_delivered]
    pages = audience.stored(reads, [state.ref for state in waiting if before[state.ref]], 0)
    light, heavy = _by_weight(_chats(reads, waiting, pages))

    unchosen = [state for chat in light for state in chat.messages if state.ref not in pages]
    chosen = audience.choose(reads, [(state, None) for state in unchosen], 0)
    # Before the states are saved, so that a new message's copies and threads can go together.
    threads = (rows.thread_key(user, page.chat_id) for page in chosen for user in page.recipients)
    reads.load({tables.inbox: threads})
    changed = [(old, due) for old, due in pairs if old != due]
    lost = _save(tables, changed, chosen)
    pages |= {page.ref: page for page in chosen}
    # Those who have left since may have swollen a page.
    again = lost | {page.ref for page in chosen if page.next}
    # A job may have chosen recipients, and delivered to them, just before a delete was saved.
    again |= {due.ref for old, due in changed if old and not due.message and due.ref not in pages}

    unseen = {due.ref: Progress.UNSEEN for old, due in changed if old is None}
    for chats in packed(light, len(light), lambda chat: chat.effort, effort.SLICE):
        deliveries = [
            Delivery(state, pages[state.ref], unseen.get(state.ref, Progress.UNKNOWN))
            for chat in chats
            for state in chat.messages
            if state.ref not in again
        ]
        again.update(deliver(reads, deliveries, Budget(is_limited=False)))
    # Last, so that a fault above does not have the retry queue them a second time.
    queued = ([state for state in chat.messages if state.ref not in lost] for chat in heavy)
    tables.jobs.send(job for messages in queued for job in jobs.splitting(messages))
    return sorted(again)


def _read_ahead_for_one(reads: Reads, changes: states.Changes) -> None:
    """Most batches are one new message. Read its members, and then all else in one request."""
    (first, *others) = (change for its in changes.values() for change in its)
    if others or not first.is_insert or first.message is None:
        return
    tables, chat_id, sender = reads.tables, first.ref.chat_id, first.message.sender
    (members,) = reads.members([(chat_id, None)]).values()
    users = sorted({sender, *filter(None, map(member_name, members.items))})
    markers = [keys.last_member_change(chat_id)]
    if first.message.sent_by_api:
        markers.append(keys.was_ever_blocked(sender))
    if members.next is None:
        reads.load(
            {
                tables.deliveries: [*states.keys_for(changes), *markers],
                tables.users: [block_key(user, sender) for user in users if user != sender],
                tables.inbox: [rows.thread_key(user, chat_id) for user in users],
            }
        )


def _chats(
    reads: Reads, messages: Iterable[MessageState], pages: Mapping[Ref, Page]
) -> list[_Chat]:
    """A deleted message that has no recipients yet is left out, and stays undelivered."""
    messages = [state for state in messages if state.message or state.ref in pages]
    found = reads.members((state.chat_id, None) for state in messages if state.ref not in pages)
    chats: dict[str, _Chat] = defaultdict(_Chat)
    for (chat_id, _), members in found.items():
        chats[chat_id].users.update(filter(None, map(member_name, members.items)))
        chats[chat_id].has_more_users = members.next is not None
    for state in messages:
        chat = chats[state.chat_id]
        chat.messages.append(state)
        if page := pages.get(state.ref):
            chat.users.update(page.recipients)
            chat.has_more_users |= page.next is not None
        elif state.message:
            chat.users.add(state.message.sender)
    return list(chats.values())


def _by_weight(chats: Iterable[_Chat]) -> tuple[list[_Chat], list[_Chat]]:
    """The lightest chats, as many as the stream has room for, and the rest."""
    light, heavy, room = [], [], effort.INVOCATION
    for chat in sorted(chats, key=lambda chat: chat.effort):
        if chat.has_more_users or chat.effort > min(room, effort.SLICE):
            heavy.append(chat)
        else:
            light.append(chat)
            room -= chat.effort
    return light, heavy


def _save(
    tables: ChatTables,
    changed: Sequence[tuple[MessageState | None, MessageState]],
    chosen: Sequence[Page],
) -> set[Ref]:
    """States and first pages together. Returns the messages for which another writer was first."""
    table = tables.deliveries
    writes = [(due.ref, states.saving(table, old, due)) for old, due in changed]
    writes += [(page.ref, audience.saving(table, page)) for page in chosen]
    applied = statements.execute(statement for _, statement in writes)
    return {ref for (ref, _), done in zip(writes, applied, strict=True) if not done}
