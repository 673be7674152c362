"""A slow or repeated request leaves names, profiles, blocks and receipts as they should be."""

import pytest

from afterwrite.chat.people.blocking import move_blocks
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.push.sockets import Sockets
from afterwrite.chat.tables import ChatTables
from afterwrite.core.refusals import Conflict
from tests.behaviour.chat_writes import LostRecords, block, key_of, unblock
from tests.guards.overlap import held


def test_a_new_name_does_not_take_a_profile_that_another_app_writes_meanwhile(world, api):
    eve, theirs = api.visitor(), key_of("eve", "config") | {"role": "editor"}
    eve.get("/trip")
    with held(world, lambda: eve.post("/user", {"username": "eve"}, status=409)):
        world.put("UsersTable", theirs)
    assert world.items("UsersTable") == [theirs]


def test_an_operator_cannot_give_out_an_erased_name(world, api):
    api.user("ada").delete("/me")
    world.settle()
    with pytest.raises(Conflict, match="never given out again"):
        Directory(ChatTables.load()).bind("ada", "someone else")


def test_a_slow_edit_does_not_bring_an_erased_profile_back(world, api):
    ada = api.user("ada")
    with held(world, lambda: ada.put("/me", {"city": "Leeds"}, status=404)):
        ada.delete("/me")
        world.run_for(5)
    assert world.items("UsersTable") == []


def test_a_block_follows_a_login_whose_new_name_is_erased_while_it_is_taken(world, api):
    ada, bo = api.users("ada bo")
    bo.block(ada)
    ada.delete("/me")
    world.settle()
    with held(world, lambda: ada.post("/user", {"username": "eve"}), "UpdateItem", "hasOldBlocks"):
        ada.delete("/me")
        world.run_for(5)
    ada.post("/user", {"username": "fay"})
    assert bo.every("/block", "username") == ["fay"]


def test_a_block_that_is_lifted_does_not_move_to_a_new_name(world, api):
    ada, bo = api.users("ada bo")
    bo.block(ada)
    with held(world, lambda: move_blocks(ChatTables.load(), "ada", "eve")):
        bo.delete("/block/ada")
    assert bo.every("/block", "username") == []


def test_a_second_block_does_not_show_a_profile_from_after_the_first(world, api):
    ada, bo = api.users("ada bo")
    ada.put("/me", {"displayName": "Before"})
    with held(world, lambda: bo.block(ada), "GetItem", "profile#ada"):
        bo.block(ada)
        ada.put("/me", {"displayName": "After"})
    assert bo.get("/user/ada")["displayName"] == "Before"


def test_a_slow_edit_does_not_replace_the_profile_that_a_later_block_froze(world, api):
    ada, bo = api.users("ada bo")
    ada.put("/me", {"displayName": "First"})
    block("bo", "ada")
    with held(world, lambda: ada.put("/me", {"displayName": "Third"}), "PutItem", "for#bo"):
        unblock("bo", "ada")
        ada.put("/me", {"displayName": "Second"})
        bo.block(ada)
    assert bo.get("/user/ada")["displayName"] == "Second"


def test_a_slow_unblock_does_not_let_through_what_a_later_block_stopped(world, api):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    bo.block(ada)
    with LostRecords(world) as late, held(world, lambda: bo.delete("/block/ada")):
        bo.delete("/block/ada")
        bo.block(ada)
        ada.say(chat, "unwanted")
    late.send()
    assert (ada.texts(chat), bo.texts(chat)) == (["unwanted"], [])


def test_two_attempts_with_one_key_make_one_trip(world, api):
    ada = api.user("ada")

    def attempt():
        return ada.post("/trip", headers={"Idempotency-Key": "once"})["id"]

    with held(world, attempt) as slow:
        made = attempt()
    assert ada.every("/trip", "id") == [made] == [slow.result]


def test_a_disconnect_after_an_erasure_stores_no_name(world):
    Sockets(ChatTables.load().accounts).remove("ada", "connection")
    assert world.items("AccountsTable") == []
