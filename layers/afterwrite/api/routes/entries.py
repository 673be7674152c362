"""A trip's entries."""

from datetime import datetime
from typing import Annotated, Required

from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import Field, PlainValidator
from typing_extensions import TypedDict

from afterwrite.api.inputs import Id, Input, LongText, Name, Sub
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Paging
from afterwrite.api.values import shaped, stored
from afterwrite.core.items import Item
from afterwrite.trips.entries import Entries
from afterwrite.trips.tables import trips_table

router = APIGatewayHttpRouter()

_LONGEST_TIME = 64


def _timestamp(value: object) -> object:
    """Kept as it was sent: the client knows its unit and zone."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    try:
        if isinstance(value, str) and len(value) <= _LONGEST_TIME and datetime.fromisoformat(value):
            return value
    except ValueError:
        pass
    raise ValueError("must be a number, or an ISO 8601 date or time")


Timestamp = int | float | str
NewTimestamp = Annotated[Timestamp, PlainValidator(_timestamp, json_schema_input_type=float | str)]


class Location(TypedDict, total=False):
    latitude: Annotated[float, Field(ge=-90, le=90)] | None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None
    address: Annotated[str, Field(max_length=2000)] | None


class EntryFields(Input):
    name: Name | None = None
    notes: LongText | None = None
    start_timestamp: NewTimestamp | None = None
    end_timestamp: NewTimestamp | None = None
    location: Location | None = None

    def sent(self) -> Item:
        return dict(stored(self.model_dump(by_alias=True, exclude_unset=True)))


class Entry(TypedDict, total=False):
    id: Required[str]
    name: str
    notes: str
    startTimestamp: Timestamp
    endTimestamp: Timestamp
    location: Location


@router.post("/trip/<tripId>/entry", summary="Add an entry", status_code=201)
def create_entry(tripId: Id, body: EntryFields, sub: Sub) -> Entry:
    return shaped(Entry, Entries(trips_table(), sub, tripId).create(body.sent()))


@router.get("/trip/<tripId>/entry", summary="A trip's entries, oldest first")
def list_entries(
    tripId: Id, sub: Sub, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Entry]:
    return paging.of_items(Entries(trips_table(), sub, tripId).all, limit, cursor)


@router.get("/trip/<tripId>/entry/<entryId>", summary="One entry")
def get_entry(tripId: Id, entryId: Id, sub: Sub) -> Entry:
    return shaped(Entry, Entries(trips_table(), sub, tripId).get(entryId))


@router.put("/trip/<tripId>/entry/<entryId>", summary="Set an entry's fields. null removes one")
def update_entry(tripId: Id, entryId: Id, body: EntryFields, sub: Sub) -> Entry:
    return shaped(Entry, Entries(trips_table(), sub, tripId).update(entryId, body.sent()))


@router.delete("/trip/<tripId>/entry/<entryId>", summary="Delete an entry", status_code=204)
def delete_entry(tripId: Id, entryId: Id, sub: Sub) -> None:
    Entries(trips_table(), sub, tripId).delete(entryId)
