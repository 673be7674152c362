"""Open chats, bring others into them, and leave them, as one user.

Nobody is brought in by someone whom they block. To that person it still seems to have worked:
the blocker is *withheld*, a member whom only the inviter sees.
"""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.chat.accounts import account_key, account_partition
from afterwrite.chat.blocks import blocks_among
from afterwrite.chat.items import BLOCK, MEMBER, now_sortable, source_key
from afterwrite.chat.people import receipts
from afterwrite.chat.people.blocking import is_blocked
from afterwrite.chat.people.chats import Chats, new_config, private_chat_id
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.friends import closed_to
from afterwrite.chat.people.leaving import keep_an_admin, leaving
from afterwrite.chat.people.logins import Login
from afterwrite.chat.people.membership import Membership, keeping_names, withheld_key
from afterwrite.chat.people.partners import partner_key, partners_in
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import Unfinished, in_parallel, with_backoff
from afterwrite.core.items import Item, digest, key_in
from afterwrite.core.refusals import Conflict, NotAllowed
from afterwrite.core.table import Action

_ABSENT = Attr("PK").not_exists()


class Declined(Exception):
    """The user has set do-not-invite for this chat."""


def removed_key(user: str, chat_id: str) -> Item:
    """The key of a marker that an admin removed this user. Erasure moves it to an alias."""
    return account_key("removed", user, chat_id)


def not_to_be_added(field: str | None = "username") -> NotAllowed:
    return NotAllowed("This user has asked not to be added.", field, code="do_not_invite")


