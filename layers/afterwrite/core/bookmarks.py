"""The one way to resume long work: keep its place in a table, and come back to it from a queue."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from afterwrite.core.deadline import overtime
from afterwrite.core.items import Item
from afterwrite.core.table import Page, Table

_KEPT_SECONDS = 15 * 86400  # longer than SQS keeps a job


@dataclass(frozen=True)
class Bookmark:
    """How far a piece of work has come. Each step must be safe to repeat.

    Two workers may share one, as a job can be delivered twice. Either's place is one that the work
    has reached, so the worst that happens is that some steps are done again.
    """

    table: Table
    key: Item
    expires: bool = True  # through the attribute `expiresAt`, if the table has that as its TTL

    def read(self) -> Item:
        """What was last saved, or nothing."""
        return next(iter(self.table.get_many([self.key])), {})

    def save(self, **reached: object) -> None:
        """Keep a place, even when the invocation's time is up. Work that is `done` stays done."""
        expiry = {"expiresAt": int(time.time()) + _KEPT_SECONDS} if self.expires else {}
        is_open = Attr("done").not_exists() | Attr("done").eq(False)
        with overtime():
            self.table.put(self.key | reached | expiry, is_open)

    def pages(self, read_after: Callable[[Item | None], Iterator[Page]]) -> Iterator[Page]:
        """The pages that are left. A page's place is saved when the caller asks for the next."""
        reached = self.read()
        if not reached.get("done"):
            for page in read_after(reached.get("after")):
                yield page
                self.save(after=page.next, done=page.next is None)
