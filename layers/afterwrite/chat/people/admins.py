"""Manage a group, as one of its admins."""

from collections.abc import Callable
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.inbox import rows
from afterwrite.chat.items import CONFIG, MEMBER, source_key
from afterwrite.chat.people import receipts
from afterwrite.chat.people.blocking import blockers_of
from afterwrite.chat.people.chats import Chats
from afterwrite.chat.people.invitations import removed_key
from afterwrite.chat.people.leaving import leaving, next_admin
from afterwrite.chat.people.membership import (
    Membership,
    is_admin,
    keeping_names,
    seen_by,
    withheld_key,
)
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.refusals import Conflict, NotAllowed, NotFound
from afterwrite.core.table import Action, as_read

_IS_ADMIN = Attr("admin").eq(True)


@dataclass(frozen=True)
class Admin:
    tables: ChatTables
    user: str
    chat_id: str

    def chat(self) -> Item:
        """The chat as this user sees it. Refuses one who is not its admin."""
        chat = Membership(self.tables, self.user).chat(self.chat_id)
        if "admin" not in chat:
            raise NotAllowed("Only an admin of the group may do this.", code="not_admin")
        return chat

    def rename(self, name: str | None) -> None:
        """Rename the group. Those who block the admin go on seeing the name that they saw."""
        chats, key = self.tables.chats, source_key(self.chat_id, CONFIG)

        def writes() -> list[Action]:
            config = chats.get(key) or {}
            earlier = {user: seen_by(user, config).get("name") for user in self._blockers()}
            values = {"name": name, "earlierNames": keeping_names(name, earlier)}
            unchanged = Attr("SortKey").exists() & as_read(config, "name", "earlierNames")
            return [chats.updating(key, values, unchanged)]

        self._do(writes)

    def delete_config(self) -> None:
        """Delete the chat. Its members and messages are left for a job to remove."""
        self._do(lambda: [self.tables.chats.deleting(source_key(self.chat_id, CONFIG))])

    def remove(self, other: str) -> None:
        """Take a member out, so that only an admin can add them back."""
        accounts = self.tables.accounts

        def writes() -> list[Action]:
            self._is_real_member(other)
            return [
                *leaving(self.tables, self.chat_id, other, by_admin=True),
                accounts.deleting(withheld_key(self.user, self.chat_id, other)),
                accounts.putting(removed_key(other, self.chat_id)),
            ]

        self._do(writes)

    def set_admin(self, other: str, wanted: bool) -> None:
        """Give a member the role, or take it away. The last admin cannot step down."""
        chats, role = self.tables.chats, {"admin": wanted or None}
        member = source_key(self.chat_id, MEMBER + other)

        def writes() -> list[Action]:
            if self._is_real_member(other):
                return [chats.updating(member, role, Attr("SortKey").exists())]
            withheld = withheld_key(self.user, self.chat_id, other)
            return [self.tables.accounts.updating(withheld, role, Attr("PK").exists())]

        if other != self.user:
            self._do(writes)
        elif wanted:
            self.chat()
        else:
            receipts.commit_when_settled(self._stepping_down)

    def delete_message(self, key: str) -> None:
        """Delete anyone's message, for everyone."""
        self._do(lambda: [self.tables.chats.deleting(source_key(self.chat_id, key))])

    def _stepping_down(self) -> list[Action]:
        self.chat()
        chats, own = self.tables.chats, source_key(self.chat_id, MEMBER + self.user)
        if not is_admin(other := next_admin(chats, own) or {}):
            reason = "You are the group's last admin. Make someone else one first."
            raise Conflict(reason, "username", code="last_admin")
        return [
            chats.updating(own, {"admin": None}, _IS_ADMIN),
            chats.checking(source_key(self.chat_id, other["SortKey"]), _IS_ADMIN),
        ]

    def _do(self, writes: Callable[[], list[Action]]) -> None:
        """In one transaction with the check, so that a removed admin can do nothing more."""
        own = source_key(self.chat_id, MEMBER + self.user)

        def checked() -> list[Action]:
            self.chat()
            return [self.tables.chats.checking(own, _IS_ADMIN), *writes()]

        receipts.commit_when_settled(checked)

    def _is_real_member(self, other: str) -> bool:
        """False for one whom only this admin sees. Refuses someone who is neither."""
        if Chats(self.tables.chats).is_member(self.chat_id, other):
            return True
        if self.tables.accounts.get(withheld_key(self.user, self.chat_id, other)):
            return False
        raise NotFound("There is no such member.", "username", code="no_user")

    def _blockers(self) -> set[str]:
        """Those who are in the chat, or still have its thread."""
        blockers = blockers_of(self.tables, self.user)
        members = self.tables.chats.get_many(source_key(self.chat_id, MEMBER + b) for b in blockers)
        threads = self.tables.inbox.get_many(rows.thread_key(b, self.chat_id) for b in blockers)
        names = {member["SortKey"].removeprefix(MEMBER) for member in members}
        return names | {thread["user"] for thread in threads}
