"""Work out who blocked a sender at a past moment, however late the stream is.

The Users table says who blocks them now. The API stamps each block that it makes, and leaves a
record in Deliveries of each that it lifts. Against a message that another app wrote, a block
counts if it stands at delivery.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from boto3.dynamodb.conditions import Key

from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.items import API_TIME, block_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.table import Action


class Approach(NamedTuple):
    """A sender's words to a user. `exact` is when the API wrote them, if it did."""

    user: str
    sender: str
    exact: str | None


def blocked(reads: Reads, approaches: Iterable[Approach]) -> set[Approach]:
    """Those of the approaches that a block stops."""
    users, deliveries = reads.tables.users, reads.tables.deliveries
    wanted = {each: block_key(each.user, each.sender) for each in approaches}
    wanted = {each: key for each, key in wanted.items() if each.user != each.sender}
    timed = defaultdict(list)
    for each in wanted:
        if each.exact:
            timed[each.sender].append(each)
    reads.load({users: wanted.values(), deliveries: map(keys.was_ever_blocked, timed)})
    stopped = {
        each
        for each, key in wanted.items()
        if (block := reads.item(users, key)) and (not each.exact or _since(block) <= each.exact)
    }
    # Read after the blocks, so that one that is lifted in between is in one or the other.
    for sender, its in timed.items():
        if reads.item(deliveries, keys.was_ever_blocked(sender)):
            stopped.update(_stopped_then(reads, sender, its))
    return stopped


def noting_block(tables: ChatTables, sender: str) -> Action:
    """The write that has fan-out look for lifted blocks against this sender from now on."""
    return tables.deliveries.putting(keys.was_ever_blocked(sender))


def noting_unblock(tables: ChatTables, sender: str, block: Item, now: str) -> list[Action]:
    """The writes that keep the span of a block, for the transaction that deletes it."""
    blocker = keys.alias_of(block["PartitionKey"])
    span = {"blocker": blocker, "since": _since(block), "until": now}
    lifted = keys.lifted_block(sender, now, blocker) | span
    return [noting_block(tables, sender), tables.deliveries.putting(lifted)]


def _stopped_then(reads: Reads, sender: str, approaches: list[Approach]) -> list[Approach]:
    first = keys.lifted_block(sender, min(str(each.exact) for each in approaches))
    later = Key("SK").between(first["SK"], keys.lifted_block(sender, "~")["SK"])
    spans = defaultdict(list)
    for item in reads.tables.deliveries.items(Key("PK").eq(first["PK"]) & later):
        spans[item["blocker"]].append((item["since"], item["until"]))
    return [
        each
        for each in (approaches if spans else ())
        if any(since <= each.exact < until for since, until in spans[keys.alias_of(each.user)])
    ]


def _since(block: Item) -> str:
    """A block that the API did not time has always been there."""
    since = block.get(API_TIME)
    return since if isinstance(since, str) else "0"
