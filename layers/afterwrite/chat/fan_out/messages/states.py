"""Read and save messages' states. Each save applies only if the state is as it was read."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic.alias_generators import to_camel

from afterwrite.chat import formats
from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.jobs import Erase
from afterwrite.chat.fan_out.messages import rules
from afterwrite.chat.fan_out.messages.changes import MessageChange
from afterwrite.chat.fan_out.messages.rules import Erased, MessageState
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.items import Message, Ref
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.batching import until_done
from afterwrite.core.items import Item, size_of
from afterwrite.core.statements import Guard, Statement
from afterwrite.core.table import Table

Changes = Mapping[Ref, Sequence[MessageChange]]

_MESSAGE_NAMES = {name: to_camel(name) for name in Message.model_fields}


def keys_for(changes: Changes) -> list[Item]:
    """List the keys that `folded` will read, as far as the changes tell."""
    senders = {c.message.sender for its in changes.values() for c in its if c.message}
    return [
        *(keys.state(ref) for ref in changes),
        *(keys.deletion(ref.chat_id) for ref in changes),
        *(keys.person(keys.alias_of(sender)) for sender in sorted(senders)),
    ]


def stored(reads: Reads, refs: Iterable[Ref]) -> dict[Ref, MessageState]:
    """Read the messages' states, where they have one."""
    table, wanted = reads.tables.deliveries, {ref: keys.state(ref) for ref in refs}
    reads.load({table: wanted.values()})
    return {ref: from_item(item) for ref, key in wanted.items() if (item := reads.item(table, key))}


def folded(reads: Reads, changes: Changes) -> list[tuple[MessageState | None, MessageState]]:
    """Pair each stored state with what it should be after its changes, which may be none."""
    reads.load({reads.tables.deliveries: keys_for(changes)})
    known, due = stored(reads, changes), []
    for ref, its in changes.items():
        state = known.get(ref)
        for change in its:
            state = rules.revised(state, rules.advance(state, change))
        if state:
            due.append(state)
    follow_up_erasures(reads, due)
    pairs = zip(due, voided(reads, due), strict=True)
    return [(known.get(state.ref), rules.revised(state, void)) for state, void in pairs]


def voided(reads: Reads, due: Sequence[MessageState]) -> list[MessageState]:
    """Take the words out of those whose chat has been deleted, or whose sender erased."""
    table = reads.tables.deliveries
    reads.load({table: [keys.deletion(state.chat_id) for state in due]})
    erased = erased_among(reads, {state.message.sender for state in due if state.message})
    return [
        rules.voided(
            state,
            (reads.item(table, keys.deletion(state.chat_id)) or {}).get("version"),
            erased.get(state.message.sender) if state.message else None,
        )
        for state in due
    ]


def erased_among(reads: Reads, users: Iterable[str]) -> dict[str, Erased]:
    """Look up which of the users have been erased, and when."""
    table = reads.tables.deliveries
    wanted = {user: keys.person(keys.alias_of(user)) for user in sorted(users)}
    reads.load({table: wanted.values()})
    people = {user: reads.item(table, key) or {} for user, key in wanted.items()}
    return {
        user: Erased(int(item["erasedAt"]), int(item.get("erasedSince", 0)))
        for user, item in people.items()
        if "erasedAt" in item
    }


def advance(tables: ChatTables, changes: Changes) -> list[MessageState]:
    """Fold the changes in, and return the states as they now stand."""
    current: dict[Ref, MessageState] = {}

    def attempt(refs: Sequence[Ref]) -> list[Ref]:
        pairs = folded(Reads(tables), {ref: changes[ref] for ref in refs})
        current.update({due.ref: due for _, due in pairs})
        changed = [(old, due) for old, due in pairs if old != due]
        saved = statements.execute(saving(tables.deliveries, *pair) for pair in changed)
        return [due.ref for (_, due), done in zip(changed, saved, strict=True) if not done]

    until_done(attempt, list(changes))
    return list(current.values())


def refresh(tables: ChatTables, refs: Iterable[Ref]) -> list[MessageState]:
    """Read the states, first voiding any that a deletion or an erasure covers."""
    return advance(tables, dict.fromkeys(refs, ()))


def saving(table: Table, old: MessageState | None, due: MessageState) -> Statement:
    """The write that stores `due`, if the item is still as `old` was read."""
    # The message lies flat in the item, so that its attributes nest no deeper than in a copy.
    values = due.model_dump(by_alias=True, exclude={"message", "delivered", "earlier"})
    values["earlier"] = [wording.to_item() for wording in due.earlier] or None
    values["seenApiRevisions"] = due.seen_api_revisions or None
    values |= {alias: getattr(due.message, name, None) for name, alias in _MESSAGE_NAMES.items()}
    if old is None:
        return statements.insert(table, keys.state(due.ref) | values, size_of(values))
    as_read = [
        Guard("revision", "=", old.revision),
        Guard("lateRecords", "=", old.late_records),
        Guard("version", "=", old.version),
        Guard("firstVersion", "=", old.first_version),
        Guard("insertedVersion", "=", old.inserted_version),
    ]
    return statements.update(table, keys.state(due.ref), values, as_read, size_of(values))


def marking_delivered(table: Table, state: MessageState) -> Statement:
    """The write that spares a repeat the work. It is refused if the message has changed."""
    values = {"delivered": state.round, "earlier": None}
    unchanged = [
        Guard("revision", "=", state.revision),
        Guard("lateRecords", "=", state.late_records),
    ]
    return statements.update(table, keys.state(state.ref), values, unchanged)


def follow_up_erasures(reads: Reads, due: Sequence[MessageState]) -> None:
    """Queue each erased sender's erasure from the chat of their message.

    A message that was on its way during the erasure may be all that leads to that chat. So call
    this before saving a state that has lost its words. A repeat of the job finds its bookmark.
    """
    sent = [(state, state.message.sender) for state in due if state.message]
    erased = erased_among(reads, {sender for _, sender in sent})
    missed = {
        (sender, state.chat_id)
        for state, sender in sent
        if sender in erased and erased[sender].covers(state.written_second)
    }
    reads.tables.jobs.send(
        Erase(user=user, chat_id=chat_id, request=str(erased[user].at))
        for user, chat_id in sorted(missed)
    )


def from_item(item: Item) -> MessageState:
    """Read a state from its item."""
    item = formats.message_state(item)
    return MessageState.model_validate(item | {"message": item if "sender" in item else None})
