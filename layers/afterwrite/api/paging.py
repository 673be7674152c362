"""Serve lists a page at a time, with cursors.

A cursor holds only a position. The partition always comes from the caller's own request, so not
even a forged cursor reaches another's items.
"""

import base64
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Generic, TypeVar

from aws_lambda_powertools.event_handler import Depends, Request
from aws_lambda_powertools.event_handler.openapi.params import Query
from botocore.exceptions import ClientError
from typing_extensions import TypedDict

from afterwrite.api.inputs import Sub
from afterwrite.api.problems import index_is_filling
from afterwrite.chat.inbox.reading import Listing
from afterwrite.core.errors import may_pass
from afterwrite.core.items import Item, as_json_value, digest
from afterwrite.core.refusals import Invalid

T = TypeVar("T")

PAGE = 50
_PAGE_BYTES = 2_000_000  # escaped once more on the way out, it stays within Lambda's 6 MB

Limit = Annotated[int, Query(ge=1, le=100)]
Cursor = Annotated[str | None, Query(max_length=4000, description="The last page's `next`.")]


class Page(TypedDict, Generic[T]):
    items: list[T]
    next: str | None


@dataclass(frozen=True)
class Pager:
    scope: str  # one caller's one list

    def of_listing(
        self, fetch: Callable[[int, str | None], Listing], limit: int, cursor: str | None
    ) -> Page[Any]:
        """Fetch a page. One that is too heavy to send is fetched again at half the length."""
        try:
            listing = fetch(limit, self._position(cursor) if cursor else None)
        except ClientError as error:
            # DynamoDB knows the position for a forged one.
            if cursor and not may_pass(error) and not index_is_filling(error):
                raise _foreign() from None
            raise
        items = as_json_value(listing.items)
        if len(items) > 1 and len(json.dumps(items)) > _PAGE_BYTES:
            return self.of_listing(fetch, len(items) // 2, cursor)
        return {"items": items, "next": self._cursor(listing.next) if listing.next else None}

    def of_items(
        self,
        source: Callable[[str | None, int], Iterable[Item]],
        limit: int,
        cursor: str | None,
        *,
        by: str = "id",
        complete: Callable[[list[Item]], list[Item]] = list,
    ) -> Page[Any]:
        """Fetch a page of items that are ordered by an id.

        `source` gives the items after the one with this id, reading so many at a time.

        `by` names that id. `complete` adds what is looked up for a whole page at once.
        """

        def fetch(count: int, after: str | None) -> Listing:
            items = list(islice(source(after, count + 1), count + 1))
            last = items[count - 1][by] if len(items) > count else None
            return Listing(complete(items[:count]), last)

        return self.of_listing(fetch, limit, cursor)

    def _cursor(self, position: str) -> str:
        encoded = base64.urlsafe_b64encode(position.encode()).decode().rstrip("=")
        return f"{encoded}.{digest(self.scope, position)}"

    def _position(self, cursor: str) -> str:
        try:
            position = base64.urlsafe_b64decode(cursor.partition(".")[0] + "==").decode()
        except ValueError:
            raise _foreign() from None
        if cursor != self._cursor(position):
            raise _foreign()
        return position


def _foreign() -> Invalid:
    return Invalid("is not from this list", "cursor", code="bad_cursor")


def _pager(request: Request, sub: Sub) -> Pager:
    return Pager(digest(sub, request.resolved_event.path))


Paging = Annotated[Pager, Depends(_pager)]
