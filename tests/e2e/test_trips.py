from concurrent.futures import ThreadPoolExecutor

import pytest
from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core.table import Table
from afterwrite.trips.audit import audit
from afterwrite.trips.trips import Trips
from tests.e2e.api_client import unique, visitor
from tests.e2e.api_streams import Tape


def trips_table(stack):
    return Table(stack.env["tables"]["trips"])


def items_about(stack, trip):
    about = Attr("PK").eq(trip) | Attr("SK").contains(trip) | Attr("id").eq(trip)
    return list(trips_table(stack).items(where=about))


def test_a_trip_is_shared_renamed_and_left(stack):
    ada, bo, cy = (visitor(stack) for _ in range(3))
    unnamed, trip = ada.post("/trip"), ada.post("/trip", {"name": "Paris"})
    route = f"/trip/{trip['id']}"
    assert trip == {
        "id": trip["id"],
        "name": "Paris",
        "createdBy": ada.sub,
        "collaborators": [ada.sub],
        "people": [{"id": ada.sub}],
    }
    assert ada.every("/trip", "id", limit=1) == [unnamed["id"], trip["id"]]

    for other in (bo, bo, cy):
        shared = ada.put(f"{route}/collaborator/{other.sub}")
        assert other.get(route)["name"] == "Paris"
    assert shared["collaborators"] == [ada.sub, bo.sub, cy.sub]
    bo.put(f"{route}/collaborator/auth0%7Cdi", status=403)
    bo.delete(f"{route}/collaborator/{cy.sub}", 403)
    bo.delete(route, 403)

    renamed = bo.put(route, {"name": "Lyon", "createdBy": bo.sub, "collaborators": [bo.sub]})
    assert renamed == bo.get(route) == bo.put(route, {}) == shared | {"name": "Lyon"}
    stack.settle()
    assert ada.get(route) == cy.get(route) == renamed

    ada.delete(f"{route}/collaborator/{ada.sub}")
    ada.get(route, 404)
    assert bo.put(f"{route}/collaborator/auth0%7Cdi")["collaborators"] == [
        bo.sub,
        cy.sub,
        "auth0|di",
    ]
    cy.delete(f"{route}/collaborator/{cy.sub}")
    bo.delete(f"{route}/collaborator/auth0%7Cdi")
    bo.post(f"{route}/entry")
    bo.delete(f"{route}/collaborator/{bo.sub}")
    stack.settle()
    assert items_about(stack, trip["id"]) == []


def test_entries_come_back_as_they_were_sent(stack):
    ada = visitor(stack)
    route = f"/trip/{ada.post('/trip')['id']}/entry"
    fields = {
        "name": "Tower",
        "notes": "",
        "startTimestamp": 1798675646123,
        "endTimestamp": "2027-04-01T18:00:00+02:00",
        "location": {"latitude": 48.8584, "longitude": -0.1 - 0.2, "address": "Champ de Mars"},
    }
    entry, empty, last = ada.post(route, fields), ada.post(route), ada.post(route, {"name": "x"})
    one = f"{route}/{entry['id']}"
    assert entry == ada.get(one) == fields | {"id": entry["id"]}
    assert '"latitude":48.8584,' in ada.call("GET", one).text
    assert ada.get(route)["items"] == [entry, empty, last]
    assert ada.every(route, "id", limit=1) == [entry["id"], empty["id"], last["id"]]

    del entry["notes"]
    changed = ada.put(one, {"notes": None, "location": {"latitude": 0}})
    assert changed == ada.get(one) == entry | {"location": {"latitude": 0}}
    ada.delete(one)
    ada.get(one, 404)


@pytest.mark.slow
def test_a_rename_reaches_200_collaborators(stack):
    ada, table = visitor(stack), trips_table(stack)
    trip, subs = ada.post("/trip", {"name": "Before"})["id"], [unique("s") for _ in range(200)]
    for sub in subs:
        Trips(table, ada.sub).share(trip, sub)
    stack.settle()
    ada.put(f"/trip/{trip}", {"name": "After"})
    stack.settle()
    copies = [Trips(table, sub).get(trip) for sub in subs]
    assert [(copy["name"], copy["collaborators"]) for copy in copies] == [
        ("After", [ada.sub, *subs])
    ] * 200


def test_shares_made_together_all_hold(stack):
    ada = visitor(stack)
    route, subs = f"/trip/{ada.post('/trip')['id']}", [unique("s") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda sub: ada.put(f"{route}/collaborator/sub:{sub}"), subs))
    assert sorted(ada.get(route)["collaborators"]) == sorted([ada.sub, *subs])


