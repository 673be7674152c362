"""Sharing by username, and edits that meet."""

import pytest

from afterwrite.core.table import Table
from tests.world.ops import Operator


def test_a_trip_is_shared_by_username_and_shows_names(api):
    ada, bo = api.users("ada bo")
    bo.put("/me", {"displayName": "Bo K"})
    route = f"/trip/{ada.post('/trip')['id']}"
    ada.put(f"{route}/collaborator/sub:not-yet-signed-in")
    assert ada.put(f"{route}/collaborator/BO")["people"] == [
        {"id": ada.sub, "username": "ada"},
        {"id": "not-yet-signed-in"},
        {"id": bo.sub, "username": "bo", "displayName": "Bo K"},
    ]
    ada.delete(f"{route}/collaborator/ada")
    assert bo.put(route, {})["collaborators"] == [bo.sub, "not-yet-signed-in"]
    assert bo.delete(f"{route}/collaborator/bo", 409)["code"] == "no_next_owner"

    newcomer = api.visitor("not-yet-signed-in")
    assert len(newcomer.every("/trip", "id")) == 1
    bo.delete(f"{route}/collaborator/bo")
    newcomer.delete(route)


def test_a_trip_with_its_names_takes_four_reads(api, world):
    ada, *others = api.users("ada bo cy di")
    route = f"/trip/{ada.post('/trip')['id']}"
    for other in others:
        ada.put(f"{route}/collaborator/{other.name}")
    used = world.meter("Api")
    assert len(ada.get(route)["people"]) == used["requests"] == 4


def test_a_known_sub_wins_over_a_username(api):
    ada, named = api.users("ada 1234")
    api.visitor("1234").get("/trip")
    api.visitor("5678").get("/trip")
    route = f"/trip/{ada.post('/trip')['id']}"
    assert ada.put(f"{route}/collaborator/1234")["collaborators"] == [ada.sub, "1234"]
    named.get(route, 404)
    api.visitor().post("/user", {"username": "5678"}, 409)
    api.write("Users", "unbound", "config")
    assert ada.put(f"{route}/collaborator/unbound", status=409)["code"] == "no_login"


def test_the_second_of_two_edits_is_told_of_the_first(api, world):
    ada, bo = api.users("ada bo")
    trip = f"/trip/{ada.post('/trip')['id']}"
    ada.put(f"{trip}/collaborator/bo")
    fields = {"notes": "first", "startTimestamp": 5.0, "location": {"latitude": 1e-7}}
    made = ada.call("POST", f"{trip}/entry", fields)
    entry = f"{trip}/entry/{made.json()['id']}"
    assert made.headers["ETag"] == bo.call("GET", entry).headers["ETag"]
    for route, field in ((entry, "notes"), (trip, "name")):
        read = {"If-Match": bo.call("GET", route).headers["ETag"]}
        first = ada.call("PUT", route, {field: "ada's"}, headers=read)
        assert bo.put(route, {field: "bo's"}, 412, headers=read)["code"] == "stale"
        ada.delete(route, 412, headers=read)
        world.settle()
        now = bo.call("GET", route)
        assert (now.json()[field], now.headers["ETag"]) == ("ada's", first.headers["ETag"])
        bo.put(route, now.json() | {field: "both"}, headers={"If-Match": now.headers["ETag"]})
        bo.put(route, {field: "any"}, headers={"If-Match": "*"})


def test_an_edit_that_lands_between_the_check_and_the_write_is_noticed(api, world):
    (ada,) = api.users("ada")
    trip = ada.post("/trip")["id"]
    made = ada.call("POST", f"/trip/{trip}/entry", {"notes": "first"})
    key = {"PK": {"S": trip}, "SK": {"S": made.json()["id"]}}

    def intercept(call, answer):
        if call.operation == "TransactWriteItems":
            world.intercept = None
            item = {"TableName": "TripsTable", "Item": key | {"notes": {"S": "just before"}}}
            world.services.tables.answer("PutItem", item)
        return answer(call)

    world.intercept = intercept
    route = f"/trip/{trip}/entry/{made.json()['id']}"
    ada.put(route, {"notes": "mine"}, 412, headers={"If-Match": made.headers["ETag"]})
    assert ada.get(route)["notes"] == "just before"


@pytest.mark.parametrize(
    ("start", "end", "status"),
    [
        ("2027-04-02", "2027-04-01", 422),
        ("2027-04-01T18:00", "2027-04-01", 200),
        ("2027-04-01T18:00", "2027-04-01T17:00", 422),
        ("2027-04-01T18:00+09:00", "2027-04-01T12:00-04:00", 200),
        ("2027-04-01T18:00Z", "2027-04-01T12:00", 200),  # it may be local time in New York
        (1806580800000, 1806580801, 200),  # milliseconds, then seconds
        (1806580801, 1806580800000, 422),
        (1806580800, "2027-03-01T00:00Z", 422),
        (2, 1.5, 422),
    ],
)
def test_an_entry_cannot_end_before_it_starts(api, start, end, status):
    ada = api.visitor()
    entries = f"/trip/{ada.post('/trip')['id']}/entry"
    entry = ada.post(entries, {"startTimestamp": start})["id"]
    ada.put(f"{entries}/{entry}", {"endTimestamp": end}, status)


