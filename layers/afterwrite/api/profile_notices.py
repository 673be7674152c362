"""Tell devices that someone's public profile has changed, or gone, wherever they show it."""

from collections.abc import Iterable, Sequence

from boto3.dynamodb.conditions import Key

from afterwrite.api.settings import Parts
from afterwrite.chat.fan_out.jobs import bookmark_for
from afterwrite.chat.inbox import notices
from afterwrite.chat.inbox.notices import Notice
from afterwrite.chat.items import BLOCK, of_kind
from afterwrite.chat.people import onlookers
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.logins import Logins
from afterwrite.chat.people.onlookers import Onlookers
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.trips.items import user_partition
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips

_ITEMS_A_PAGE = 100


def tell(tables: ChatTables, parts: Parts, name: str, sub: str | None, job_id: str) -> None:
    """Write the notices, a page at a time. A retry of the same job goes on from its bookmark."""
    searches = onlookers.of_profile(tables, name)
    if sub and parts.enable_trips:
        searches += [_collaborators(tables, sub), _blocked_sharers(tables, name, sub)]
    bookmark = bookmark_for(tables, "profile", job_id)
    if (reached := bookmark.read()).get("done"):
        return
    first, after = int(reached.get("search", 0)), reached.get("after")
    for number, search in enumerate(searches[first:], first):
        for page in search.table.pages(
            search.match, index=search.index, after=after, page_size=_ITEMS_A_PAGE
        ):
            notices.write(tables, search.notices(page.items))
            if page.next:
                bookmark.save(search=number, after=page.next)
        after = None
    bookmark.save(done=True)  # which also drops its last place, a key that names people


def _collaborators(tables: ChatTables, sub: str) -> Onlookers:
    def in_trips(copies: Sequence[Item]) -> Iterable[Notice]:
        pairs = [(other, copy["id"]) for copy in copies for other in copy.get("collaborators", ())]
        names = Logins(tables.accounts).usernames(other for other, _ in pairs)
        return (notices.trip(names[other], trip_id) for other, trip_id in pairs if other in names)

    return Onlookers(trips_table(), Key("PK").eq(user_partition(sub)), in_trips)


def _blocked_sharers(tables: ChatTables, name: str, sub: str) -> Onlookers:
    """Someone whom the user blocks may have seemed to share a trip with them."""

    def in_trips(blocks: Sequence[Item]) -> Iterable[Notice]:
        blocked = {block["SortKey"].removeprefix(BLOCK) for block in blocks}
        for other, their_sub in sorted(Directory(tables).subs_of(blocked).items()):
            for trip in Trips(trips_table(), their_sub).all():
                if sub in trip.get("collaborators", ()):
                    yield notices.trip(other, trip["id"])

    return Onlookers(tables.users, of_kind(name, BLOCK), in_trips)
