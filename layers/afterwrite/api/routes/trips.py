"""Trips and their collaborators. These go by the token's `sub`, and need no username."""

from contextlib import suppress
from functools import partial
from typing import Annotated, NotRequired

from aws_lambda_powertools.event_handler import Depends, Response
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from typing_extensions import TypedDict

from afterwrite.api import trips_by_name
from afterwrite.api.collaborators import Collaborators
from afterwrite.api.ids import Id, Who
from afterwrite.api.inputs import Caller, IfMatch, Input, Name, Sub, Tables
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Paging
from afterwrite.api.repeats import First
from afterwrite.api.values import shaped
from afterwrite.chat.people.directory import refuse_while_erasing
from afterwrite.chat.people.invitations import not_to_be_added
from afterwrite.chat.people.receipts import commit
from afterwrite.core.items import Item
from afterwrite.core.refusals import NotFound
from afterwrite.trips.etags import etag_of
from afterwrite.trips.items import new_id, present
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips

router = APIGatewayHttpRouter()

_PEOPLE_IN_A_LIST = 20


class NewTrip(Input):
    name: Name | None = None


class TripFields(NewTrip):
    read_only = ("id", "createdBy", "collaborators", "people")


class Collaborator(TypedDict):
    """`id` is their `sub`. The rest is their public profile, if they have a username."""

    id: str
    username: NotRequired[str]
    displayName: NotRequired[str]
    avatarUrl: NotRequired[str]


class Trip(TypedDict):
    """The first of `collaborators` is the owner. In a list, `people` has only the first 20."""

    id: str
    name: NotRequired[str]
    createdBy: str
    collaborators: list[str]
    people: list[Collaborator]


def _collaborators(caller: Caller, tables: Tables) -> Collaborators:
    return Collaborators(tables, caller)


People = Annotated[Collaborators, Depends(_collaborators)]


@router.post("/trip", summary="Start a trip", status_code=201)
def create_trip(body: NewTrip, sub: Sub, people: People, first: First) -> Response[Trip]:
    trip_id = first["id"] if first else new_id()
    trips = Trips(trips_table(), sub, commit=partial(commit, id=trip_id))
    if first is None:
        refuse_while_erasing(people.caller)
        trips.create(trip_id, body.name)
    return _tagged(201, people, present(trips.draft(trip_id, body.name).seen_by(sub)))


@router.get("/trip", summary="Your trips, oldest first")
def list_trips(
    sub: Sub, people: People, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Trip]:
    trips_by_name.claim(people.tables, people.caller)
    named = partial(people.named_in, most=_PEOPLE_IN_A_LIST)
    return paging.of_items(Trips(trips_table(), sub).all, limit, cursor, complete=named)


@router.get("/trip/<tripId>", summary="One trip")
def get_trip(tripId: Id, sub: Sub, people: People) -> Response[Trip]:
    return _tagged(200, people, Trips(trips_table(), sub).get(tripId))


@router.put("/trip/<tripId>", summary="Rename a trip")
def update_trip(
    tripId: Id, body: TripFields, sub: Sub, people: People, first: First, if_match: IfMatch = None
) -> Response[Trip]:
    if first is not None:
        return _repeated(tripId, sub, people)
    trips = Trips(trips_table(), sub, if_match, commit)
    if "name" in body.model_fields_set:
        return _tagged(200, people, trips.rename(tripId, body.name, people.blockers()))
    return _tagged(200, people, trips.current(tripId))


@router.delete("/trip/<tripId>", summary="Delete your trip, for everyone", status_code=204)
def delete_trip(tripId: Id, sub: Sub, if_match: IfMatch = None) -> None:
    Trips(trips_table(), sub, if_match, commit).delete(tripId)


@router.put("/trip/<tripId>/collaborator/<who>", summary="Share your trip")
def add_collaborator(
    tripId: Id, who: Who, sub: Sub, people: People, first: First, if_match: IfMatch = None
) -> Response[Trip]:
    if first is not None:
        return _repeated(tripId, sub, people)
    trips = Trips(trips_table(), sub, if_match, commit)
    listed = trips.get(tripId)["collaborators"]  # so a stranger learns nothing of `who`
    other = people.sub_of(who)
    if other not in listed and people.is_closed_to_caller(other):
        raise not_to_be_added("who")
    trip = trips.share(tripId, other, is_blocked=people.blocks_caller(other))
    return _tagged(200, people, trip)


@router.delete(
    "/trip/<tripId>/collaborator/<who>", summary="Leave, or remove someone", status_code=204
)
def remove_collaborator(
    tripId: Id, who: Who, sub: Sub, people: People, if_match: IfMatch = None
) -> None:
    trips = Trips(trips_table(), sub, if_match, commit)
    others = people.listed_as(who, trips.current(tripId)["collaborators"])
    if others[0] == sub:
        trips.leave(tripId, people.known)
    else:
        trips.remove(tripId, *(other for other in others if other != sub))


def _repeated(trip_id: str, sub: str, people: Collaborators) -> Response[Trip]:
    """The trip as it is now. A repeat may come from someone who no longer has it."""
    with suppress(NotFound):
        return _tagged(200, people, Trips(trips_table(), sub).current(trip_id))
    return _tagged(200, people, {"id": trip_id, "createdBy": "", "collaborators": []})


def _tagged(status: int, people: Collaborators, trip: Item) -> Response[Trip]:
    (named,) = people.named_in([trip])
    return Response(status, "application/json", shaped(Trip, named), {"ETag": etag_of(trip)})
