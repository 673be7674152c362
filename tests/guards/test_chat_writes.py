"""A write to a chat or a thread neither undoes a later one nor makes an item that is gone."""

import pytest

from afterwrite.chat.people.chats import Chats, private_chat_id
from afterwrite.chat.people.leaving import keep_an_admin
from tests.behaviour.chat_writes import create, join, key_of, leave, listed, say
from tests.behaviour.writes import CHATS, inbox
from tests.guards.overlap import held
from tests.world import faults

# Each is a command of `afterwrite chat`, on a group of ada and bo with the message `key` in it.
IN_VAIN = {
    "sending under a key that is taken": lambda chats, key: chats.send("g", key, "ada", "other"),
    "editing no message": lambda chats, key: chats.edit("g", f"{key}x", "other"),
    "deleting what is no message": lambda chats, _: chats.delete("g", "config"),
    "adding a member again": lambda chats, _: chats.add_members("g", ["ada"]),
}


@pytest.mark.parametrize("command", IN_VAIN)
def test_nothing_is_changed_by(world, command):
    create("g", "ada", "bo", clock=-60)
    key = say("g", "ada", "hello there")
    before = world.items("ChatsTable")
    assert not IN_VAIN[command](Chats(CHATS), key)
    assert world.items("ChatsTable") == before


def test_of_two_commands_that_make_one_chat_the_slower_is_refused(world):
    chats = Chats(CHATS)
    with held(world, lambda: chats.create("g", "group", "slow", ["ada"]), "PutItem") as slow:
        assert chats.create("g", "group", "quick", ["ada"])
    assert (slow.result, chats.config("g")["name"]) == (False, "quick")


def test_a_private_chat_that_a_command_finishes_meanwhile_keeps_its_name(world, api):
    ada, bo = api.users("ada bo")
    chats, chat = Chats(CHATS), private_chat_id("ada", "bo")
    chats.add_members(chat, ["ada", "bo"])
    with held(world, lambda: ada.private(bo, name="slow")):
        assert chats.create(chat, "private", "quick", ["ada", "bo"])
    assert ada.get(f"/chat/{chat}")["name"] == "quick"


def test_a_send_that_the_sdk_repeats_does_not_undo_an_edit(world, api):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)

    def edited_before_the_repeat(call, answer):
        try:
            faults.reply_lost(call, answer)
        finally:
            key = key_of(chat, call.request["Item"]["SortKey"]["S"])
            world.update("ChatsTable", key, {"text": "edited"})

    world.fail("PutItem", edited_before_the_repeat, on="ChatsTable")
    ada.say(chat, "first words")
    world.settle()
    assert bo.texts(chat) == ["edited"]


def test_the_admins_role_passes_over_an_heir_who_leaves(world):
    join("g", "bo", "cy")
    with held(world, lambda: keep_an_admin(CHATS, key_of("g", "member_ada"))):
        leave("g", "bo")
    members = {item["SortKey"]: item.get("admin") for item in world.items("ChatsTable")}
    assert members == {"member_cy": True}


def test_a_read_with_an_idempotency_key_makes_nothing_unread_again(world, api):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    first, _ = (ada.say(chat, text)["key"] for text in ("first words", "second words"))
    world.settle()
    inbox("bo").mark_read(chat)
    bo.post(f"/inbox/{chat}/read", {"key": first}, 204, headers={"Idempotency-Key": "late"})
    assert listed("bo") == [("second words", 0)]


def test_a_clear_does_not_hide_a_thread_whose_next_message_lands_meanwhile(world):
    create("g", "ada", "bo")
    say("g", "ada", "first words")
    world.run_for(5)
    through = inbox("bo").thread("g")["recency"]
    with held(world, lambda: inbox("bo").clear("g", through)):
        say("g", "ada", "second words")
        world.settle()
    assert listed("bo") == [("second words", 1)]


def test_unmuting_makes_no_thread(world):
    inbox("bo").unmute("g")
    assert world.items("InboxTable") == []
