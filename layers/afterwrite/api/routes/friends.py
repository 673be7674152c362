"""Friends, requests and blocks."""

from collections.abc import Iterable, Iterator
from functools import partial

from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from typing_extensions import TypedDict

from afterwrite.api.ids import Id
from afterwrite.api.inputs import Me, Sub, Tables
from afterwrite.api.paging import PAGE, Cursor, Limit, Page
from afterwrite.api.repeats import First
from afterwrite.api.routes.users import Names, Person, Prefix
from afterwrite.api.settings import Parts
from afterwrite.chat.accounts import erased_among
from afterwrite.chat.items import BLOCK
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.friends import FRIEND, Friends, Standing
from afterwrite.chat.people.invitations import Invitations
from afterwrite.chat.people.names import fold
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import chunked
from afterwrite.core.table import Action
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips

router = APIGatewayHttpRouter()


class Friendship(TypedDict):
    username: str
    status: Standing


@router.get("/friend", summary="Your friends")
def list_friends(
    me: Me,
    tables: Tables,
    lister: Names,
    prefix: Prefix = "",
    limit: Limit = PAGE,
    cursor: Cursor = None,
) -> Page[Person]:
    def matching(after: str | None, size: int) -> Iterator[str]:
        friends = Friends(tables, me).listed(FRIEND, after, None if prefix else size)
        return _open_accounts(
            tables, (n for n in friends if fold(n).startswith(fold(prefix))), size
        )

    return lister.page(matching, limit, cursor)


@router.put("/friend/<username>", summary="Ask to be friends, or accept")
def befriend(username: Id, me: Me, tables: Tables, first: First) -> Friendship:
    if first:
        return {"username": Directory(tables).find(username) or username, "status": first["status"]}
    other = Directory(tables).existing(username)
    return {"username": other, "status": Friends(tables, me).befriend(other)}


@router.delete("/friend/<username>", summary="Unfriend, withdraw or decline", status_code=204)
def unfriend(username: Id, me: Me, tables: Tables) -> None:
    Friends(tables, me).unfriend(Directory(tables).find(username) or username)


@router.get("/friend-request", summary="Who has asked you")
def list_requests(
    me: Me, tables: Tables, lister: Names, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Person]:
    def askers(after: str | None, size: int) -> Iterator[str]:
        return _open_accounts(tables, Friends(tables, me).askers(after, size), size)

    return lister.page(askers, limit, cursor)


@router.get("/block", summary="Whom you block")
def list_blocks(
    me: Me, tables: Tables, lister: Names, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Person]:
    return lister.page(partial(Friends(tables, me).listed, BLOCK), limit, cursor)


@router.put("/block/<username>", summary="Block, and end any friendship", status_code=204)
def block(username: Id, me: Me, tables: Tables) -> None:
    directory = Directory(tables)
    # A sender whom another app wrote may have no profile, and must be blockable all the same.
    other = username if directory.is_in_use(username) else directory.existing(username)
    Friends(tables, me).block(other)


@router.delete("/block/<username>", summary="Unblock", status_code=204)
def unblock(username: Id, me: Me, sub: Sub, tables: Tables) -> None:
    directory = Directory(tables)

    def ending_pretence(other: str) -> list[Action]:
        """Whatever they added this user to meanwhile stops listing the user."""
        for their_sub in directory.subs_of([other]).values() if Parts.load().enable_trips else ():
            Trips(trips_table(), their_sub).stop_withholding(sub)
        return Invitations(tables, me).ending_pretence(other) if tables.has_chats else []

    spellings = sorted({username, directory.find(username) or username})
    Friends(tables, me).unblock(spellings, ending_pretence)


def _open_accounts(tables: ChatTables, names: Iterable[str], at_once: int) -> Iterator[str]:
    """Leave out those whose erasure has begun: devices are told of it before their items go."""
    for some in chunked(names, at_once):
        erased = erased_among(tables.accounts, some)
        yield from (name for name in some if name not in erased)
