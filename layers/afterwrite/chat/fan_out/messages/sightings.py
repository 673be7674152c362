"""Give a version to what a repair or a redrive has read from a message's item.

A read has no place among the records of its own second, and an older one of those must not undo
it. So the item is read again a little later. If it is unchanged, its words take a version from
between the two reads. If it has changed, that write's own record brings the message up to date.
"""

import time
from collections.abc import Sequence
from contextlib import suppress

from afterwrite.chat.fan_out.messages.changes import MessageChange, Sighting
from afterwrite.chat.items import Message, Ref
from afterwrite.chat.tables import ChatTables

_WAIT_SECONDS = 2  # the rest of the first read's second, and the one that `repair_version` allows


def confirmed(tables: ChatTables, sightings: Sequence[Sighting]) -> list[MessageChange]:
    """Wait, and return the sightings that still hold, as changes.

    Each outranks every record from before its sighting, and none from after this call.
    """
    if not sightings:
        return []
    time.sleep(_WAIT_SECONDS)
    version = tables.chats.repair_version(sightings[0].ref.source_key)
    current: dict[Ref, Message] = {}
    for item in tables.chats.get_many(each.ref.source_key for each in sightings):
        with suppress(ValueError):  # one that cannot be read counts as deleted
            current[Ref.of(item)] = Message.read(item)
    return [
        MessageChange(each.ref, each.message, version, each.second)
        for each in sightings
        if current.get(each.ref) == each.message
    ]
