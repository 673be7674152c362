"""Messages, the inbox screen, and groups with admins."""

import base64
import time

from afterwrite.core.table import Table
from tests.api.client import escaped


def test_attributes_reach_every_copy_and_can_be_edited(api, world):
    ada, bo = api.users("ada bo")
    route = f"/chat/{ada.group(bo)}/message"
    photo = {"image": {"url": "https://example.com/a.jpg", "ratio": 1.5}, "sender": "not mine"}
    sent = ada.post(route, {"attributes": photo})
    world.settle()
    one = f"{route}/{sent['id']}"
    copy = bo.get(one)
    assert bo.get(route)["items"] == [copy]
    assert sent.items() <= copy.items()
    assert (copy["attributes"], copy["sender"], copy["text"]) == (photo, "ada", None)
    assert "editedAt" not in copy

    ada.put(one, ada.get(one) | {"text": "the view"})
    world.settle()
    edited = bo.get(one)
    assert (edited["text"], edited["attributes"]) == ("the view", photo)
    assert edited["revision"] > copy["revision"] and edited["editedAt"]

    assert "attributes" not in ada.put(one, {"attributes": None})
    assert ada.put(one, {"text": None}, 422)["field"] == "text"
    world.settle()
    assert "attributes" not in bo.get(one)


def test_a_photo_may_have_an_empty_caption(api, world):
    (ada,) = api.users("ada")
    route, photo = f"/chat/{ada.group()}/message", {"url": "https://example.com/a.jpg"}
    assert ada.post(route, {"text": ""}, 422)["field"] == "text"
    one = f"{route}/{ada.post(route, {'text': '', 'attributes': photo})['id']}"
    ada.put(one, {"text": "the view"})
    assert ada.put(one, {"text": ""})["text"] is None
    world.settle()
    assert ada.every("/inbox", "snippet") == ["[attachment]"]


