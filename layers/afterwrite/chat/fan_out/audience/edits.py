"""Decide which wording of an edited message each recipient may have.

An edit reaches those who were members when it was made, and did not then block its sender. Anyone
else is due the last wording that did reach them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.audience import blocks
from afterwrite.chat.fan_out.audience.blocks import Approach
from afterwrite.chat.fan_out.audience.roster import Roster
from afterwrite.chat.fan_out.messages.rules import MessageState, Moment
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.items import MEMBER, source_key
from afterwrite.chat.tables import ChatTables


def allowed(reads: Reads, wanted: Sequence[tuple[str, MessageState]]) -> list[MessageState | None]:
    """For each recipient and live message, its state as of the latest wording that they may have.

    None means that they may have none, so their copy stays as it is.
    """
    wordings = {state.ref: state.wordings() for _, state in wanted}
    pairs = [(user, each) for user, state in wanted for each in wordings[state.ref]]
    stopped = blocks.blocked(reads, (_approach(*pair) for pair in pairs))
    members = _members_at_edits(reads.tables, pairs)

    def reaches(user: str, state: MessageState) -> bool:
        was_there = state.edited is None or user in members[state.chat_id, state.edited]
        return user == state.sender or (was_there and _approach(user, state) not in stopped)

    return [
        next((each for each in wordings[state.ref] if reaches(user, each)), None)
        for user, state in wanted
    ]


def _approach(user: str, state: MessageState) -> Approach:
    return Approach(user, state.sender, (state.edited or state.sent).exact)


def _members_at_edits(
    tables: ChatTables, pairs: Iterable[tuple[str, MessageState]]
) -> dict[tuple[str, Moment], set[str]]:
    """By chat and moment of an edit, those of the recipients who were members then."""
    users, moments = defaultdict(set), defaultdict(set)
    for user, state in pairs:
        if state.edited:
            users[state.chat_id].add(user)
            moments[state.chat_id].add(state.edited)
    items = tables.chats.get_many(
        source_key(chat_id, MEMBER + user) for chat_id in users for user in sorted(users[chat_id])
    )
    members: dict[tuple[str, Moment], set[str]] = {}
    reads = Reads(tables)  # afresh, as the moves must be read after the members
    reads.load({tables.deliveries: map(keys.last_member_change, moments)})
    for chat_id, its in moments.items():
        roster = Roster(reads, chat_id, [i for i in items if i["PartitionKey"] == chat_id], its)
        members |= {(chat_id, moment): roster.members_at(moment) for moment in its}
    return members
