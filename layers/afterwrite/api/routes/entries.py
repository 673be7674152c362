"""A trip's entries."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated, Required

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import Field, PlainValidator
from typing_extensions import TypedDict

from afterwrite.api.ids import Id
from afterwrite.api.inputs import IfMatch, Input, LongText, Name, Sub
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Paging
from afterwrite.api.repeats import First
from afterwrite.api.values import shaped
from afterwrite.chat.people.receipts import commit
from afterwrite.core.items import Item
from afterwrite.core.refusals import Invalid, NotFound
from afterwrite.trips.entries import Entries
from afterwrite.trips.etags import etag_of
from afterwrite.trips.items import new_id, present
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


class NewLocation(Input):
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    address: Annotated[str, Field(max_length=2000)] | None = None


class EntryFields(Input):
    """The API chooses an entry's `id`. A PUT may send it back, but cannot change it."""

    id: str | None = Field(None, exclude=True)
    name: Name | None = None
    notes: LongText | None = None
    start_timestamp: NewTimestamp | None = None
    end_timestamp: NewTimestamp | None = None
    location: NewLocation | None = None


class Location(TypedDict, total=False):
    latitude: float | None
    longitude: float | None
    address: str | None


class Entry(TypedDict, total=False):
    id: Required[str]
    name: str
    notes: str
    startTimestamp: Timestamp
    endTimestamp: Timestamp
    location: Location


@router.post("/trip/<tripId>/entry", summary="Add an entry", status_code=201)
def create_entry(tripId: Id, body: EntryFields, sub: Sub, first: First) -> Response[Entry]:
    entry_id, fields = first["id"] if first else new_id(), body.sent()
    if first is None:
        _must_have_id(body, None)
        Entries(trips_table(), sub, tripId, partial(commit, id=entry_id)).create(entry_id, fields)
    return _tagged(201, {"id": entry_id} | present(fields))


@router.get("/trip/<tripId>/entry", summary="A trip's entries, oldest first")
def list_entries(
    tripId: Id, sub: Sub, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Entry]:
    return paging.of_items(Entries(trips_table(), sub, tripId).all, limit, cursor)


@router.get("/trip/<tripId>/entry/<entryId>", summary="One entry")
def get_entry(tripId: Id, entryId: Id, sub: Sub) -> Response[Entry]:
    return _tagged(200, Entries(trips_table(), sub, tripId).get(entryId))


@router.put("/trip/<tripId>/entry/<entryId>", summary="Set an entry's fields. null removes one")
def update_entry(
    tripId: Id, entryId: Id, body: EntryFields, sub: Sub, first: First, if_match: IfMatch = None
) -> Response[Entry]:
    entries = Entries(trips_table(), sub, tripId, commit)
    if first is None:
        _must_have_id(body, entryId)
        return _tagged(200, entries.update(entryId, body.sent(), if_match))
    with suppress(NotFound):
        return _tagged(200, entries.get(entryId))
    return _tagged(200, {"id": entryId})


@router.delete("/trip/<tripId>/entry/<entryId>", summary="Delete an entry", status_code=204)
def delete_entry(tripId: Id, entryId: Id, sub: Sub, if_match: IfMatch = None) -> None:
    Entries(trips_table(), sub, tripId, commit).delete(entryId, if_match)


def _must_have_id(body: EntryFields, entry_id: str | None) -> None:
    if body.id not in (None, entry_id):
        raise Invalid("is chosen by the API, and cannot be set or changed", "id")


def _tagged(status: int, entry: Item) -> Response[Entry]:
    return Response(status, "application/json", shaped(Entry, entry), {"ETag": etag_of(entry)})
