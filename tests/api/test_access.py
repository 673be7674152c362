"""Every route, tried by people who have no business there."""

import base64
import json
from types import SimpleNamespace

import pytest

from afterwrite.api.paging import Pager
from afterwrite.core.items import digest
from tests.api.client import OPERATIONS, escaped

SECRET = "for-ada-only"

# What a stranger gets, and what someone gets who was once in the chat and the trip.
EXPECTED = {
    "POST /user": (409, 409),
    "GET /user": (422, 422),  # with no prefix
    "GET /user/{username}": (200, 200),
    "GET /me": (200, 200),
    "PUT /me": (200, 200),
    "POST /me/login": (200, 200),
    "GET /friend": (200, 200),
    "PUT /friend/{username}": (200, 200),
    "DELETE /friend/{username}": (204, 204),
    "GET /friend-request": (200, 200),
    "GET /block": (200, 200),
    "PUT /block/{username}": (204, 204),
    "DELETE /block/{username}": (204, 204),
    "POST /chat": (201, 201),
    "GET /chat": (200, 200),
    "GET /chat/{id}": (404, 404),
    "PUT /chat/{id}": (404, 404),
    "PUT /chat/{id}/admin/{username}": (404, 404),
    "DELETE /chat/{id}/admin/{username}": (404, 404),
    "PUT /chat/{id}/do-not-invite": (204, 204),
    "DELETE /chat/{id}/do-not-invite": (204, 204),
    "DELETE /chat/{id}": (404, 404),
    "GET /chat/{id}/member": (404, 404),
    "PUT /chat/{id}/member/{username}": (404, 404),
    "DELETE /chat/{id}/member/{username}": (404, 404),
    "POST /chat/{id}/message": (404, 404),
    "GET /chat/{id}/message": (404, 200),  # their own copies, from before they left
    "GET /chat/{id}/message/{messageId}": (404, 404),
    "PUT /chat/{id}/message/{messageId}": (404, 404),
    "DELETE /chat/{id}/message/{messageId}": (404, 404),
    "GET /inbox": (200, 200),
    "GET /inbox/{chatId}": (404, 200),
    "POST /inbox/{chatId}/read": (404, 204),
    "DELETE /inbox/{chatId}": (404, 204),
    "PUT /inbox/{chatId}/mute": (404, 204),
    "DELETE /inbox/{chatId}/mute": (404, 204),
    "GET /unread": (200, 200),
    "GET /sync": (200, 200),
    "POST /story": (201, 201),
    "GET /story": (200, 200),
    "DELETE /story/{id}": (404, 404),
    "POST /trip": (201, 201),
    "GET /trip": (200, 200),
    "GET /trip/{tripId}": (404, 404),
    "PUT /trip/{tripId}": (404, 404),
    "DELETE /trip/{tripId}": (404, 404),
    "PUT /trip/{tripId}/collaborator/{who}": (404, 404),
    "DELETE /trip/{tripId}/collaborator/{who}": (404, 404),
    "POST /trip/{tripId}/entry": (404, 404),
    "GET /trip/{tripId}/entry": (404, 404),
    "GET /trip/{tripId}/entry/{entryId}": (404, 404),
    "PUT /trip/{tripId}/entry/{entryId}": (404, 404),
    "DELETE /trip/{tripId}/entry/{entryId}": (404, 404),
    "DELETE /me": (204, 204),
}
BODIES = {
    "POST /user": {"username": "ada"},
    "POST /chat": {"type": "group"},
    "POST /story": {"text": "x"},
    "POST /chat/{id}/message": {"text": "x"},
    "PUT /chat/{id}/message/{messageId}": {"text": "x"},
    "PUT /chat/{id}": {"name": "x"},
    "PUT /trip/{tripId}": {"name": "x"},
    "PUT /trip/{tripId}/entry/{entryId}": {"name": "x"},
}


@pytest.fixture
def scene(api, world):
    ada, removed, stranger = api.users("ada removed stranger")
    chat, trip = ada.group(removed), ada.post("/trip")["id"]
    ada.put(f"/trip/{trip}/collaborator/{removed.sub}")
    ada.say(chat, "for both")
    world.settle()
    removed.delete(f"/chat/{chat}/member/{removed.name}")
    ada.delete(f"/trip/{trip}/collaborator/{removed.sub}")
    ada.put("/me", {"note": SECRET})
    ada.put(f"/trip/{trip}", {"name": SECRET})
    ada.post("/story", {"text": SECRET})
    message = ada.say(chat, SECRET)["id"]
    entry, _ = (ada.post(f"/trip/{trip}/entry", {"notes": SECRET})["id"] for _ in range(2))
    world.settle()
    return SimpleNamespace(
        ada=ada,
        removed=removed,
        stranger=stranger,
        chat=chat,
        trip=trip,
        message=message,
        entry=entry,
    )


