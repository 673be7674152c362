"""Work out who was a member of a chat at a past moment, however late the stream is.

The member items say who is there now. The joins and leaves that they no longer show, called
*moves*, are kept in Deliveries under aliases. They are read only for a message older than one.

Between a message and a move that the API both timed, the API's clock decides. Otherwise the
second does: a join or a leave in the message's own second counts as before it.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boto3.dynamodb.conditions import Key

from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.messages.changes import MemberChange
from afterwrite.chat.fan_out.messages.rules import Moment
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.items import CLOCK_SKEW_SECONDS, Joined, member_name
from afterwrite.chat.tables import ChatTables
from afterwrite.chat.timeouts import AFTER_ANY_REQUEST
from afterwrite.core import statements
from afterwrite.core.changes import seconds_in, version_at
from afterwrite.core.items import Item, digest
from afterwrite.core.versions import Row, keep_latest

_NOW = "~"  # above every version


class _Move(NamedTuple):
    """A join or a leave, as it is stored."""

    alias: str
    version: str
    left: bool
    joined_second: int | None
    joined_exact: str | None = None
    left_exact: str | None = None

    @property
    def joined(self) -> Joined:
        return Joined(self.joined_second, self.joined_exact)

    def is_after(self, moment: Moment) -> bool:
        if self.left_exact and moment.exact:
            return self.left_exact > moment.exact
        return seconds_in(self.version) > moment.second

    def repeats(self, noted: "_Move") -> bool:
        """Whether this is the stream's record of a leave that the API had `noted`."""
        gap = abs(seconds_in(self.version) - seconds_in(noted.version))
        is_same_stay = (self.alias, self.joined) == (noted.alias, noted.joined)
        return is_same_stay and not self.left_exact and gap <= AFTER_ANY_REQUEST


def note_leave(tables: ChatTables, member: Item, exact: str | None = None) -> None:
    """Record a leave before its member item is deleted. Only the API gives an `exact` time."""
    if user := member_name(member):
        now, chat_id = version_at(int(time.time())), member["PartitionKey"]
        note(tables, [MemberChange(chat_id, user, now, True, Joined.of(member), exact)])


def note(tables: ChatTables, changes: Iterable[MemberChange]) -> None:
    """Record every leave, and each join that its own joinedAt does not account for."""
    moves: dict[tuple[str, int], list[_Move]] = defaultdict(list)
    names, former_chats = {}, set()
    for change in changes:
        second, alias = seconds_in(change.version), keys.alias_of(change.user)
        stated = change.joined.second
        if change.left or stated is None or stated > second:
            move = _Move(alias, change.version, change.left, *change.joined, change.left_exact)
            moves[change.chat_id, second].append(move)
        if change.left:
            names[alias] = change.user
            former_chats.add((alias, change.chat_id))
    # An insert never overwrites, so it cannot put a name back where erasure has left its marker.
    items = [keys.person(alias) | {"name": name} for alias, name in names.items()]
    for alias, chat_id in sorted(former_chats):
        items.append(keys.former_chat(alias, chat_id) | {"chatId": chat_id})
    for (chat_id, second), its in moves.items():
        key = keys.in_chat(chat_id, "members", f"{second:011d}", digest(repr(its)))
        items.append(key | {"moves": [list(move) for move in its]})
    statements.execute(statements.insert(tables.deliveries, item) for item in items)
    latest = (
        Row(keys.last_member_change(chat_id), {}, second, likely_new=False)
        for chat_id, second in moves
    )
    keep_latest(tables.deliveries, latest, attribute="second")


class Roster:
    """Some of a chat's member items, and the moves that bear on the given moments.

    The members must have been read first: then whoever is missing has left already.
    """

    def __init__(
        self, reads: Reads, chat_id: str, items: Sequence[Item], moments: Iterable[Moment]
    ):
        self._present = {name: Joined.of(item) for item in items if (name := member_name(item))}
        self._joins: dict[str, list[_Move]] = defaultdict(list)
        self._leaves: list[tuple[str, _Move]] = []
        since = min(moment.settled_through for moment in moments)
        if any(j.second and j.second > since and not j.exact for j in self._present.values()):
            since -= CLOCK_SKEW_SECONDS  # its joinedAt may be from a fast clock
        self._read_moves(reads, chat_id, since)

    def members_at(self, moment: Moment) -> set[str]:
        """Those who had joined by then, and left only afterwards."""
        stays = [(user, joined, _NOW) for user, joined in self._present.items()]
        noted = [leave for _, leave in self._leaves if leave.left_exact and moment.exact]
        stays += [
            (user, leave.joined, leave.version)
            for user, leave in self._leaves
            if leave.is_after(moment) and not any(map(leave.repeats, noted))
        ]
        return {user for user, joined, end in stays if self._had_begun(moment, user, joined, end)}

    def _had_begun(self, moment: Moment, user: str, joined: Joined, end: str) -> bool:
        if joined.exact and moment.exact:
            return joined.exact <= moment.exact
        return self._start(moment, user, joined, end) <= moment.second

    def _start(self, moment: Moment, user: str, joined: Joined, end: str) -> int:
        """The second in which a stay began: as stated, unless the stream knows better."""
        joins = self._joins.get(keys.alias_of(user), ()) if self._joins else ()
        stated = joined.second
        versions = [j.version for j in joins if j.version < end and j.joined_second == stated]
        if not versions:
            return stated or 0
        written = seconds_in(max(versions))
        if stated is not None:
            return min(stated, written) if stated <= written + CLOCK_SKEW_SECONDS else stated
        return written if moment.is_certain else 0

    def _read_moves(self, reads: Reads, chat_id: str, since: int) -> None:
        table, last = reads.tables.deliveries, keys.last_member_change(chat_id)
        reads.load({table: [last]})
        if (reads.item(table, last) or {}).get("second", 0) <= since:
            return
        first = max(since - AFTER_ANY_REQUEST, 0)  # far enough back to tell a leave's repeat
        later = Key("SK").between(f"members#{first:011d}", "members#~")
        moves = [
            _Move(*move)
            for item in table.items(Key("PK").eq(last["PK"]) & later)
            for move in item["moves"]
        ]
        leavers = [keys.person(move.alias) for move in moves if move.left]
        reads.forget(table, leavers)  # a read from before the leave would lack the name
        reads.load({table: leavers})
        for move in moves:
            if not move.left:
                self._joins[move.alias].append(move)
            elif name := (reads.item(table, keys.person(move.alias)) or {}).get("name"):
                self._leaves.append((name, move))
