"""A request that is sent after another's reply takes effect after it, however late the stream."""

import time
from unittest.mock import patch

import pytest

from afterwrite.chat.fan_out import reads
from tests.behaviour.chat_writes import LostRecords, edit, everything_stored
from tests.world.ops import Operator


@pytest.fixture(params=["in the stream", "by the queue"])
def behind(request, api, world):
    """ada's group with flo and gus. All that follows is in one second, and no record is read."""
    with patch.object(reads, "PAGE_SIZE", 300 if request.param == "in the stream" else 2):
        ada, flo, gus = api.users("ada flo gus")
        chat = ada.group(flo, gus)
        world.settle()
        world.move_to(int(time.time()) + 1)
        world.outage("lambda", hours=0.01)
        yield ada, flo, chat
        assert Operator(world).verify() == []


def test_a_message_goes_to_those_who_were_members_as_it_was_sent(world, behind):
    ada, flo, chat = behind
    member = f"/chat/{chat}/member/flo"
    ada.say(chat, "before the removal")
    ada.delete(member)
    ada.say(chat, "in between")
    ada.put(member, status=204)
    ada.say(chat, "after the return")
    world.settle()
    assert flo.texts(chat) == ["after the return", "before the removal"]


def test_a_block_stops_what_is_sent_while_it_stands_and_nothing_else(world, behind):
    ada, flo, chat = behind
    ada.say(chat, "before")
    flo.block(ada)
    ada.say(chat, "during")
    flo.delete("/block/ada")
    ada.say(chat, "between")
    flo.block(ada)
    world.settle()
    assert flo.texts(chat) == ["between", "before"]


@pytest.mark.parametrize("records", ["in order", "reversed", "after a repair"])
@pytest.mark.parametrize("parting", ["removed", "blocking"])
def test_whoever_parts_keeps_the_words_from_before(world, behind, parting, records):
    ada, flo, chat = behind
    with LostRecords(world) as late:
        one = f"/chat/{chat}/message/{ada.say(chat, 'first')['id']}"
        ada.put(one, {"text": "second"})
        flo.block(ada) if parting == "blocking" else ada.delete(f"/chat/{chat}/member/flo")
        ada.put(one, {"text": "the door code"})
    if records == "after a repair":
        Operator(world).verify(repair=True)
    for record in reversed(late.records) if records == "reversed" else ():
        world.invoke("FanOutMessage", {"Records": [record]})
        world.settle()
    late.send()
    assert (flo.texts(chat), ada.texts(chat)) == (["second"], ["the door code"])
    ada.delete(one)
    world.settle()
    assert flo.texts(chat) == []
    assert "second" not in everything_stored(world).replace("'second':", "")


def test_another_apps_edit_does_not_reach_someone_who_was_removed(api, world):
    ada, lee = api.users("ada lee")
    chat = ada.group(lee)
    key = ada.say(chat, "hello")["key"]
    ada.delete(f"/chat/{chat}/member/lee")
    world.settle()
    edit(chat, key, text="the door code")
    world.settle()
    assert Operator(world).verify(repair=True) == []
    assert (lee.texts(chat), ada.texts(chat)) == (["hello"], ["the door code"])


def test_a_private_message_from_the_api_takes_five_requests_in_the_stream(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.private(bo)
    world.settle()
    used = world.meter("FanOutMessage")
    ada.say(chat, "hello")
    world.settle()
    assert used["requests"] == 5


def test_a_join_costs_the_same_in_a_group_of_ten_times_the_size(api, world):
    ada, _ = api.users("ada bo")

    def cost(size):
        chat = ada.group()
        for number in range(size):
            api.write("Chats", chat, f"member_u{number}")
        world.settle()
        used = world.meter()
        ada.put(f"/chat/{chat}/member/bo", status=204)
        world.settle()
        return [used[unit] for unit in ("requests", "read units", "write units")]

    assert cost(10) == cost(100)


def test_reading_through_ones_own_message_need_not_wait_for_its_delivery(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.private(bo)
    bo.say(chat, "seen")
    world.settle()
    world.outage("lambda", hours=0.01)
    own, unseen = ada.say(chat, "reply"), bo.say(chat, "unseen")
    ada.post(f"/inbox/{chat}/read", {"key": own["key"]}, 204)
    ada.post(f"/inbox/{chat}/read", {"key": unseen["key"]}, 404)
    world.settle()
    assert ada.get("/unread") == {"unread": 1}
    assert ada.get(f"/chat/{chat}/message/{own['id']}") == own
