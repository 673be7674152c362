"""Remove one username from the tables.

Each step is safe to repeat, and a retry has less to do.
"""

from collections.abc import Callable
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, ConditionBase, Key

from afterwrite.chat import formats
from afterwrite.chat.accounts import account_partition
from afterwrite.chat.fan_out.removal.erasure import erase_user
from afterwrite.chat.items import BLOCK, MEMBER, of_kind, source_key
from afterwrite.chat.people import blocking
from afterwrite.chat.people.friends import FRIEND
from afterwrite.chat.people.leaving import removing
from afterwrite.chat.people.stories import feed_partition
from afterwrite.chat.people.story_fan_out import take_back
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import Unfinished, in_parallel, with_backoff
from afterwrite.core.items import Item, key_in
from afterwrite.core.table import Table, transact

# The kinds of Accounts item whose partition is a username's.
_OWN_KINDS = (
    *("profile", "request", "asked", "declined", "removed", "left", "withheld", "partner"),
    *(formats.RECEIPT_KIND, "story", "bookmark", "readers", "sockets"),
)


@dataclass(frozen=True)
class UserErasure:
    tables: ChatTables
    name: str

    def leave_chats(self, since: int, at: int) -> None:
        """Leave every chat, and queue the removal of their inbox and of what they sent then."""
        chats, member = self.tables.chats, MEMBER + self.name
        for page in chats.pages(Key("SortKey").eq(member), index=self.tables.chats_index):
            if chat_ids := [item["PartitionKey"] for item in page.items]:
                erase_user(self.tables, self.name, at, chat_ids, since=since)
                in_parallel(self._leave, chat_ids)
        erase_user(self.tables, self.name, at, since=since)

    def remove_stories(self) -> None:
        """Remove their stories from every feed, and their own feed."""
        accounts, inbox = self.tables.accounts, self.tables.inbox
        # A story's item may expire before its lists of readers do, so both are looked through.
        own = [i for kind in ("story", "readers") for i in accounts.items(self._partition(kind))]
        for story_id in sorted({item["id"] for item in own}):
            take_back(self.tables, self.name, story_id)
            accounts.delete_many(key_in(item) for item in own if item["id"] == story_id)
        inbox.delete_many(map(key_in, inbox.items(Key("PK").eq(feed_partition(self.name)))))

    def move_removals(self, alias: str) -> None:
        """Keep each removal from a group in force against the `alias` of their login."""
        removals = self.tables.accounts.items(self._partition("removed"))
        moved = {"PK": account_partition("removed", alias)}
        self.tables.accounts.put_many(removal | moved for removal in removals)

    def remove_from_users(self, alias: str | None) -> None:
        """Delete their profile, friendships and blocks.

        Blocks against them stay, under the `alias` of their login if they have one.
        """
        users, index = self.tables.users, self.tables.users_index
        blocking.move_blocks(self.tables, self.name, alias)
        # The index can be a moment behind, so their own items name their friends too.
        for page in users.pages(of_kind(self.name, FRIEND), page_size=500):
            friends = filter(None, (item["SortKey"].removeprefix(FRIEND) for item in page.items))
            users.delete_many(source_key(friend, FRIEND + self.name) for friend in friends)
            users.delete_many(source_key(self.name, item["SortKey"]) for item in page.items)
        for kind in (FRIEND, BLOCK):
            _delete_sources(users, Key("SortKey").eq(kind + self.name), index)
        _delete_sources(users, Key("PartitionKey").eq(self.name))

    def remove_from_accounts(self, after: Item | None, reached: Callable[[Item], None]) -> None:
        """Delete each Accounts item that is theirs or names them.

        A scan, as other people's items can name them. `reached` is told where to go on from.
        """
        accounts = self.tables.accounts
        partitions = [account_partition(kind, self.name) for kind in _OWN_KINDS]
        theirs = Attr("PK").is_in(partitions) | Attr("username").eq(self.name)
        for page in accounts.pages(where=theirs | Attr("users").contains(self.name), after=after):
            shared = [
                item for item in page.items if "users" in item and item["PK"] not in partitions
            ]
            accounts.delete_many(key_in(item) for item in page.items if item not in shared)
            for note in shared:
                self._strike_from(key_in(note))
            if page.next:
                reached(page.next)

    def _strike_from(self, key: Item) -> None:
        """From the readers of someone else's story."""

        def attempt() -> None:
            if note := self.tables.accounts.get(key):
                rest = {"users": [user for user in note["users"] if user != self.name]}
                if not self.tables.accounts.update(key, rest, Attr("users").eq(note["users"])):
                    raise Unfinished("another erasure changed the same item")

        with_backoff(attempt)

    def _leave(self, chat_id: str) -> None:
        chats = self.tables.chats

        def attempt() -> None:
            member = chats.get(source_key(chat_id, MEMBER + self.name))
            if member and not transact(*removing(chats, member)):
                raise Unfinished("the chat's members kept changing")

        with_backoff(attempt)

    def _partition(self, kind: str) -> ConditionBase:
        return Key("PK").eq(account_partition(kind, self.name))


def _delete_sources(table: Table, match: ConditionBase, index: str | None = None) -> None:
    for page in table.pages(match, index=index):
        table.delete_many(source_key(item["PartitionKey"], item["SortKey"]) for item in page.items)