def test_a_collaborator_whom_a_program_adds_gets_the_trip(api, world):
    ada, bo = api.visitor(), api.visitor()
    config = {"PK": "direct", "SK": "config", "name": "Oslo", "createdBy": ada.sub}
    for subs in ([ada.sub], [ada.sub, bo.sub]):
        Table("TripsTable").put(config | {"collaborators": subs})
        world.settle()
    assert ada.get("/trip/direct") == bo.get("/trip/direct")
    assert bo.every("/trip", "name") == ["Oslo"]


def first_release_user(api, name):
    """Their login does not say when the name was registered."""
    client = api.user(name)
    Table("AccountsTable").update({"PK": f"sub#{client.sub}", "SK": "sub"}, {"registeredAt": None})
    return client


def stored_trip(world, trip_id, created_by, *collaborators):
    config = {"PK": trip_id, "SK": "config", "createdBy": created_by}
    Table("TripsTable").put(config | {"collaborators": list(collaborators)})
    world.settle()


def test_a_trip_that_lists_a_username_in_place_of_a_sub_goes_to_that_user(api, world):
    (ada, cy), bo = api.users("ada cy"), first_release_user(api, "bo")
    stored_trip(world, "alone", ada.sub, "bo")
    stored_trip(world, "shared", ada.sub, ada.sub, "Bo")
    stored_trip(world, "twice", ada.sub, "bo", cy.sub, bo.sub)
    assert bo.every("/trip", "id") == ["alone", "shared", "twice"]
    world.settle()
    assert bo.every("/trip", "collaborators") == [[bo.sub], [ada.sub, bo.sub], [bo.sub, cy.sub]]
    bo.delete("/trip/alone")
    bo.delete("/trip/twice/collaborator/cy")
    world.settle()
    assert ada.every("/trip", "collaborators") == [[ada.sub, bo.sub]]
    assert Operator(world).verify() == []
    used = world.meter("Api")
    bo.get("/trip")
    assert used["requests"] == 4


def test_a_username_claims_no_trip_that_may_be_meant_for_someone_else(api, world):
    (eve,) = api.users("eve")
    signed_in, creator, blocker = (first_release_user(api, name) for name in ("12", "34", "bo"))
    api.visitor("12").get("/trip")
    blocker.block(eve)
    stored_trip(world, "one", eve.sub, "12", "34", "bo", "newcomer")
    stored_trip(world, "two", "34", "34")
    for client in (signed_in, creator, blocker, api.user("newcomer")):
        assert client.every("/trip", "id") == []


def test_erasing_a_user_takes_their_name_out_of_trips_that_list_it(api, world):
    (ada,), her = api.users("ada"), first_release_user(api, "quillon")
    stored_trip(world, "alone", ada.sub, "quillon")
    stored_trip(world, "shared", "gone", "Quillon", ada.sub)
    her.delete("/me")
    world.settle()
    assert ada.every("/trip", "collaborators") == [[ada.sub]]
    assert "quillon" not in str(world.items("TripsTable")).lower()


@pytest.mark.parametrize("who", ["max", "max@example.com", "12345"])
def test_what_could_be_a_name_or_an_address_must_be_known(api, who):
    (ada,) = api.users("ada")
    route = f"/trip/{ada.post('/trip')['id']}/collaborator"
    assert ada.put(f"{route}/{who}", status=404)["code"] == "no_user"
    for newcomer in (f"sub:{who}", "auth0|1", "0c1f3a52-7b1e-4c55-9d0e-2f6a8b9c1d20"):
        assert ada.put(f"{route}/{newcomer}")["collaborators"][-1] == newcomer.removeprefix("sub:")


def test_removing_a_name_that_a_trip_lists_removes_its_owner_too(api, world):
    ada, max_ = api.users("ada max")
    stored_trip(world, "old", ada.sub, ada.sub, "max", max_.sub)
    ada.delete("/trip/old/collaborator/max")
    assert (ada.get("/trip/old")["collaborators"], max_.every("/trip", "id")) == ([ada.sub], [])


def test_an_entrys_id_cannot_be_chosen_or_changed(api):
    ada = api.visitor()
    entries = f"/trip/{ada.post('/trip')['id']}/entry"
    assert ada.post(entries, {"id": "mine"}, 422)["field"] == "id"
    entry = ada.post(entries)
    assert ada.put(f"{entries}/{entry['id']}", {"id": "mine"}, 422)["field"] == "id"
    assert ada.put(f"{entries}/{entry['id']}", entry) == entry


def test_a_collaborator_whom_a_program_removes_loses_the_trip(api, world):
    ada, bo = api.visitor(), api.visitor()
    for subs in ([ada.sub, bo.sub], [ada.sub]):
        stored_trip(world, "direct", ada.sub, *subs)
        assert bo.every("/trip", "id") == ["direct"] * (bo.sub in subs)
