"""Trips and their collaborators. These go by the token's `sub`, and need no username."""

from collections.abc import Iterator
from typing import Annotated, NotRequired

from aws_lambda_powertools.event_handler import Depends
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from typing_extensions import TypedDict

from afterwrite.api.inputs import Id, Input, Name, OtherSub, Sub
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Paging
from afterwrite.api.values import shaped
from afterwrite.core.items import Item
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips

router = APIGatewayHttpRouter()


class TripFields(Input):
    name: Name | None = None


class Trip(TypedDict):
    """The first of `collaborators` is the owner."""

    id: str
    name: NotRequired[str]
    createdBy: str
    collaborators: list[str]


def _trips(caller: Sub) -> Trips:
    return Trips(trips_table(), caller)


Mine = Annotated[Trips, Depends(_trips)]


@router.post("/trip", summary="Start a trip", status_code=201)
def create_trip(body: TripFields, trips: Mine) -> Trip:
    return shaped(Trip, trips.create(body.name).to_item())


@router.get("/trip", summary="Your trips, oldest first")
def list_trips(
    trips: Mine, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Trip]:
    def items(after: str | None, size: int) -> Iterator[Item]:
        return (trip.to_item() for trip in trips.all(after, size))

    return paging.of_items(items, limit, cursor)


@router.get("/trip/<tripId>", summary="One trip")
def get_trip(tripId: Id, trips: Mine) -> Trip:
    return shaped(Trip, trips.get(tripId).to_item())


@router.put("/trip/<tripId>", summary="Rename a trip")
def update_trip(tripId: Id, body: TripFields, trips: Mine) -> Trip:
    named = "name" in body.model_fields_set
    return shaped(Trip, (trips.rename(tripId, body.name) if named else trips.get(tripId)).to_item())


@router.delete("/trip/<tripId>", summary="Delete your trip, for everyone", status_code=204)
def delete_trip(tripId: Id, trips: Mine) -> None:
    trips.delete(tripId)


@router.put("/trip/<tripId>/collaborator/<sub>", summary="Share your trip")
def add_collaborator(tripId: Id, sub: OtherSub, trips: Mine) -> Trip:
    return shaped(Trip, trips.share(tripId, sub).to_item())


@router.delete(
    "/trip/<tripId>/collaborator/<sub>", summary="Leave, or remove someone", status_code=204
)
def remove_collaborator(tripId: Id, sub: OtherSub, trips: Mine) -> None:
    trips.revoke(tripId, sub)