def test_a_removed_collaborator_stays_out_when_old_records_are_replayed(stack):
    tape = Tape(stack, "PropagateTrip")
    ada, bo, cy = (visitor(stack) for _ in range(3))
    trip = ada.post("/trip", {"name": "First"})["id"]
    route = f"/trip/{trip}"
    for other in (bo, cy):
        ada.put(f"{route}/collaborator/{other.sub}")
    ada.put(route, {"name": "Second"})
    for other in (bo, cy):
        ada.delete(f"{route}/collaborator/{other.sub}")
        other.get(route, 404)
    ada.put(f"{route}/collaborator/{cy.sub}")
    latest = ada.put(route, {"name": "Third"})
    stack.settle()
    assert tape.replay('"config"') == 8
    bo.get(route, 404)
    assert bo.get("/trip")["items"] == []
    assert ada.get(route) == cy.get(route) == latest

    ada.delete(route)
    stack.settle()
    assert tape.replay('"config"') == 9
    assert items_about(stack, trip) == []


def test_deleting_a_trip_with_5000_entries_leaves_nothing(stack):
    ada, bo = visitor(stack), visitor(stack)
    trip, kept = (ada.post("/trip", {"name": name})["id"] for name in ("Doomed", "Kept"))
    ada.put(f"/trip/{trip}/collaborator/{bo.sub}")
    ada.post(f"/trip/{kept}/entry")
    entries = ({"PK": trip, "SK": f"{n:032x}", "notes": "x" * 300} for n in range(5000))
    trips_table(stack).put_many(entries)
    assert len(items_about(stack, trip)) == 5003

    ada.delete(f"/trip/{trip}")
    ada.get(f"/trip/{trip}", 404)
    bo.post(f"/trip/{trip}/entry", status=404)
    stack.settle()
    assert items_about(stack, trip) == []
    assert len(items_about(stack, kept)) == 3


def test_a_direct_write_to_the_config_is_carried_too(stack):
    tape = Tape(stack, "PropagateTrip")
    ada, bo, table = visitor(stack), visitor(stack), trips_table(stack)
    trip = ada.post("/trip", {"name": "First"})["id"]
    ada.put(f"/trip/{trip}/collaborator/{bo.sub}")
    for change in ({"name": "Second"}, {"name": None}, {"collaborators": [ada.sub]}):
        table.update({"PK": trip, "SK": "config"}, change)
    stack.settle()
    assert tape.replay('"config"') == 5
    assert ada.get(f"/trip/{trip}") == {
        "id": trip,
        "createdBy": ada.sub,
        "collaborators": [ada.sub],
        "people": [{"id": ada.sub}],
    }
    bo.get(f"/trip/{trip}", 404)


def test_the_audit_finds_and_mends_each_kind_of_drift(stack):
    ada, table, gone = visitor(stack), trips_table(stack), unique("gone")
    trip = ada.post("/trip", {"name": "Right"})["id"]
    wrong, missing, stranger = (unique("s") for _ in range(3))
    for sub in (wrong, missing):
        ada.put(f"/trip/{trip}/collaborator/sub:{sub}")
    stack.settle()

    def problems(repair=False):
        found = [drift for page in audit(table, repair=repair) for drift in page.drift]
        return sorted(d.problem for d in found if trip in str(d.keys) or gone in str(d.keys))

    assert problems() == []
    copy = table.get({"PK": f"user#{wrong}", "SK": f"trip#{trip}"})
    table.put_many(
        [
            copy | {"name": "Wrong"},
            copy | {"PK": f"user#{stranger}"},
            copy | {"SK": f"trip#{gone}", "id": gone},
            {"PK": gone, "SK": "entry"},
        ]
    )
    table.delete({"PK": f"user#{missing}", "SK": f"trip#{trip}"})
    assert (
        problems()
        == problems(repair=True)
        == [
            "a collaborator's copy of the trip is missing",
            "a collaborator's copy of the trip is wrong",
            "its trip was deleted",
            "its trip was deleted",
            "the trip does not list this collaborator",
        ]
    )
    assert problems() == []
    assert [Trips(table, sub).get(trip)["name"] for sub in (wrong, missing)] == ["Right", "Right"]
    assert list(table.items(Key("PK").eq(f"user#{stranger}"))) == []
