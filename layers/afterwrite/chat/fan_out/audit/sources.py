"""Recompute states from messages, copies from states, and threads from copies."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.audience import pages as audience
from afterwrite.chat.fan_out.audit.inboxes import check_copies, check_inbox_items
from afterwrite.chat.fan_out.delivery.deliver import deliver_to_all_pages
from afterwrite.chat.fan_out.messages import rules, sightings, states
from afterwrite.chat.fan_out.messages.changes import ConfigChange, MessageChange, Sighting
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.fan_out.removal import deletion, erasure
from afterwrite.chat.items import (
    CLOCK_SKEW_SECONDS,
    CONFIG,
    MEMBER,
    MESSAGE,
    Message,
    Ref,
    joined_at,
    sortable_second,
    source_key,
)
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.audit import Checked, Drift
from afterwrite.core.batching import chunked
from afterwrite.core.changes import seconds_in, version_at
from afterwrite.core.errors import explain
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item, compose_key, key_in
from afterwrite.core.table import call_dynamodb

_PAGE = 100
_SOURCES_A_PAGE = 1000  # a repair waits once for each page that has drift


def audit(tables: ChatTables, *, repair: bool) -> Iterator[Checked]:
    """Check all of chat, a page at a time. With `repair`, mend what is wrong too."""
    run = _Audit(tables, repair)
    has_join_time = Attr("SortKey").begins_with(MEMBER) & Attr("joinedAt").exists()
    is_source = Attr("SortKey").begins_with(MESSAGE) | has_join_time
    for page in tables.chats.pages(where=is_source, page_size=_SOURCES_A_PAGE):
        yield from _isolated(run.check_sources, page.items)
    for page in tables.deliveries.pages(where=Attr("SK").begins_with(keys.STATES), page_size=_PAGE):
        yield from _isolated(run.check_states, page.items)
    yield Checked(0, run.check_chats())
    for page in tables.inbox.pages(page_size=5 * _PAGE):
        yield from _isolated(partial(check_inbox_items, tables, repair=repair), page.items)


def _isolated(
    check: Callable[[Sequence[Item]], list[Checked]], items: Sequence[Item]
) -> list[Checked]:
    """An item that cannot be checked is named, and the rest go on."""
    found: list[Checked] = []
    for item, error in attempt_together(lambda some: found.extend(check(some)), items):
        key = Ref.of(item).source_key if "SortKey" in item else key_in(item)
        problem = f"it could not be checked: {explain(error)}"
        found.append(Checked(1, [Drift(key, problem, repairable=False)]))
    return found


@dataclass
class _Audit:
    tables: ChatTables
    repair: bool
    # By chat, the version of the latest live message that went out while it had a config.
    configured: dict[str, str] = field(default_factory=dict)

    def check_sources(self, items: Sequence[Item]) -> list[Checked]:
        refs = [Ref.of(item) for item in items if item["SortKey"].startswith(MESSAGE)]
        problem = "joinedAt cannot be read, so it counts as none"
        drift = [
            Drift(Ref.of(item).source_key, problem, repairable=False)
            for item in items
            if item["SortKey"].startswith(MEMBER) and item["joinedAt"] and not joined_at(item)
        ]
        return [Checked(len(refs), drift + self._check_messages(refs, present=True))]

    def check_states(self, items: Sequence[Item]) -> list[Checked]:
        known = [states.from_item(item) for item in items]
        live = [state.ref for state in known if state.message]
        checked = [Checked(len(known), self._check_messages(live, present=False))]
        reads = Reads(self.tables)
        first_pages = audience.stored(reads, live, 0)
        for ref, state in states.stored(reads, first_pages).items():
            if state.message and first_pages[ref].had_config:
                latest = self.configured.get(ref.chat_id, "")
                self.configured[ref.chat_id] = max(latest, state.written_version)
        return checked + list(check_copies(self.tables, [s.ref for s in known], self.repair))

    def check_chats(self) -> list[Drift]:
        """A chat that had a config when a message went out, and has none now, was deleted."""
        gone = self._without_config(list(self.configured))
        last = deletion.last_changes(Reads(self.tables), gone)
        ends = {c: deletion.end_of_grace(last[c].version) for c in last if last[c].removed}
        ends = {chat_id: end for chat_id, end in ends.items() if end > self.configured[chat_id]}
        gone = [
            c for c in gone if c not in ends or not deletion.seconds_of_grace_left(last[c].version)
        ]
        if self.repair:
            for chat_id in (chat_id for chat_id in gone if chat_id in ends):
                self._purge(chat_id, ends[chat_id])
            self._purge_unheard([chat_id for chat_id in gone if chat_id not in ends])
        problem = "the chat was deleted, but is still in inboxes"
        return [Drift(source_key(chat_id, CONFIG), problem) for chat_id in gone]

    def _check_messages(self, refs: Sequence[Ref], *, present: bool) -> list[Drift]:
        """The order of the reads matters: the states, then the source, then the clock."""
        if not refs:
            return []
        tables, reads = self.tables, Reads(self.tables)
        known = states.stored(reads, refs)
        sources = {Ref.of(item): item for item in tables.chats.get_many(r.source_key for r in refs)}
        # An edit was made by now, so it reaches nobody who had left by then.
        read_by = seconds_in(tables.chats.repair_version(source_key(refs[0].chat_id, CONFIG))) + 1
        drift, due, seen = [], [], {}
        for ref in (ref for ref in refs if (ref in sources) == present):
            message = None
            try:
                message = Message.read(sources[ref]) if present else None
            except ValueError as error:
                drift.append(Drift(ref.source_key, explain(error), repairable=False))
            seen[ref] = Sighting(ref, message, read_by)
            if ref in known:
                due.append(_edited(known[ref], message, read_by))
            elif message:
                due.append(self._recovered(ref, message, read_by))
        wrong = [
            (old, rules.revised(old, state))
            for state in states.voided(reads, due)
            if state.message != getattr(old := known.get(state.ref), "message", None)
        ]
        if self.repair:
            states.follow_up_erasures(reads, due)
            self._mend(wrong, [seen[state.ref] for _, state in wrong])
        traces = [
            (state.message.sender, state.chat_id, sortable_second(state.written_second))
            for state in due
            if state.message
        ]
        drift += erasure.check(tables, traces, self.repair)
        return drift + [Drift(state.ref.source_key, _problem(old, state)) for old, state in wrong]

    def _mend(
        self, wrong: Sequence[tuple[MessageState | None, MessageState]], seen: Sequence[Sighting]
    ) -> None:
        """Save and deliver the states whose messages are still as they were seen."""
        tables = self.tables
        versions = {change.ref: change.version for change in sightings.confirmed(tables, seen)}
        pairs = [
            (old, due.model_copy(update={"version": max(due.version, versions[due.ref])}))
            for old, due in wrong
            if due.ref in versions
        ]
        for some in chunked(pairs, _PAGE):
            statements.execute(states.saving(tables.deliveries, *pair) for pair in some)
            deliver_to_all_pages(tables, states.refresh(tables, [due.ref for _, due in some]))

    def _recovered(self, ref: Ref, message: Message, now: int) -> MessageState:
        """It has no record, so its own time has to say when it was written."""
        sent = datetime.fromisoformat(message.stamp).timestamp()
        state = rules.advance(None, MessageChange(ref, message, version_at(now), now))
        return state.model_copy(
            update={
                "first_version": version_at(min(now, int(sent)), "9" * 40),
                "recovered": "adopted" if sent < self._began - CLOCK_SKEW_SECONDS else "lost",
                # The API's stamp tells of an edit, even of one that another app made.
                "edited_at": now if message.sent_by_api and not message.api_revision else None,
            }
        )

    @cached_property
    def _began(self) -> float:
        """When the stack began to deliver."""
        reply = call_dynamodb("describe_table", TableName=self.tables.deliveries.name)
        return float(reply["Table"]["CreationDateTime"].timestamp())

    def _without_config(self, chat_ids: Sequence[str]) -> list[str]:
        configs = self.tables.chats.get_many(source_key(chat_id, CONFIG) for chat_id in chat_ids)
        return sorted(set(chat_ids) - {config["PartitionKey"] for config in configs})

    def _purge_unheard(self, chat_ids: Sequence[str]) -> None:
        """No record says when these configs went, so they get their minute now."""
        if not chat_ids:
            return
        removal = self.tables.chats.repair_version(source_key(chat_ids[0], CONFIG))
        time.sleep(deletion.GRACE_SECONDS + 2)
        for chat_id in self._without_config(chat_ids):
            self._purge(chat_id, deletion.end_of_grace(removal))
            # Last, as it outranks the removal's own record, which may yet have to finish this.
            deletion.remember(self.tables, [ConfigChange(chat_id, removal, removed=True)])

    def _purge(self, chat_id: str, version: str) -> None:
        deletion.mark_deleted(self.tables, chat_id, version)
        match = Key("PK").eq(compose_key(chat_id)) & Key("SK").begins_with(keys.STATES)
        for page in self.tables.deliveries.pages(match, page_size=_PAGE):
            refs = [Ref(chat_id, item["key"]) for item in page.items]
            deliver_to_all_pages(self.tables, states.refresh(self.tables, refs))


def _edited(stored: MessageState, message: Message | None, at: int) -> MessageState:
    return rules.showing(stored.model_copy(update={"edited_at": at}), message)


def _problem(stored: MessageState | None, due: MessageState) -> str:
    if due.message is None:
        return "the message was deleted, but is still in inboxes"
    return "an edit has not reached the inboxes" if stored else "the message was never delivered"
