"""The stream functions behind the API, with slow calls, long outages and odd records."""

import copy
import time

import pytest

from afterwrite.chat.push.sockets import Sockets
from afterwrite.core.table import Table
from afterwrite.trips.items import Trip
from tests.world.ops import Operator

TRIPS = Table("TripsTable")


def large_trips(world, count, people):
    subs = [f"{n:036}" for n in range(people)]
    trips = [Trip(id=f"trip{n}", created_by=subs[0], collaborators=subs) for n in range(count)]
    TRIPS.put_many(trip.copy_for(sub) for trip in trips for sub in subs)
    TRIPS.put_many(trip.config() for trip in trips)
    world.settle()
    return trips


@pytest.mark.parametrize("world", [{"EnableChat": "false"}], indirect=True)
@pytest.mark.slow
def test_a_full_batch_of_large_trips_is_renamed_and_deleted_with_slow_calls(world):
    trips = large_trips(world, 20, 60)
    world.slow(6.0)  # small trips with very slow calls stand in for large ones, at less cost
    for number in range(5):
        TRIPS.put_many(trip.config() | {"name": f"name {number}"} for trip in trips)
    world.settle()
    assert {item["name"] for item in world.items("TripsTable")} == {"name 4"}
    TRIPS.delete_many({"PK": trip.id, "SK": "config"} for trip in trips)
    world.settle()
    assert world.items("TripsTable") == Operator(world).failures() == []


def story(author, number):
    now = int(time.time())
    about = {"id": f"{number:03}", "author": author, "text": "first snow", "postedAt": "2027"}
    return {"PK": f"story#{author}", "SK": f"{number:03}", "expiresAt": now + 86400} | about


@pytest.mark.slow
def test_a_full_batch_of_stories_is_delivered_with_slow_calls(world):
    friends = [("popular", f"fan{n}") for n in range(700)] + [("ada", "bo")]
    Table("UsersTable").put_many({"PartitionKey": a, "SortKey": f"friend_{b}"} for a, b in friends)
    Table("AccountsTable").put_many(story("ada" if n % 50 else "popular", n) for n in range(100))
    world.slow(1.0)
    world.settle()
    copies = [item for item in world.items("InboxTable") if "text" in item]
    assert (len(copies), Operator(world).failures()) == (98 * 2 + 2 * 701, [])


@pytest.mark.slow
def test_a_full_batch_of_each_kind_of_push_is_sent_with_slow_calls(api, world):
    names = [f"user{n}" for n in range(250)]
    accounts, sockets = Table("AccountsTable"), world.services.sockets
    accounts.put_many({"PK": f"sub#{n}", "SK": "sub", "sub": n, "username": n} for n in names)
    for name in names:
        sockets.open(name)
        Sockets(accounts).add(name, name, int(time.time()) + 7200)
    Table("ChatsTable").put_many(
        {"PartitionKey": f"chat{chat}", "SortKey": f"member_{name}"}
        for chat in range(4)
        for name in names
    )
    for chat in range(4):
        api.write(
            "Chats", f"chat{chat}", f"message_{int(time.time()) + 1}", sender="user0", text="x"
        )
    copies = ({"id": f"trip{n}", "SK": f"trip#trip{n}"} for n in range(4))
    TRIPS.put_many(c | {"PK": f"user#{name}", "user": name} for c in copies for name in names)
    world.slow(1.0)
    world.settle()
    for name in names:
        assert len({frame for frame in sockets.frames[name] if "joined" not in str(frame)}) == 8
    assert Operator(world).failures() == []


def test_a_story_that_an_outage_outlasts_is_listed_and_one_that_was_shown_is_not(api, world):
    (ada,) = api.users("ada")
    ada.post("/story", {"text": "shown"})
    world.settle()
    world.outage("dynamodb", hours=30)
    world.streams["FanOutStory"].longest_pause = 1800
    Table("AccountsTable").put(story("ada", 1))
    world.settle()
    world.wait(30 * 3600)
    world.expire_items()
    shown = next(r for r in world.records["AccountsTable"] if "shown" in str(r))
    world.invoke("FanOutStory", {"Records": [shown]})
    Operator(world).redrive()
    (failure,) = Operator(world).failures()
    assert "24 hours were over" in failure.reason and "001" in str(failure.keys)


@pytest.mark.parametrize("function", ["PropagateTrip", "FanOutStory", "PushMessage", "PushTrip"])
def test_a_record_without_its_images_is_set_aside_with_the_cause(api, world, function):
    ada, bo = api.users("ada bo")
    ada.post("/story", {"text": "x"})
    ada.say(ada.group(bo), "x")
    ada.post("/trip")
    world.settle()
    mapping = world.streams[function]
    records = world.records[mapping.table]
    records = copy.deepcopy([record for record in records if mapping.accepts(record)])
    for record in records:
        del record["dynamodb"]["NewImage"]
    world.invoke(function, {"Records": records})
    reasons = [failure.reason for failure in Operator(world).failures()]
    assert reasons and all("NEW_AND_OLD_IMAGES" in reason for reason in reasons)


def test_one_trip_that_cannot_be_mended_does_not_stop_verify(world):
    (healthy,) = large_trips(world, 1, 2)
    too_long_for_a_copy = Trip(
        id="huge", name="x" * 409_400, created_by="a", collaborators=["b" * 60]
    )
    TRIPS.put_many(
        [
            too_long_for_a_copy.config(),
            {"PK": "damaged", "SK": "config", "collaborators": 7},
            {"PK": "user#a", "SK": "trip#odd", "id": "x" * 3000},
        ]
    )
    TRIPS.delete({"PK": f"user#{healthy.collaborators[1]}", "SK": "trip#trip0"})
    drift = Operator(world).verify(repair=True)
    assert {d.keys["PK"] for d in drift if not d.repairable} == {"huge", "damaged", "user#a"}
    assert TRIPS.get({"PK": f"user#{healthy.collaborators[1]}", "SK": "trip#trip0"})
