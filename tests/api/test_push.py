"""What a user's devices are told."""

import time

import pytest

from afterwrite.core.table import Table


def test_a_frame_carries_attributes_and_only_the_sender_gets_the_idempotency_key(api):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    api.world.settle()
    laptop, phone = api.device("ada"), api.device("bo")
    photo = {"image": "https://example.com/a.jpg", "ratio": 1.5}
    ada.post(f"/chat/{chat}/message", {"attributes": photo}, headers={"Idempotency-Key": "k1"})
    (own,), (theirs,) = laptop.heard(), phone.heard()
    assert own["attributes"] == photo
    assert own.pop("idempotencyKey") == "k1"
    assert own == theirs


def test_other_devices_hear_of_joins_reads_mutes_clears_and_leaves(api):
    ada, bo = api.users("ada bo")
    phone = api.device("bo")

    def heard():
        return [(frame["type"], frame["chatId"]) for frame in phone.heard()]

    chat = ada.group(bo)
    assert set(heard()) == {("joined", chat)}
    ada.say(chat, "hello")
    assert heard() == [("new", chat)]
    bo.post(f"/inbox/{chat}/read", status=204)
    assert heard() == [("read", chat)]
    bo.put(f"/inbox/{chat}/mute", status=204)
    assert heard() == [("muted", chat)]
    bo.delete(f"/inbox/{chat}")
    assert heard() == [("cleared", chat)]
    ada.put(f"/chat/{chat}/admin/bo", status=204)
    assert heard() == [("chat", chat)]
    ada.delete(f"/chat/{chat}/member/bo")
    assert heard() == [("left", chat)]


@pytest.mark.parametrize("hours_down", [0, 1])
def test_a_read_that_an_app_writes_directly_reaches_sync_however_late(api, world, hours_down):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    ada.say(chat, "hello")
    world.settle()
    world.wait(3600)
    phone, cursor = api.device("bo"), bo.get("/sync")["next"]
    inbox, key = Table("InboxTable"), {"PK": "inbox#bo", "SK": chat}
    position = inbox.get(key)["recency"]
    inbox.update(key, {"readThrough": position})
    world.wait(hours_down * 3600)
    read = [{"type": "read", "chatId": chat, "position": position}]
    assert phone.heard() == ([] if hours_down else read)
    assert bo.get(f"/sync?cursor={cursor}")["items"] == read


def test_collaborators_hear_of_a_trips_changes_and_nobody_else_does(api):
    ada, bo, _ = api.users("ada bo cy")
    phone, outside = api.device("bo"), api.device("cy")
    trip = ada.post("/trip")["id"]
    route, changed = f"/trip/{trip}", {"type": "trip", "tripId": trip}
    ada.put(f"{route}/collaborator/bo")
    assert phone.heard() == [changed]
    ada.put(route, {"name": "Paris"})
    assert phone.heard() == [changed]
    entry = ada.post(f"{route}/entry")["id"]
    assert phone.heard() == [changed | {"entryId": entry}]
    bo.block(ada)
    ada.put(route, {"name": "not for bo"})
    assert phone.heard() == [{"type": "friends"}]
    ada.delete(route)
    assert phone.heard() == [changed]
    assert outside.heard() == []


def test_old_records_are_not_pushed_again(api, world):
    ada, bo = api.users("ada bo")
    early = api.device("bo")
    ada.say(ada.group(bo), "old news")
    ada.put(f"/trip/{ada.post('/trip')['id']}/collaborator/bo")
    told = early.heard()
    assert {frame["type"] for frame in told} == {"joined", "new", "trip"}
    records = world.records["InboxTable"]

    def replay():
        assert world.invoke("PushMessage", {"Records": records})[0] == {"batchItemFailures": []}

    world.wait(60)
    late = api.device("bo")
    replay()
    assert (len(early.heard()), late.heard()) == (len(told), [])
    world.wait(23.5 * 3600)
    used = world.meter("PushMessage")
    replay()
    assert (early.heard(), used["requests"], world.services.bucket) == ([], 0, {})


def test_a_dead_connection_does_not_stop_the_others(api, world):
    (ada,) = api.users("ada")
    gone, live = api.device("ada"), api.device("ada")
    world.services.sockets.close(gone.connection)
    world.wait(60)
    ada.say(ada.group(), "hello")
    assert [frame["type"] for frame in live.heard()].count("new") == 1
    item = Table("AccountsTable").get({"PK": "sockets#ada", "SK": "sockets"})
    assert gone.connection not in str(item) and item["expiresAt"] > time.time()
