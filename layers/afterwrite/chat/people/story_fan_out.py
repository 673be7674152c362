"""Copy each new story to those who were its author's friends then, and take deleted ones back."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boto3.dynamodb.conditions import Key

from afterwrite.chat import formats
from afterwrite.chat.accounts import account_key, account_partition, erased_among, erased_key
from afterwrite.chat.blocks import blocks_among
from afterwrite.chat.inbox import notices
from afterwrite.chat.items import of_kind, source_key
from afterwrite.chat.people.friends import FRIEND
from afterwrite.chat.people.stories import Story, began_by, copy_key, story_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import chunked, in_parallel
from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.changes import Change
from afterwrite.core.errors import BadRecord
from afterwrite.core.items import Item, compose_key, digest

FRIENDS_A_PAGE = 300


class Deleted(NamedTuple):
    author: str
    id: str


def read_story(change: Change) -> Story | Deleted | None:
    """Read a record of the Accounts stream. None unless it posts or deletes a story."""
    if change.new is None or not str(change.keys.get("PK")).startswith("story#"):
        return None
    change.require_images(old=False)
    if "deleted" in change.new:
        return Deleted(change.new["author"], change.new["id"])
    return Story.model_validate(change.new) if change.is_insert else None


def take_back(tables: ChatTables, author: str, story_id: str) -> None:
    """Remove a story from every feed that it has reached, and tell those users' devices."""
    its = Key("SK").begins_with(compose_key(story_id, ""))
    lists = list(tables.accounts.items(Key("PK").eq(account_partition("readers", author)) & its))
    readers = {reader for each in lists for reader in each["users"]}
    readers.update(formats.unlisted_readers(lists, _author_and_friends(tables, author)))
    for some in chunked(sorted(readers), FRIENDS_A_PAGE):
        _remove(tables, story_id, some)


@dataclass(frozen=True)
class StoryFanOut:
    tables: ChatTables

    def apply(self, changes: Sequence[Story | Deleted]) -> None:
        in_parallel(self._fan_out, [each for each in changes if isinstance(each, Story)])
        deleted = [each for each in changes if isinstance(each, Deleted)]
        in_parallel(lambda each: take_back(self.tables, *each), deleted)

    def is_erased(self, change: Change) -> bool:
        """Whether the record holds words that were taken back, and so must not be stored."""
        new = change.new or {}
        author, story_id = new.get("author"), new.get("id")
        if "text" not in new or not isinstance(author, str):
            return False
        return self._is_withdrawn(author, str(story_id))

    def _fan_out(self, story: Story) -> None:
        """Copy the story to its readers' feeds, or take it back if it has been withdrawn.

        The bookmark lets a retry go on where it stopped, and makes a replay copy nothing.
        """
        accounts, author = self.tables.accounts, story.author
        bookmark = Bookmark(accounts, account_key("bookmark", author, story.id))
        reached = bookmark.read()
        is_live = not self._is_withdrawn(author, story.id)
        if is_live and (
            reached.get("done") or self._copy_to_all(story, bookmark, reached.get("after"))
        ):
            return
        # Even if it is done: a slow attempt may have left a copy since, and then died.
        take_back(self.tables, author, story.id)
        if not erased_among(accounts, [author]):
            bookmark.save(done=True)

    def _copy_to_all(self, story: Story, bookmark: Bookmark, after: str | None) -> bool:
        """False if it was withdrawn meanwhile."""
        if story.expires_at <= time.time():
            raise BadRecord(
                "the story's 24 hours were over before it had reached all of its author's friends. "
                "It can no longer be shown: discard this"
            )
        author = story.author
        pages = self.tables.users.pages(
            of_kind(author, FRIEND),
            after=source_key(author, after) if after else None,
            page_size=FRIENDS_A_PAGE,
        )
        for page in pages:
            readers = self._readers(story, page.items) + ([] if page.next else [author])
            if readers and not self._copy(story, readers):
                return False
            bookmark.save(after=page.next and page.next["SortKey"], done=page.next is None)
        return True

    def _readers(self, story: Story, friendships: Sequence[Item]) -> list[str]:
        """The friends with no block between them and the author, whichever way."""
        author = story.author
        known = (item for item in friendships if began_by(item, story.posted_at))
        friends = {item["SortKey"].removeprefix(FRIEND) for item in known}
        friends -= {"", author}
        pairs = {pair for friend in friends for pair in ((friend, author), (author, friend))}
        blocks = blocks_among(self.tables.users, pairs)
        return sorted(friends.difference(*blocks, erased_among(self.tables.accounts, friends)))

    def _copy(self, story: Story, readers: Sequence[str]) -> bool:
        """False if it was deleted, or its author erased, meanwhile. The copies are then gone."""
        inbox, keys = self.tables.inbox, [copy_key(reader, story.id) for reader in readers]
        # A delete or an erasure finds the copies by this, whoever is still a friend by then.
        note = account_key("readers", story.author, story.id, digest(*readers))
        self.tables.accounts.put(
            note | {"id": story.id, "users": readers, "expiresAt": story.expires_at}
        )
        inbox.put_many(key | story.to_item() for key in keys)
        if self._is_withdrawn(story.author, story.id):
            _remove(self.tables, story.id, readers)
            self.tables.accounts.delete(note)
            return False
        notices.write(self.tables, (notices.about(reader, "stories") for reader in readers))
        return True

    def _is_withdrawn(self, author: str, story_id: str) -> bool:
        found = self.tables.accounts.get_many([erased_key(author), story_key(author, story_id)])
        return any("text" not in item for item in found)


def _remove(tables: ChatTables, story_id: str, readers: Sequence[str]) -> None:
    tables.inbox.delete_many(copy_key(reader, story_id) for reader in readers)
    notices.write(tables, (notices.about(reader, "stories") for reader in readers))


def _author_and_friends(tables: ChatTables, author: str) -> Iterator[str]:
    yield author
    for item in tables.users.items(of_kind(author, FRIEND)):
        yield item["SortKey"].removeprefix(FRIEND)
