"""After an erasure and a replay of every old record, nothing of the person is left."""

import json
import time

import pytest

from afterwrite.api.erasure.jobs import erase_account
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import key_in
from afterwrite.core.table import Table
from tests.behaviour.chat_writes import LostRecords
from tests.world import faults
from tests.world.ops import Operator

NAME, WORDS = "quillon", "zanzibar"


def everything(world):
    tables = [world.items(table) for table in world.deployment.tables]
    return json.dumps([tables, world.services.bucket], default=str).lower()


def replay_all(world):
    old = {table: list(records) for table, records in world.records.items()}
    for function, mapping in world.streams.items():
        records = old.get(mapping.table, [])
        for record in reversed([record for record in records if mapping.accepts(record)]):
            reply, _ = world.invoke(function, {"Records": [record]})
            assert reply == {"batchItemFailures": []}
    world.settle()


def test_erasing_leaves_none_of_the_name_words_or_profile(api, world):
    her, bo, cy, _, ed = api.users(f"{NAME} bo cy di ed")
    api.device(NAME)
    her.put("/me", {"displayName": WORDS, "diary": WORDS})
    for friend in (bo, cy):
        her.befriend(friend)
    her.put("/friend/di")
    ed.put(f"/friend/{NAME}")
    group, left, private = her.group(bo, cy), bo.group(her), bo.private(her)
    for chat in (group, left, private):
        bo.say(chat, "bo's own")
        body = {"text": WORDS, "attributes": {"place": WORDS}}
        her.post(f"/chat/{chat}/message", body, headers={"Idempotency-Key": WORDS})
    api.write("Chats", group, "message_unreadable", sender=NAME, text=WORDS)
    her.post("/story", {"text": WORDS})
    bo.post("/story", {"text": "bo's story"})
    alone, shared = her.post("/trip", {"name": WORDS})["id"], her.post("/trip")["id"]
    her.post(f"/trip/{alone}/entry", {"notes": WORDS})
    her.put(f"/trip/{shared}/collaborator/bo")
    world.settle()
    bo.delete(f"/chat/{left}/member/{NAME}")
    cy.block(her)
    her.block(ed)
    ed.group(her)
    her.group(cy)
    assert len(Operator(world).failures()) == 1

    her.delete("/me")
    assert her.get("/me", 404)["code"] == "no_username"
    world.settle()
    for _ in range(2):
        assert [word for word in (NAME, WORDS) if word in everything(world)] == []
        replay_all(world)
        Operator(world).verify(repair=True)

    assert [bo.texts(chat) for chat in (group, left, private)] == [["bo's own"]] * 3
    assert bo.every("/story", "text") == ["bo's story"]
    assert bo.every("/trip", "collaborators") == [[bo.sub]]
    assert Operator(world).failures() == []


def test_the_name_is_never_given_out_again_and_blocks_follow_the_login(api, world):
    eve, bo = api.users("eve bo")
    bo.block(eve)
    eve.delete("/me")
    world.settle()
    for client in (eve, api.visitor()):
        assert client.post("/user", {"username": "EVE"}, 409)["code"] == "username_taken"

    trip = f"/trip/{eve.post('/trip', {'name': 'abuse'})['id']}"
    eve.put(f"{trip}/collaborator/bo")
    eve.post("/user", {"username": "angel"})
    assert bo.every("/block", "username") == ["angel"]
    eve.say(eve.private(bo), "abuse")
    world.settle()
    assert bo.get("/inbox")["items"] == bo.get("/trip")["items"] == []


def test_a_job_that_comes_twice_spares_what_was_begun_since(api, world):
    (ada,), jobs = api.users("ada"), []

    def intercept(call, answer):
        if call.operation == "SendMessageBatch" and "Erase" in call.request["QueueUrl"]:
            jobs.extend(entry["MessageBody"] for entry in call.request["Entries"])
        return answer(call)

    world.intercept = intercept
    ada.delete("/me")
    world.settle()
    ada.post("/user", {"username": "anew"})
    ada.post("/trip", {"name": "Since"})
    reply, _ = world.invoke("EraseAccount", {"Records": [{"messageId": "1", "body": jobs[0]}]})
    assert reply == {"batchItemFailures": []}
    assert (ada.get("/me")["username"], ada.every("/trip", "name")) == ("anew", ["Since"])


@pytest.mark.slow
def test_a_large_erasure_goes_on_through_the_queue(api, world):
    (her,) = api.users(NAME)
    users = Table("UsersTable")
    for one, other in [pair for n in range(900) for pair in ((NAME, f"f{n}"), (f"f{n}", NAME))]:
        users.put({"PartitionKey": one, "SortKey": f"friend_{other}"})
    for n in range(60):
        her.post("/trip", {"name": WORDS}, headers={"Idempotency-Key": str(n)})
    her.post("/story", {"text": WORDS})
    world.settle()
    started, used = time.time(), world.meter("EraseAccount")
    her.delete("/me")
    world.slow(2.0)
    assert her.post("/trip", status=409)["code"] == "erasing"
    world.settle()
    assert used["invocations"] > 1 and time.time() - started < 3600
    assert [word for word in (NAME, WORDS) if word in everything(world)] == []


def test_erasing_a_new_name_spares_what_was_sent_under_it_before(api, world):
    (ada,) = api.users("ada")
    chat, stamp = ada.group(), int(time.time()) + 1
    world.wait(2)
    api.write("Chats", chat, f"message_{stamp}a", sender="system", text="delivered")
    world.settle()
    with LostRecords(world):
        api.write("Chats", chat, f"message_{stamp}b", sender="system", text="never seen")
    # A sender who was no member got no copy from earlier versions, so the name looks unused.
    theirs = [item for item in world.items("InboxTable") if item.get("user") == "system"]
    Table("InboxTable").delete_many(map(key_in, theirs))
    world.wait(600)

    mallory = api.user("system")
    ada.put(f"/chat/{chat}/member/system", status=204)
    mallory.say(chat, WORDS)
    api.write("Chats", chat, f"message_{stamp}c", sender="system", text=f"{WORDS}, slow clock")
    world.settle()
    mallory.delete("/me")
    world.settle()
    Operator(world).verify(repair=True)
    replay_all(world)
    assert ada.texts(chat) == ["never seen", "delivered"]
    assert WORDS not in everything(world)
    assert Operator(world).verify() == []

    erase_account(ChatTables.load(), "system", None)
    world.settle()
    Operator(world).verify(repair=True)
    assert ada.texts(chat) == []


def test_a_chat_that_the_index_does_not_show_yet_is_left_a_little_later(api, world):
    ada, her = api.users(f"ada {NAME}")
    ada.say(ada.group(her), "hello")

    def lagging(call, answer):
        is_early = time.time() < started + 10 and "IndexName" in call.request
        return (200, {"Items": []}) if is_early else answer(call)

    started, world.intercept = time.time(), lagging
    her.delete("/me")
    world.settle()
    assert NAME not in everything(world)


def test_a_story_on_its_way_leaves_no_feed_of_an_erased_reader(api, world):
    ada, her = api.users(f"ada {NAME}")
    ada.befriend(her)
    world.fail("BatchWriteItem", faults.slow(5), function="FanOutStory")
    ada.post("/story", {"text": "snow"})
    world.run_for(1)
    her.delete("/me")
    world.settle()
    assert NAME not in everything(world)
