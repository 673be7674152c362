"""Stories: posted once, copied to each friend by the stream, and gone after a day."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.chat.accounts import account_key
from afterwrite.chat.blocks import blocks_among
from afterwrite.chat.items import now_sortable, source_key
from afterwrite.chat.people import receipts
from afterwrite.chat.people.friends import FRIEND
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import with_backoff
from afterwrite.core.items import Item, Model, compose_key
from afterwrite.core.refusals import NotFound
from afterwrite.core.table import Page

_LIFE_SECONDS = 24 * 3600
_RANDOM_DIGITS = 16
_PAGE_PAST_HIDDEN = 1000


class Story(Model):
    id: str  # starts with its time, so that copies sort by it
    author: str
    text: str
    posted_at: str
    expires_at: int


def story_key(author: str, story_id: str) -> Item:
    return account_key("story", author, story_id)


def began_by(friendship: Item, moment: str) -> bool:
    """Whether a friendship had begun by then.

    Another app's friendship may have no `since` of ours. It counts as an old one.
    """
    since = friendship.get("since")
    return not isinstance(since, str) or since <= moment


def feed_partition(user: str) -> str:
    return compose_key("stories", user)


def copy_key(user: str, story_id: str) -> Item:
    return {"PK": feed_partition(user), "SK": story_id}


@dataclass(frozen=True)
class Stories:
    tables: ChatTables
    user: str

    def post(self, text: str) -> Story:
        """Store a story. The stream copies it to friends."""
        story = self.as_posted(now_sortable() + uuid.uuid4().hex[:_RANDOM_DIGITS], text)
        put = self.tables.accounts.putting(story_key(self.user, story.id) | story.to_item())
        with_backoff(lambda: receipts.commit(put, id=story.id))
        return story

    def as_posted(self, story_id: str, text: str) -> Story:
        """The story that `post` gave for this id and text."""
        posted_at = story_id[:-_RANDOM_DIGITS]
        expiry = int(datetime.fromisoformat(posted_at).timestamp()) + _LIFE_SECONDS
        return Story(
            id=story_id, author=self.user, text=text, posted_at=posted_at, expires_at=expiry
        )

    def delete(self, story_id: str) -> None:
        """Take a story back. Its item stays without its words, so that no replay shows it."""
        is_live = Attr("text").exists() & Attr("expiresAt").gt(int(time.time()))
        gone = {"text": None, "deleted": True}
        update = self.tables.accounts.updating(story_key(self.user, story_id), gone, is_live)
        if not with_backoff(lambda: receipts.commit(update)):
            raise NotFound("You have no such story.", code="no_story")

    def feed(self, after: str | None, page_size: int) -> Iterator[Item]:
        """List the stories that the user may see.

        Newest first. Expiry can lag by days and friendships end, so both are checked here.
        """
        friendships: dict[str, Item | None] = {self.user: {}}
        for page in self._pages(after, page_size):
            authors = {copy["author"] for copy in page.items} - set(friendships)
            friendships |= dict.fromkeys(authors) | self._friendships(authors)
            for copy in page.items:
                friendship = friendships[copy["author"]]
                if friendship is not None and began_by(friendship, copy["postedAt"]):
                    yield copy

    def _pages(self, after: str | None, page_size: int) -> Iterator[Page]:
        """The first is enough unless some stories are hidden, and then many may be."""

        def pages(start: Item | None, size: int) -> Iterator[Page]:
            return self.tables.inbox.pages(
                Key("PK").eq(feed_partition(self.user)),
                where=Attr("expiresAt").gt(int(time.time())),
                after=start,
                page_size=size,
                descending=True,
            )

        first = next(pages(copy_key(self.user, after) if after else None, page_size))
        yield first
        if first.next:
            yield from pages(first.next, _PAGE_PAST_HIDDEN)

    def _friendships(self, authors: set[str]) -> dict[str, Item]:
        """Another app may write a block and leave the friendship, so both sides are checked."""
        users = self.tables.users
        found = users.get_many(source_key(self.user, FRIEND + name) for name in sorted(authors))
        friends = {item["SortKey"].removeprefix(FRIEND): item for item in found}
        pairs = {pair for name in friends for pair in ((self.user, name), (name, self.user))}
        blocked = {name for pair in blocks_among(users, pairs) for name in pair}
        return {name: item for name, item in friends.items() if name not in blocked}
