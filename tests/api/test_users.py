"""Profiles, other apps' users, and stacks with one part."""

import time

import pytest

from afterwrite.core.table import Table
from tests.world.deployment import deployed
from tests.world.ops import Operator

ADOPTED = {"ExistingUsersTable": "UsersTable", "ProfileFields": "bio,city"}


def test_a_value_that_was_stored_as_private_is_public_only_once_it_is_set_again(api):
    ada, bo = api.users("ada bo")
    api.write("Users", "ada", "config", displayName="Legal Name", avatarUrl=7)
    ada.put("/me", {"bio": "private"})
    assert bo.get("/user/ADA") == {"username": "ada"}
    ada.put("/me", ada.get("/me"))
    assert bo.get("/user/ada") == {"username": "ada", "displayName": "Legal Name"}
    ada.put("/me", {"displayName": None})
    assert bo.get("/user/ada") == {"username": "ada"}


def test_a_profile_can_be_sent_back_after_another_device_has_logged_in(api, world):
    (ada,) = api.users("ada")
    read = ada.post("/me/login", status=200)
    world.wait(60)
    latest = ada.post("/me/login", status=200)
    assert ada.put("/me", read | {"bio": "new"}) == latest | {"bio": "new"}
    assert ada.put("/me", {"lastLogin": read["lastLogin"]}, 422)["field"] == "lastLogin"


@pytest.mark.parametrize("world", [ADOPTED], indirect=True)
def test_on_an_adopted_table_only_the_listed_fields_are_reached(api, world):
    world.services.tables.create("UsersTable", deployed().tables["UsersTable"])
    (ada,) = api.users("ada")
    theirs = {"passwordHash": "x1", "role": "user"}
    api.write("Users", "ada", "config", bio="mine", **theirs)
    assert ada.get("/me") == {"id": ada.sub, "username": "ada", "bio": "mine"}
    for field in ("role", "passwordHash", "isAdmin"):
        assert ada.put("/me", {field: "admin"}, 422)["field"] == field
    changed = ada.put("/me", {"city": "Oslo", "displayName": "Ada"})
    logged_in = ada.post("/me/login", status=200)
    assert set(logged_in) - {"lastLogin"} == set(changed)
    assert set(changed) == {"id", "username", "bio", "city", "displayName"}
    assert theirs.items() <= world.items("UsersTable")[0].items()


@pytest.mark.parametrize("world", [{"EnableChat": "false"}], indirect=True)
def test_trips_alone_have_usernames_profiles_blocks_and_erasure(api, world):
    ada, bo, eve = api.users("ada bo eve")
    ada.put("/me", {"displayName": "Ada Quill"})
    bo.block(eve)
    for owner in (ada, eve):
        owner.put(f"/trip/{owner.post('/trip', {'name': owner.name})['id']}/collaborator/bo")
    assert bo.every("/trip", "name") == ["ada"]
    assert bo.session.get(f"{bo.url}/inbox").json()["code"] == "no_route"
    bo.delete("/block/eve")
    ada.delete("/me")
    world.settle()
    assert "Quill" not in str([world.items(table) for table in world.deployment.tables])
    assert bo.every("/trip", "collaborators") == [[bo.sub]]
    assert Operator(world).failures() == []


@pytest.mark.parametrize("world", [{"EnableTrips": "false"}], indirect=True)
def test_chat_alone_serves_no_trips(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.private(bo)
    ada.say(chat, "hello")
    world.settle()
    assert bo.texts(chat) == ["hello"]
    assert bo.session.get(f"{bo.url}/trip").json()["code"] == "no_route"
    ada.delete("/me")
    world.settle()
    assert bo.texts(chat) == Operator(world).failures() == []


def test_a_hundred_of_another_apps_users_are_found_in_few_requests(api, world):
    (ada,) = api.users("ada")
    names = [f"{'Person' if n % 2 else 'person'}.McCoy{n}" for n in range(1000)]
    Table("UsersTable").put_many({"PartitionKey": name, "SortKey": "config"} for name in names)
    used = world.meter("Api")
    chat = ada.post("/chat", {"type": "group", "members": [name.upper() for name in names[::10]]})
    assert used["requests"] <= 25
    members = ada.every(f"/chat/{chat['id']}/member", "username", limit=100)
    assert members == sorted(["ada", *names[::10]])


@pytest.mark.parametrize("authors", [1, 1000])
def test_a_thousand_hidden_stories_are_passed_in_few_requests(api, world, authors):
    (ada,) = api.users("ada")
    ada.post("/story", {"text": "mine"})
    world.settle()
    hidden = {"PK": "stories#ada", "text": "x", "expiresAt": int(time.time()) + 3600}
    Table("InboxTable").put_many(
        hidden | {"SK": f"2099-{n:04}", "author": f"former{n % authors}"} for n in range(1000)
    )
    used = world.meter("Api")
    assert [story["text"] for story in ada.get("/story?limit=1")["items"]] == ["mine"]
    assert used["requests"] <= 15


def test_search_needs_two_characters(api):
    (ada,) = api.users("ada")
    for query in ("", "?prefix=", "?prefix=a"):
        assert ada.get(f"/user{query}", 422)["field"] == "prefix"
    assert ada.every("/user", "username", prefix="AD") == ["ada"]