def adas_items(world, scene):
    partitions = [
        ("UsersTable", "PartitionKey", "ada"),
        ("ChatsTable", "PartitionKey", scene.chat),
        ("InboxTable", "PK", "inbox#ada"),
        ("InboxTable", "PK", f"thread#ada#{scene.chat}"),
        ("InboxTable", "PK", "stories#ada"),
        ("TripsTable", "PK", scene.trip),
        ("TripsTable", "PK", f"user#{scene.ada.sub}"),
    ]
    world.settle()
    found = [[i for i in world.items(table) if i[key] == value] for table, key, value in partitions]
    assert all(found)
    return found


def try_every_route(client, scene, target):
    """`target` fills the routes' usernames and subs. Reads go first, while there is most to see."""
    ids = dict.fromkeys(["id", "chatId"], scene.chat) | {
        "messageId": scene.message,
        "tripId": scene.trip,
        "entryId": scene.entry,
        "who": target.sub,
    }
    statuses = {}
    for route in sorted(EXPECTED, key=lambda route: not route.startswith("GET")):
        method, path = route.split()
        username = target.name if path.startswith("/chat") else scene.ada.name
        reply = client.call(method, path.format(username=username, **ids), BODIES.get(route))
        assert SECRET not in reply.text, route
        statuses[route] = reply.status_code
    return statuses


def test_the_table_has_every_route():
    assert set(EXPECTED) == {" ".join(operation) for operation in OPERATIONS}


@pytest.mark.parametrize("aim_at_self", [False, True])
def test_nobody_reads_or_changes_what_is_not_theirs(api, world, scene, aim_at_self):
    before = adas_items(world, scene)
    for column, client in enumerate([scene.stranger, scene.removed]):
        expected = {route: statuses[column] for route, statuses in EXPECTED.items()}
        assert try_every_route(client, scene, client if aim_at_self else scene.ada) == expected
    nameless = try_every_route(api.visitor(), scene, scene.ada)
    del nameless["GET /user/{username}"]
    assert {status for route, status in nameless.items() if "{" in route} == {404}
    assert adas_items(world, scene) == before


def test_a_member_who_is_no_admin_cannot_manage_the_group(api, world, scene):
    member, chat = scene.stranger, f"/chat/{scene.chat}"
    scene.ada.put(f"{chat}/member/{member.name}", status=204)
    before = adas_items(world, scene)
    for method, path in [
        ("PUT", ""),
        ("DELETE", ""),
        ("DELETE", "/member/ada"),
        ("DELETE", "/admin/ada"),
        ("PUT", f"/admin/{member.name}"),
    ]:
        assert member.expect(403, method, chat + path)["code"] == "not_admin"
    assert adas_items(world, scene) == before


def test_a_cursor_works_only_in_the_list_that_gave_it(world, scene):
    ada, other = scene.ada, scene.stranger
    its_chat, second_chat = other.group(), ada.group()
    other.say(its_chat, "mine")
    world.settle()
    cursor = ada.get(f"/chat/{scene.chat}/message?limit=1")["next"]
    entries = ada.get(f"/trip/{scene.trip}/entry?limit=1")["next"]
    for client, path, borrowed in [
        (scene.removed, f"/chat/{scene.chat}/message", cursor),
        (other, f"/chat/{its_chat}/message", cursor),
        (ada, f"/chat/{second_chat}/message", cursor),
        (other, "/inbox", cursor),
        (other, "/trip", entries),
        (other, "/trip", base64.b64encode(json.dumps({"PK": scene.trip}).encode()).decode()),
    ]:
        assert client.get(f"{path}?cursor={escaped(borrowed)}", 422)["field"] == "cursor"

    # The check is no secret, so a cursor can be made for any position. That gains nothing.
    lists = ["/inbox", "/chat", "/story", "/trip", "/user", "/friend", f"/chat/{its_chat}/message"]
    for path in lists:
        for position in (f"thread#{ada.name}#{scene.chat}", scene.trip, "~\n~", "\n", "x" * 2500):
            forged = Pager(digest(other.sub, path))._cursor(position)
            reply = other.call("GET", path, params={"cursor": forged})
            assert reply.status_code in (200, 422), (path, position)
            assert SECRET not in reply.text


def test_an_id_cannot_name_another_kind_of_item(world, scene):
    ada, before = scene.ada, adas_items(world, scene)
    paths = [f"/trip/{scene.trip}/entry/{name}" for name in ("config", "%63onfig", "new")]
    paths += [f"/trip/{escaped(f'user#{ada.sub}')}/entry/{escaped(f'trip#{scene.trip}')}"]
    for path in paths:
        ada.get(path, 404)
    paths += [f"/chat/{scene.chat}/message/{name}" for name in ("config", f"member_{ada.name}")]
    for path in paths:
        ada.put(path, {"text" if "/chat" in path else "name": "x"}, 404)
        ada.delete(path, 404)
    assert adas_items(world, scene) == before
