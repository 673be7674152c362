"""Publish MessageDelivered, the event that phone notifications are built on."""

import json
from collections.abc import Iterable, Iterator

from afterwrite.chat.fan_out.audience import blocks
from afterwrite.chat.fan_out.audience.blocks import Approach
from afterwrite.chat.fan_out.audience.pages import Page
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.inbox import frames, rows
from afterwrite.core import events
from afterwrite.core.batching import packed
from afterwrite.core.events import BusEvent
from afterwrite.core.items import digest

_EVENT_BYTES = 200_000


def announce(reads: Reads, arrived: Iterable[tuple[MessageState, Page]]) -> None:
    """Publish an event for each message that has just reached a page for the first time."""
    events.publish(
        event for state, page in arrived if page.chosen_at for event in _events(reads, state, page)
    )


def _events(reads: Reads, state: MessageState, page: Page) -> Iterator[BusEvent]:
    if state.message is None or state.is_history or events.is_probe(state.chat_id):
        return
    inbox, sender = reads.tables.inbox, state.sender
    wanted = {u: rows.thread_key(u, state.chat_id) for u in page.recipients if u != sender}
    reads.load({inbox: wanted.values()})
    # Whenever the block began, nobody wants their phone to ring for someone whom they block.
    stopped = blocks.blocked(reads, (Approach(user, sender, None) for user in wanted))
    listening = {
        user
        for user, key in wanted.items()
        if (thread := reads.item(inbox, key)) and not frames.mute_of(thread)["muted"]
    } - {each.user for each in stopped}
    shares = packed(wanted, len(wanted), lambda user: len(json.dumps(user)), _EVENT_BYTES)
    for share, users in enumerate(shares):
        detail = {"chatId": state.chat_id, "key": state.key, "sender": sender}
        yield BusEvent(
            "MessageDelivered",
            digest(state.chat_id, state.key, str(page.number), str(share)),
            detail | {"recipients": [user for user in users if user in listening]},
        )