@dataclass(frozen=True)
class Invitations:
    tables: ChatTables
    user: str

    def open_group(self, name: str | None, others: Sequence[str]) -> str:
        """Make a group, with this user as its first admin. Returns its id."""
        if closed_to(self.tables, self.user, others):
            raise not_to_be_added("members")
        chats, receipt = Chats(self.tables.chats), receipts.current()
        # With a key, a second attempt goes on with the members that the first one wrote.
        chat_id = (
            digest(*receipt.key.values(), receipt.fingerprint) if receipt else uuid.uuid4().hex
        )
        if chats.config(chat_id):  # the key's receipt has expired
            chat_id = uuid.uuid4().hex
        blocks = blocks_among(self.tables.users, {(other, self.user) for other in others})
        blockers, now = sorted(blocker for blocker, _ in blocks), now_sortable()
        withheld = (
            withheld_key(self.user, chat_id, name) | {"username": name} for name in blockers
        )
        in_parallel(self.tables.accounts.put, withheld)
        chats.add_members(chat_id, (other for other in others if other not in blockers), exact=now)
        # The config goes last, so a chat that has one is whole.
        config = chats.table.putting(new_config(chat_id, "group", name))
        own = chats.joining(chat_id, self.user, now, admin=True)
        with_backoff(lambda: receipts.commit(config, own, id=chat_id))
        return chat_id

    def open_private(self, name: str | None, other: str) -> tuple[str, bool]:
        """Make the two users' chat, or bring back whoever left it, unless that was for good.

        Returns its id, and whether it is new.
        """
        chats, accounts = Chats(self.tables.chats), self.tables.accounts
        chat_id = private_chat_id(self.user, other)

        def attempt() -> bool:
            now, is_new = now_sortable(), chats.config(chat_id) is None
            actions = [
                accounts.putting(partner_key(self.user, chat_id) | {"username": other}),
                accounts.putting(partner_key(other, chat_id) | {"username": self.user}),
                accounts.deleting(_declined_key(self.user, chat_id)),
            ]
            if not chats.is_member(chat_id, self.user):
                actions.append(chats.joining(chat_id, self.user, now))
            with suppress(Declined):
                actions += self._admitting(chat_id, other, now, field="members")
            if is_new:
                config = new_config(chat_id, "private", name)
                if name and is_blocked(self.tables, self.user, by=other):
                    config["earlierNames"] = keeping_names(name, {other: None})
                actions.append(chats.table.putting(config, Attr("SortKey").not_exists()))
            if not receipts.commit(*actions, id=chat_id, isNew=is_new):
                raise Unfinished("the chat kept changing")
            return is_new

        return chat_id, with_backoff(attempt)

    def invite(self, chat_id: str, other: str) -> None:
        """Add someone to a group. They get only later messages."""
        membership = Membership(self.tables, self.user)
        chat = membership.chat(chat_id)
        if chat["type"] == "private":
            if other not in (member["username"] for member in membership.members(chat_id, None, 3)):
                reason = "A private chat has exactly two people."
                raise Conflict(reason, "username", code="private_chat")
            return

        own = source_key(chat_id, MEMBER + self.user)

        def writes(chat: Item) -> list[Action]:
            if other == self.user or Chats(self.tables.chats).is_member(chat_id, other):
                return []
            # So nobody joins a group that its last member, and admin, has just left.
            still = Attr("admin").eq(True) if "admin" in chat else Attr("SortKey").exists()
            admitting = self._admitting(chat_id, other, now_sortable())
            lifting = self._lifting_removal(chat, other)
            return [*admitting, *lifting, self.tables.chats.checking(own, still)]

        unused = [chat]  # only a second attempt reads the chat again
        try:
            receipts.commit_when_settled(
                lambda: writes(unused.pop() if unused else membership.chat(chat_id))
            )
        except Declined:
            raise not_to_be_added() from None

    def bringing_back(self, chat_id: str, now: str) -> list[Action]:
        """The writes that bring a private chat's partner back, if they have left it."""
        if (partner := partners_in(self.tables, self.user, [chat_id]).get(chat_id)) is None:
            reason = "The other person of this chat is gone, so nobody would get the message."
            raise Conflict(reason, code="no_partner")
        try:
            return self._admitting(chat_id, partner, now, field=None)
        except Declined:
            raise not_to_be_added(None) from None

    def leave(self, chat_id: str, *, for_good: bool) -> None:
        """Leave a chat and, if it is `for_good`, set do-not-invite."""
        was_admin = False

        def writes() -> list[Action]:
            nonlocal was_admin
            was_admin = "admin" in Membership(self.tables, self.user).chat(chat_id)
            declined = self.tables.accounts.putting(_declined_key(self.user, chat_id))
            return leaving(self.tables, chat_id, self.user) + ([declined] if for_good else [])

        receipts.commit_when_settled(writes)
        if was_admin:
            keep_an_admin(self.tables.chats, source_key(chat_id, MEMBER + self.user))

    def set_do_not_invite(self, chat_id: str, wanted: bool) -> None:
        """Set or lift do-not-invite. Any id works, so it does not tell whether a chat exists."""
        accounts, key = self.tables.accounts, _declined_key(self.user, chat_id)
        receipts.commit_when_settled(
            lambda: [accounts.putting(key) if wanted else accounts.deleting(key)]
        )

    def ending_pretence(self, other: str) -> list[Action]:
        """For an unblock: stop showing this user to `other` in chats that they are not in.

        Groups lose the entry now. Returns the writes that have the user join a private chat that
        `other` opened meanwhile, whose next messages would otherwise reach nobody.
        """
        accounts, chats = self.tables.accounts, Chats(self.tables.chats)
        chat_id = private_chat_id(self.user, other)
        private = withheld_key(other, chat_id, self.user)
        theirs = Key("PK").eq(account_partition("withheld", other))
        found = list(map(key_in, accounts.items(theirs, where=Attr("username").eq(self.user))))
        in_parallel(accounts.delete, (key for key in found if key != private))
        if private not in found:
            return []
        if chats.is_member(chat_id, self.user) or accounts.get(_declined_key(self.user, chat_id)):
            return [accounts.deleting(private)]
        return [accounts.deleting(private), chats.joining(chat_id, self.user, now_sortable())]

    def _admitting(
        self, chat_id: str, other: str, now: str, field: str | None = "username"
    ) -> list[Action]:
        """The writes that add `other`, or seem to. None are needed for a member."""
        chats, accounts = Chats(self.tables.chats), self.tables.accounts
        declined, withheld = _declined_key(other, chat_id), withheld_key(self.user, chat_id, other)
        if chats.is_member(chat_id, other):
            return []
        if accounts.get(declined):
            raise Declined
        is_withheld = is_blocked(self.tables, self.user, by=other)
        if is_withheld and accounts.get(withheld):
            return []
        # Before the block is acted on, so that a blocked person is refused as any stranger is.
        if closed_to(self.tables, self.user, [other]):
            raise not_to_be_added(field)
        block, users = source_key(other, BLOCK + self.user), self.tables.users
        if is_withheld:
            still_blocked = users.checking(block, Attr("SortKey").exists())
            return [accounts.updating(withheld, {"username": other}), still_blocked]
        return [
            chats.joining(chat_id, other, now),
            accounts.checking(declined, _ABSENT),
            accounts.deleting(withheld),
            users.checking(block, Attr("SortKey").not_exists()),
        ]

    def _lifting_removal(self, chat: Item, other: str) -> list[Action]:
        """Only an admin may add back someone whom an admin removed, under any name of theirs."""
        accounts, subs = self.tables.accounts, Directory(self.tables).subs_of([other]).values()
        keys = [removed_key(n, chat["id"]) for n in (other, *(Login(sub=s).alias for s in subs))]
        if "admin" in chat:
            return list(map(accounts.deleting, keys))
        if accounts.get_many(keys):
            reason = "An admin removed this user, so only an admin can add them back."
            raise NotAllowed(reason, "username", code="not_admin")
        return [accounts.checking(key, _ABSENT) for key in keys]


def _declined_key(user: str, chat_id: str) -> Item:
    return account_key("declined", user, chat_id)
