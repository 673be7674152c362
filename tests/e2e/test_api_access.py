"""Every route, tried by people who have no business there."""

import base64
import json
from types import SimpleNamespace

import pytest
from boto3.dynamodb.conditions import Key

from afterwrite.api.paging import Pager
from afterwrite.core.items import digest
from tests.e2e.api_client import OPERATIONS, Client, escaped, unique, users, visitor, wrongly_signed

SECRET = "for-ada-only"

# What a stranger gets, and what someone gets who was once in the chat and the trip.
EXPECTED = {
    "POST /user": (409, 409),
    "GET /user": (200, 200),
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
    "GET /chat/{id}/member": (404, 404),
    "PUT /chat/{id}/member/{username}": (404, 404),
    "DELETE /chat/{id}/member/{username}": (404, 404),
    "POST /chat/{id}/message": (404, 404),
    "GET /chat/{id}/message": (404, 200),  # their own copies, from before they left
    "PUT /chat/{id}/message/{messageId}": (404, 404),
    "DELETE /chat/{id}/message/{messageId}": (404, 404),
    "GET /inbox": (200, 200),
    "POST /inbox/{chatId}/read": (404, 204),
    "DELETE /inbox/{chatId}": (404, 204),
    "POST /story": (201, 201),
    "GET /story": (200, 200),
    "POST /trip": (201, 201),
    "GET /trip": (200, 200),
    "GET /trip/{tripId}": (404, 404),
    "PUT /trip/{tripId}": (404, 404),
    "DELETE /trip/{tripId}": (404, 404),
    "PUT /trip/{tripId}/collaborator/{sub}": (404, 404),
    "DELETE /trip/{tripId}/collaborator/{sub}": (404, 404),
    "POST /trip/{tripId}/entry": (404, 404),
    "GET /trip/{tripId}/entry": (404, 404),
    "GET /trip/{tripId}/entry/{entryId}": (404, 404),
    "PUT /trip/{tripId}/entry/{entryId}": (404, 404),
    "DELETE /trip/{tripId}/entry/{entryId}": (404, 404),
}


@pytest.fixture
def scene(stack):
    ada, removed, stranger = users(stack, 3)
    chat, trip = ada.group(removed), ada.post("/trip")["id"]
    ada.put(f"/trip/{trip}/collaborator/{removed.sub}")
    ada.say(chat, "for both")
    stack.settle()
    removed.delete(f"/chat/{chat}/member/{removed.name}")
    ada.delete(f"/trip/{trip}/collaborator/{removed.sub}")
    ada.put("/me", {"note": SECRET})
    ada.put(f"/trip/{trip}", {"name": SECRET})
    ada.post("/story", {"text": SECRET})
    message = ada.say(chat, SECRET)["id"]
    entry, _ = (ada.post(f"/trip/{trip}/entry", {"notes": SECRET})["id"] for _ in range(2))
    stack.settle()
    return SimpleNamespace(
        ada=ada,
        removed=removed,
        stranger=stranger,
        chat=chat,
        trip=trip,
        message=message,
        entry=entry,
    )


def adas_items(stack, scene):
    name = scene.ada.name
    partitions = [
        ("users", "PartitionKey", name),
        ("chats", "PartitionKey", scene.chat),
        ("inbox", "PK", f"inbox#{name}"),
        ("inbox", "PK", f"thread#{name}#{scene.chat}"),
        ("inbox", "PK", f"stories#{name}"),
        ("trips", "PK", scene.trip),
        ("trips", "PK", f"user#{scene.ada.sub}"),
    ]
    stack.settle()
    found = [
        stack.table(table).query(KeyConditionExpression=Key(key).eq(value))["Items"]
        for table, key, value in partitions
    ]
    assert all(found)
    return found


def try_every_route(client, scene, target):
    """`target` fills the routes' usernames and subs. Reads go first, while there is most to see."""
    ids = dict.fromkeys(["id", "chatId"], scene.chat) | {
        "messageId": scene.message,
        "tripId": scene.trip,
        "entryId": scene.entry,
        "sub": target.sub,
    }
    statuses = {}
    for route in sorted(EXPECTED, key=lambda route: not route.startswith("GET")):
        method, path = route.split()
        username = target.name if "/member/" in path else scene.ada.name
        body = {"text": "x", "name": "x", "type": "group"}
        body |= {"username": scene.ada.name} if path == "/user" else {}
        body = body if method in ("POST", "PUT") else None
        reply = client.call(method, path.format(username=username, **ids), body)
        assert SECRET not in reply.text, route
        statuses[route] = reply.status_code
    return statuses


def test_the_table_has_every_route():
    assert set(EXPECTED) == {" ".join(operation) for operation in OPERATIONS}


def test_nobody_reads_or_changes_what_is_not_theirs(stack, scene):
    before = adas_items(stack, scene)
    for token in (None, "nonsense", wrongly_signed(scene.ada.token)):
        statuses = try_every_route(Client(stack, token), scene, scene.ada)
        assert statuses == dict.fromkeys(EXPECTED, 401)
    for column, client in enumerate([scene.stranger, scene.removed]):
        expected = {route: statuses[column] for route, statuses in EXPECTED.items()}
        for target in (scene.ada, client):
            assert try_every_route(client, scene, target) == expected
    nameless = try_every_route(visitor(stack), scene, scene.ada)
    assert {status for route, status in nameless.items() if "{" in route} == {404}
    assert adas_items(stack, scene) == before


def test_a_cursor_works_only_in_the_list_that_gave_it(stack, scene):
    ada, other = scene.ada, scene.stranger
    its_chat, second_chat = other.group(), ada.group()
    other.say(its_chat, "mine")
    stack.settle()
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


def test_an_id_cannot_name_another_kind_of_item(stack, scene):
    ada, before = scene.ada, adas_items(stack, scene)
    paths = [f"/trip/{scene.trip}/entry/{name}" for name in ("config", "%63onfig", unique("new"))]
    paths += [f"/trip/{escaped(f'user#{ada.sub}')}/entry/{escaped(f'trip#{scene.trip}')}"]
    for path in paths:
        ada.get(path, 404)
    paths += [f"/chat/{scene.chat}/message/{name}" for name in ("config", f"member_{ada.name}")]
    for path in paths:
        ada.put(path, {"name": "x", "text": "x"}, 404)
        ada.delete(path, 404)
    assert adas_items(stack, scene) == before
