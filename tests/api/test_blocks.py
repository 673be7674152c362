"""A block stops everything new from that person, to whom it all still seems to succeed."""

import pytest

from afterwrite.core.table import Table
from tests.world.ops import Operator


@pytest.fixture(params=["through the API", "by another app"])
def block(request, api):
    if request.param == "through the API":
        return lambda blocker, other: blocker.block(other)
    return lambda blocker, other: api.write("Users", blocker.name, f"block_{other.name}")


def test_an_edit_does_not_reach_the_blocker_but_a_delete_does(api, world, block):
    bo, eve = api.users("bo eve")
    chat = eve.group(bo)
    one = f"/chat/{chat}/message/{eve.say(chat, 'polite')['id']}"
    world.settle()
    block(bo, eve)
    eve.put(one, {"text": "abuse"})
    world.settle()
    assert [bo.get(one)["text"], *bo.texts(chat), *bo.every("/inbox", "snippet")] == ["polite"] * 3
    eve.delete(one)
    world.settle()
    assert bo.texts(chat) == []


def test_the_blocker_is_brought_into_no_chat(api, world, block):
    bo, cy, eve = api.users("bo cy eve")
    reopened = eve.private(bo)
    bo.delete(f"/chat/{reopened}/member/bo")
    block(bo, eve)
    block(cy, eve)
    made, added_to = eve.group(bo), eve.group()
    eve.put(f"/chat/{added_to}/member/bo", status=204)
    assert eve.private(bo) == reopened
    for chat in (made, added_to, reopened):
        assert eve.every(f"/chat/{chat}/member", "username", limit=1) == ["bo", "eve"]
        eve.say(chat, "abuse")
    new = eve.private(cy, name="abuse")
    assert eve.get(f"/chat/{new}")["partner"] == {"username": "cy"}
    eve.put(f"/chat/{new}/member/cy", status=204)
    world.settle()
    for blocker in (bo, cy):
        assert blocker.get("/chat")["items"] == blocker.get("/inbox")["items"] == []

    eve.put(f"/chat/{made}/admin/bo", status=204)
    eve.delete(f"/chat/{made}/member/bo")
    assert eve.every(f"/chat/{made}/member", "username") == ["eve"]

    cy.delete("/block/eve")
    eve.say(new, "sorry")
    world.settle()
    assert cy.texts(new) == ["sorry"]
    assert "name" not in cy.get(f"/chat/{new}")


def test_the_blocker_keeps_a_groups_name_until_someone_else_changes_it(api, world, block):
    bo, cy, eve = api.users("bo cy eve")
    chat = eve.post("/chat", {"type": "group", "name": "Polite", "members": ["bo", "cy"]})["id"]
    route = f"/chat/{chat}"
    cy.say(chat, "hello")
    world.settle()
    block(bo, eve)
    for name in ("abuse", "more abuse"):
        assert eve.put(route, {"name": name})["name"] == cy.get(route)["name"] == name
        names = [bo.get(route)["name"], *bo.every("/chat", "name"), *bo.every("/inbox", "name")]
        assert names == ["Polite"] * 3
    eve.put(f"{route}/admin/cy", status=204)
    cy.put(route, {"name": "Calm"})
    assert bo.get(route)["name"] == "Calm"


def test_the_blocker_keeps_the_profile_as_it_was(api, world, block):
    bo, cy, eve = api.users("bo cy eve")
    eve.put("/me", {"displayName": "Eve"})
    chat, trip = eve.private(bo), eve.post("/trip")["id"]
    eve.put(f"/trip/{trip}/collaborator/bo")
    eve.say(chat, "hello")
    world.settle()
    block(bo, eve)
    for name in ("abuse", "more abuse"):
        eve.put("/me", {"displayName": name, "avatarUrl": "https://example.com/abuse.png"})
    before = {"username": "eve", "displayName": "Eve"}
    assert bo.get("/user/eve") == bo.get("/inbox")["items"][0]["partner"] == before
    for path in ("/user?prefix=ev", "/block", "/chat", f"/chat/{chat}/member", "/trip"):
        shown = str(bo.get(path))
        assert "Eve" in shown and "abuse" not in shown
    assert cy.get("/user/eve")["displayName"] == "more abuse"
    bo.delete("/block/eve")
    assert bo.get("/user/eve") == cy.get("/user/eve")


def test_the_blocker_gets_no_trip_and_no_new_name_for_one(api, world, block):
    bo, cy, eve = api.users("bo cy eve")
    old = f"/trip/{eve.post('/trip', {'name': 'Polite'})['id']}"
    for name in ("bo", "cy"):
        eve.put(f"{old}/collaborator/{name}")
    world.settle()
    block(bo, eve)
    new = f"/trip/{eve.post('/trip', {'name': 'abuse'})['id']}"
    for who in ("bo", bo.sub):
        assert eve.put(f"{new}/collaborator/{who}")["collaborators"] == [eve.sub, bo.sub]
    eve.put(old, {"name": "abuse"})
    world.settle()
    assert Operator(world).verify(repair=True) == []
    assert [person["username"] for person in eve.get(new)["people"]] == ["eve", "bo"]
    assert bo.every("/trip", "name") == [bo.put(old, {})["name"]] == ["Polite"]
    assert cy.get(old)["name"] == "abuse"
    bo.get(f"{new}/entry", 404)

    cy.put(old, {"name": "Calm"})
    eve.delete(f"{new}/collaborator/bo")
    world.settle()
    assert (bo.get(old)["name"], eve.get(new)["collaborators"]) == ("Calm", [eve.sub])


@pytest.mark.parametrize("author_blocks", [True, False])
def test_a_block_either_way_hides_stories(api, world, block, author_blocks):
    ada, bo = api.users("ada bo")
    ada.befriend(bo)
    ada.post("/story", {"text": "before"})
    world.settle()
    blocker, other = (ada, bo) if author_blocks else (bo, ada)
    block(blocker, other)
    ada.post("/story", {"text": "during"})
    world.settle()
    assert bo.every("/story", "text") == []
    Table("UsersTable").delete({"PartitionKey": blocker.name, "SortKey": f"block_{other.name}"})
    assert "during" not in bo.every("/story", "text")


def test_sending_back_the_name_that_one_sees_renames_nothing(api, world):
    bo, cy, eve = api.users("bo cy eve")
    chat = eve.post("/chat", {"type": "group", "name": "Polite", "members": ["bo", "cy"]})["id"]
    trip = eve.post("/trip", {"name": "Polite"})["id"]
    for name in ("bo", "cy"):
        eve.put(f"/chat/{chat}/admin/{name}", status=204)
        eve.put(f"/trip/{trip}/collaborator/{name}")
    bo.block(eve)
    for route in (f"/chat/{chat}", f"/trip/{trip}"):
        eve.put(route, {"name": "abuse"})
        for client in (bo, cy):
            world.settle()
            client.put(route, client.get(route))
            world.settle()
            assert [one.get(route)["name"] for one in (bo, cy, eve)] == ["Polite", "abuse", "abuse"]
