"""Idempotency-Keys, cursors and stories as earlier releases stored them.

Each fingerprint was worked out by the code of release b6cbd23, for that very request.
"""

import base64
import json
import time

import pytest

from afterwrite.core.items import digest

MESSAGE = "message_2027-01-04T11:00:00.000000Z0123456789abcdef"
STORY = "2027-01-04T11:00:00.000000Z0123456789abcdef"
PHOTO = {"text": "hello", "attributes": {"ratio": 1.5, "tiny": 1e-7, "n": 2}}
PLACE = {"startTimestamp": 5, "notes": None, "location": {"latitude": 48, "address": "Elm"}}


@pytest.mark.parametrize(
    ("owner", "path", "body", "made", "fingerprint"),
    [
        ("ada", "/chat/g/message", {"text": "hello"}, MESSAGE, "944d886d2846205dc1454024"),
        ("ada", "/chat/g/message", PHOTO, MESSAGE, "f4256d0852ae6f12627831f0"),
        ("ada", "/chat", {"type": "group"}, "g", "7e7e9c91f2fabf15b013d6e0"),
        ("ada", "/story", {"text": "snow"}, STORY, "3878f59fc9a47719b6d9513f"),
        ("sub", "/trip", {"name": "Oslo"}, "t", "7e5453abc2c4ea6ef230f191"),
        ("sub", "/trip/t/entry", PLACE, "e", "e28c027bc548a9cc6b852b67"),
    ],
)
def test_an_old_idempotency_key_still_holds(api, world, owner, path, body, made, fingerprint):
    ada = api.visitor("sub")
    ada.post("/user", {"username": "ada"})
    scope, key = "g" if made == MESSAGE else f"POST {path}", {"Idempotency-Key": "k1"}
    used = {"key": made, "fingerprint": fingerprint}
    world.put("AccountsTable", {"PK": f"sent#{owner}", "SK": digest(scope, "k1")} | used)
    written = sum(map(len, world.records.values()))
    assert ada.post(path, body, headers=key)["id"] == made.removeprefix("message_")
    other = body | {"text" if "text" in body else "name": "another"}
    assert ada.post(path, other, 409, headers=key)["code"] == "key_reused"
    assert sum(map(len, world.records.values())) == written


def test_an_old_sync_cursor_goes_on(api, world):
    (ada,) = api.users("ada")
    cursor = base64.urlsafe_b64encode(json.dumps({"since": time.time()}).encode()).decode()
    ada.say(ada.group(), "hello")
    world.settle()
    frames = ada.get(f"/sync?cursor={cursor.rstrip('=')}")["items"]
    assert [frame["text"] for frame in frames if frame["type"] == "new"] == ["hello"]


@pytest.mark.parametrize("path", [f"/story/{STORY}", "/me"])
def test_a_story_with_no_list_of_readers_is_taken_back_from_todays_friends(api, world, path):
    ada, bo = api.users("ada bo")
    ada.befriend(bo)
    story = {"SK": STORY, "id": STORY, "author": "ada", "text": "snow", "postedAt": STORY[:27]}
    story |= {"expiresAt": int(time.time()) + 3600}
    world.put("AccountsTable", {"PK": "bookmark#ada", "SK": STORY, "done": True})
    world.put("AccountsTable", story | {"PK": "story#ada"})
    world.put("InboxTable", story | {"PK": "stories#bo"})
    ada.delete(path)
    world.settle()
    assert "snow" not in str(world.items("InboxTable"))