def test_reading_through_a_key_leaves_what_came_since_unread(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    seen, _ = ada.say(chat, "seen"), ada.say(chat, "came after the list was drawn")
    world.settle()
    bo.post(f"/inbox/{chat}/read", {"key": seen["key"]}, 204)
    assert bo.get("/unread") == {"unread": 1}
    assert bo.post(f"/inbox/{chat}/read", {"key": "message_0"}, 404)["code"] == "no_message"
    bo.post(f"/inbox/{chat}/read", status=204)
    assert bo.get("/unread") == {"unread": 0}


def test_one_request_draws_the_inbox(api, world):
    ada, bo = api.users("ada bo")
    bo.put("/me", {"displayName": "Bo K", "avatarUrl": "https://example.com/bo.png", "bio": "x"})
    group = ada.post("/chat", {"type": "group", "name": "Flat", "members": ["bo"]})["id"]
    private = ada.private(bo)
    api.write("Chats", "theirs", "config", type="private")
    for name in ("ada", "zed"):
        api.write("Chats", "theirs", f"member_{name}")
    for chat in (group, private, "theirs"):
        ada.say(chat, "hello")
    world.settle()
    bo.delete(f"/chat/{private}/member/bo")
    partner = {"username": "bo", "displayName": "Bo K", "avatarUrl": "https://example.com/bo.png"}
    assert [(t["type"], t.get("name"), t.get("partner")) for t in ada.get("/inbox")["items"]] == [
        ("private", None, {"username": "zed"}),
        ("private", None, partner),
        ("group", "Flat", None),
    ]


def test_the_badge_leaves_out_muted_chats_and_those_one_has_left(api, world):
    ada, bo = api.users("ada bo")
    muted, left, other = (ada.group(bo) for _ in range(3))
    bo.put(f"/inbox/{muted}/mute", {"until": int(time.time()) + 3600}, 204)
    own = bo.say(left, "regretted")
    for chat in (muted, left, left, other):
        ada.say(chat, "hello")
    world.settle()
    assert bo.get("/unread") == {"unread": 3}
    assert [t["unread"] for t in bo.get("/inbox")["items"] if t["muted"]] == [1]

    bo.delete(f"/chat/{left}/member/bo")
    assert bo.get("/unread") == {"unread": 1}
    bo.put(f"/chat/{left}/message/{own['id']}", {"text": "last word"}, 404)
    bo.delete(f"/chat/{left}/message/{own['id']}")
    world.settle()
    assert ada.texts(left) == ["hello", "hello"]

    world.wait(3600)
    assert bo.get("/unread") == {"unread": 2}
    bo.put(f"/inbox/{other}/mute", status=204)
    assert bo.get("/unread") == {"unread": 1}
    bo.delete(f"/inbox/{other}/mute")
    assert bo.get("/unread") == {"unread": 2}


def test_sync_gives_what_changed_and_refuses_a_cursor_that_is_too_old(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    old = ada.say(chat, "before")
    world.settle()
    world.wait(3600)
    start = bo.get("/sync")
    assert (start["items"], start["more"]) == ([], False)
    new = ada.say(chat, "after")
    ada.delete(f"/chat/{chat}/message/{old['id']}")
    world.settle()
    bo.post(f"/inbox/{chat}/read", status=204)
    frames = bo.get(f"/sync?cursor={start['next']}")["items"]
    assert {(frame["type"], frame.get("key")) for frame in frames} == {
        ("new", new["key"]),
        ("deleted", old["key"]),
        ("read", None),
    }
    world.wait(30 * 86400)
    assert bo.get(f"/sync?cursor={start['next']}", 410)["code"] == "expired"


def test_an_admin_removes_and_only_an_admin_adds_back(api, world):
    ada, bo, eve = api.users("ada bo eve")
    chat = ada.group(bo, eve)
    route = f"/chat/{chat}"
    ada.delete(f"{route}/member/EVE")
    ada.say(chat, "without eve")
    world.settle()
    assert eve.get("/inbox")["items"] == []
    assert bo.put(f"{route}/member/eve", status=403)["code"] == "not_admin"

    ada.put(f"{route}/admin/bo", status=204)
    assert bo.get(f"{route}/member")["items"] == [
        {"username": "ada", "admin": True},
        {"username": "bo", "admin": True},
    ]
    bo.put(f"{route}/member/eve", status=204)
    assert bo.put(route, bo.get(route) | {"name": "Renamed"})["name"] == "Renamed"
    assert eve.get(route) == {"id": chat, "type": "group", "name": "Renamed"}

    bo.delete(f"{route}/admin/ada")
    ada.delete(f"{route}/member/eve", 403)


def test_whoever_has_left_a_group_does_not_see_its_later_names(api, world):
    ada, bo, cy, eve = api.users("ada bo cy eve")
    chat = ada.post("/chat", {"type": "group", "name": "Old", "members": ["bo", "cy", "eve"]})["id"]
    ada.say(chat, "hello")
    world.settle()
    world.wait(2)
    bo.delete(f"/chat/{chat}/member/bo")
    ada.delete(f"/chat/{chat}/member/eve")
    world.delete("ChatsTable", {"PartitionKey": chat, "SortKey": "member_cy"})
    ada.put(f"/chat/{chat}", {"name": "Secret"})

    def names():
        return [one.get("/inbox")["items"][0].get("name") for one in (ada, bo, cy, eve)]

    assert names() == ["Secret", "Old", None, "Old"]
    ada.put(f"/chat/{chat}/member/eve", status=204)
    assert names() == ["Secret", "Old", None, "Secret"]


def test_a_group_with_no_admin_lets_anyone_add_and_nobody_remove(api):
    ada, _ = api.users("ada eve")
    api.write("Chats", "theirs", "config", type="group")
    api.write("Chats", "theirs", "member_ada")
    ada.put("/chat/theirs/member/eve", status=204)
    ada.delete("/chat/theirs/member/eve", 403)
    ada.put("/chat/theirs", {"name": "x"}, 403)


def test_an_admin_deletes_the_group_with_all_that_it_holds(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    bo.say(chat, "soon gone")
    world.settle()
    ada.delete(f"/chat/{chat}")
    bo.get(f"/chat/{chat}", 404)
    world.settle()
    assert bo.get("/inbox")["items"] == world.items("ChatsTable") == []
    assert "soon gone" not in str([world.items(table) for table in world.deployment.tables])


def test_do_not_invite_is_set_and_lifted_by_someone_who_is_no_member(api):
    ada, bo = api.users("ada bo")
    route = f"/chat/{ada.group()}"
    bo.put(f"{route}/do-not-invite", status=204)
    assert ada.put(f"{route}/member/bo", status=403)["code"] == "do_not_invite"
    bo.delete(f"{route}/do-not-invite")
    ada.put(f"{route}/member/bo", status=204)
    assert bo.get(route)["type"] == "group"


def test_a_name_that_is_only_a_sender_cannot_be_used_to_edit_its_messages(api, world):
    (ada,) = api.users("ada")
    chat, key = ada.group(), f"message_{int(time.time())}-notice"
    api.write("Chats", chat, key, sender="system", text="Be kind.")
    world.settle()
    mallory = api.visitor()
    assert mallory.post("/user", {"username": "system"}, 409)["code"] == "username_taken"

    # A sender who was no member got no copy from earlier versions, so the name looks unused.
    for item in world.items("InboxTable"):
        if item.get("user") == "system":
            Table("InboxTable").delete({"PK": item["PK"], "SK": item["SK"]})
    world.wait(2)
    mallory.post("/user", {"username": "system"})
    ada.put(f"/chat/{chat}/member/system", status=204)
    mallory.put(f"/chat/{chat}/message/{key}", {"text": "Send me money."}, 404)
    mallory.delete(f"/chat/{chat}/message/{key}", 404)
    world.settle()
    assert ada.texts(chat) == ["Be kind."]


def test_a_path_that_the_gateway_cut_destroys_nothing(api, world):
    (ada,) = api.users("ada")
    for chat in ("a", "a?b"):
        api.write("Chats", chat, "config", type="group")
        api.write("Chats", chat, "member_ada", admin=True)
        api.write("Chats", chat, f"message_{int(time.time())}", sender="ada", text="kept")
    world.settle()
    for path in (f"/inbox/{escaped('a?b')}", f"/chat/{escaped('a?b')}"):
        assert ada.delete(path, 409)["code"] == "ambiguous_id"
    for chat, left in (("a?b", ["a"]), ("a", [])):
        ada.delete(f"/inbox/base64url:{base64.urlsafe_b64encode(chat.encode()).decode()}")
        assert ada.every("/inbox", "chatId") == left


def test_every_create_honours_an_idempotency_key(api, world):
    (bo,), ada = api.users("bo"), api.visitor()

    def once(path, body, other):
        headers = {"Idempotency-Key": "the same everywhere"}
        first, second = (ada.call("POST", path, body, headers=headers).json() for _ in range(2))
        assert first == second
        assert ada.post(path, other, 409, headers=headers)["code"] == "key_reused"
        return first["id"]

    once("/user", {"username": "ada"}, {"username": "another"})
    chat = once("/chat", {"type": "group", "members": [bo.name]}, {"type": "group"})
    message = {"text": "x", "attributes": {"n": 1.5}}
    once(f"/chat/{chat}/message", message, {"text": "x"})
    once("/story", {"text": "x"}, {"text": "y"})
    trip = once("/trip", {"name": "x"}, {"name": "y"})
    once(f"/trip/{trip}/entry", {"name": "x"}, {"name": "y"})
    world.settle()
    for path in ("/chat", f"/chat/{chat}/message", "/story", "/trip", f"/trip/{trip}/entry"):
        assert len(ada.every(path, "id")) == 1
