"""Make, list and end one user's friendships, requests and blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.chat.accounts import account_key, account_partition
from afterwrite.chat.fan_out.audience import blocks as block_history
from afterwrite.chat.inbox import notices
from afterwrite.chat.items import API_TIME, BLOCK, now_sortable, of_kind, source_key
from afterwrite.chat.people import blocking, receipts
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.items import Item, by_place, place_of
from afterwrite.core.refusals import Conflict, Invalid
from afterwrite.core.table import Action, as_read, get_across

FRIEND = "friend_"

Standing = Literal["requested", "friends"]
_ABSENT = Attr("SortKey").not_exists()


@dataclass(frozen=True)
class Friends:
    tables: ChatTables
    user: str

    def befriend(self, other: str) -> Standing:
        """Ask to be friends, or accept if the other has asked."""
        self._must_be_another(other)
        return with_backoff(lambda: self._befriend(other))

    def unfriend(self, other: str) -> None:
        """End a friendship. It also withdraws a request to them, and declines one from them."""
        self._must_be_another(other)
        receipts.commit_when_settled(lambda: self._parting(other))

    def block(self, other: str) -> None:
        """Stop all that they write from now on, and end any friendship."""
        self._must_be_another(other)
        tables, key = self.tables, source_key(self.user, BLOCK + other)

        def writes() -> list[Action]:
            actions = self._parting(other)
            if not blocking.is_blocked(tables, other, by=self.user):
                profile = tables.accounts.get(blocking.profile_key(other)) or {}
                actions += [
                    tables.users.putting(key | {API_TIME: now_sortable()}, _ABSENT),
                    tables.accounts.putting(blocking.frozen_profile(other, self.user, profile)),
                    *([block_history.noting_block(tables, other)] if tables.has_chats else []),
                ]
            return actions

        receipts.commit_when_settled(writes)

    def unblock(self, spellings: Sequence[str], also: Callable[[str], list[Action]]) -> None:
        """Lift the block on each spelling of a name. `also` gives further writes for each."""
        tables = self.tables

        def writes() -> list[Action]:
            keys = (source_key(self.user, BLOCK + other) for other in spellings)
            blocks = {b["SortKey"].removeprefix(BLOCK): b for b in tables.users.get_many(keys)}
            actions = [action for other in spellings for action in also(other)]
            for other, block in sorted(blocks.items()):
                unchanged = Attr("SortKey").exists() & as_read(block, API_TIME)
                actions.append(
                    tables.users.deleting(source_key(self.user, BLOCK + other), unchanged)
                )
                if tables.has_chats:
                    actions += block_history.noting_unblock(tables, other, block, now_sortable())
            actions += [
                tables.accounts.deleting(blocking.frozen_key(o, self.user)) for o in spellings
            ]
            changed = (notices.about(self.user, kind) for kind in ("friends", "profiles") if blocks)
            return actions + notices.writing(tables, *changed)

        receipts.commit_when_settled(writes)

    def listed(self, kind: str, after: str | None, page_size: int | None) -> Iterator[str]:
        """The names of one `kind`: FRIEND or BLOCK."""
        items = self.tables.users.items(
            of_kind(self.user, kind),
            after=source_key(self.user, kind + after) if after else None,
            page_size=page_size,
        )
        return (item["SortKey"].removeprefix(kind) for item in items)

    def askers(self, after: str | None, page_size: int) -> Iterator[str]:
        """List those who have asked to be this user's friends."""
        requests = self.tables.accounts.items(
            Key("PK").eq(account_partition("request", self.user)),
            after=_request(after, to=self.user) if after else None,
            page_size=page_size,
        )
        return (request["username"] for request in requests)

    def _befriend(self, other: str) -> Standing:
        users, accounts = self.tables.users, self.tables.accounts
        blocks, friendship = self._both_ways(BLOCK, other), self._both_ways(FRIEND, other)
        found = [
            source_key(item["PartitionKey"], item["SortKey"])
            for item in users.get_many(blocks + friendship)
        ]
        if blocks[0] in found:
            raise Conflict("You block this user. Unblock them first.", "username", code="blocked")
        if all(key in found for key in friendship):
            return _standing("friends")
        if blocks[1] in found:
            return _standing("requested")  # nothing is stored, and the block is not given away
        actions = [users.checking(key, _ABSENT) for key in blocks]
        mine, theirs = _request(self.user, to=other), _request(other, to=self.user)
        if accounts.get(theirs):
            actions += [users.updating(key, {"since": now_sortable()}) for key in friendship]
            actions += [accounts.deleting(theirs, Attr("PK").exists()), accounts.deleting(mine)]
            actions += self._forgetting_who_asked(other) + self._telling(self.user, other)
            return _standing("friends", actions)
        # Of two who ask at the same moment, one fails this check, and then accepts.
        actions += [accounts.checking(theirs, Attr("PK").not_exists())]
        actions += [users.checking(key, _ABSENT) for key in friendship if key not in found]
        actions += [accounts.putting(mine | {"username": self.user})]
        actions += [accounts.putting(_asked(other, by=self.user) | {"username": other})]
        return _standing("requested", actions + self._telling(other))

    def _parting(self, other: str) -> list[Action]:
        """The other is told only if there was a tie, so that a block is not given away."""
        users, accounts = self.tables.users, self.tables.accounts
        friendship, mine = self._both_ways(FRIEND, other), _request(self.user, to=other)
        actions = [accounts.deleting(_request(other, to=self.user))]
        actions += self._forgetting_who_asked(other) + self._telling(self.user)
        if any(get_across({users: friendship, accounts: [mine]}).values()):
            ended = [*map(users.deleting, friendship), accounts.deleting(mine)]
            return actions + ended + self._telling(other)
        untied = [users.checking(key, _ABSENT) for key in friendship]
        return [*actions, *untied, accounts.checking(mine, Attr("PK").not_exists())]

    def _forgetting_who_asked(self, other: str) -> list[Action]:
        keys = (_asked(other, by=self.user), _asked(self.user, by=other))
        return list(map(self.tables.accounts.deleting, keys))

    def _telling(self, *users: str) -> list[Action]:
        return notices.writing(self.tables, *(notices.about(user, "friends") for user in users))

    def _both_ways(self, kind: str, other: str) -> list[Item]:
        return [source_key(self.user, kind + other), source_key(other, kind + self.user)]

    def _must_be_another(self, other: str) -> None:
        if other == self.user:
            raise Invalid("must be someone else", "username")


def closed_to(tables: ChatTables, inviter: str | None, others: Sequence[str]) -> list[str]:
    """Those of `others` who take invitations only from friends, and are not the inviter's."""
    profiles = by_place(tables.accounts.get_many(map(blocking.profile_key, others)))
    choosy = [
        other
        for other in others
        if profiles.get(place_of(blocking.profile_key(other)), {}).get("invitesFrom") == "friends"
    ]
    ties = (source_key(other, FRIEND + inviter) for other in choosy if inviter)
    friends = {item["PartitionKey"] for item in tables.users.get_many(ties)}
    return [other for other in choosy if other not in friends and other != inviter]


def _standing(status: Standing, actions: Sequence[Action] = ()) -> Standing:
    if not receipts.commit(*actions, status=status):
        raise Unfinished("the friendship kept changing")
    return status


def _asked(other: str, *, by: str) -> Item:
    """A request, filed under its asker, whose profile the other's devices show."""
    return account_key("asked", by, other)


def _request(asker: str, *, to: str) -> Item:
    return account_key("request", to, asker)
