"""Clearing a thread and erasing a user remove the words, and nothing brings them back."""

import time
from unittest.mock import patch

import pytest

from afterwrite.chat.fan_out import reads
from afterwrite.chat.fan_out.removal import erasure
from afterwrite.chat.fan_out.removal.erasure import erase_user
from afterwrite.chat.tables import ChatTables
from afterwrite.core.erasure import scrub_failures
from afterwrite.core.table import Table
from tests.behaviour.chat_writes import (
    LostRecords,
    block,
    create,
    edit,
    everything_stored,
    holders,
    join,
    key_of,
    leave,
    listed,
    run_until_queued,
    say,
    say_many,
    shown,
)
from tests.behaviour.writes import CHATS, inbox, people
from tests.world import faults
from tests.world.ops import Operator
from tests.world.world import World


@pytest.fixture
def world():
    with World(EnableApi="false") as world:
        create("g", "ada", "bo", "zedekiah")
        yield world


def erase(*chats):
    for chat in chats:
        leave(chat, "zedekiah")
    erase_user(ChatTables.load(), "zedekiah", int(time.time()))


def replay_everything(world):
    world.redeliver()
    for body in world.sent("FanOutQueue"):
        world.services.queues["FanOutQueue"].send(body)
    world.settle()
    Operator(world).verify(repair=True)


def words_of(world, user):
    return [i["text"] for i in world.items("InboxTable") if i["user"] == user and "text" in i]


def test_clearing_removes_the_words_of_that_users_copies_alone(world):
    keys = say_many("g", "ada", 230)
    world.settle()
    inbox("bo").clear("g")
    world.settle()
    assert (words_of(world, "bo"), len(words_of(world, "ada"))) == ([], 230)
    edit("g", keys[0], text="edited")
    say("g", "ada", "anew")
    world.settle()
    assert words_of(world, "bo") == shown("bo") == ["anew"]


def test_so_does_the_documented_request(world):
    say("g", "ada", "hello")
    world.settle()
    recency = inbox("bo").thread("g")["recency"]
    cleared = {"clearedThrough": recency, "latest": f"{recency} ~"}
    cleared |= dict.fromkeys(("recency", "snippet", "sender", "key"))
    Table("InboxTable").update({"PK": "inbox#bo", "SK": "g"}, cleared)
    world.settle()
    world.wait(30 * 86400)
    world.expire_items()
    replay_everything(world)
    assert (words_of(world, "bo"), listed("bo")) == ([], [])


def test_an_erased_user_is_nowhere_after_any_replay_or_repair(world):
    create("left", "ada", "zedekiah")
    say("g", "ada", "stays")
    for chat in ("g", "left"):
        say(chat, "zedekiah", "my words", photo="my photo")
    CHATS.put(key_of("g", "message_undated") | {"sender": "zedekiah", "text": "my bad words"})
    world.settle()
    block("bo", "zedekiah")
    inbox("zedekiah").clear("g")
    world.settle()
    leave("left", "zedekiah")
    world.wait(5)
    with LostRecords(world) as in_flight:
        say("never delivered to", "zedekiah", "my late words")
    erase("g")
    world.settle()
    scrub_failures(lambda record: "zedekiah" in str(record))
    in_flight.send()
    replay_everything(world)
    stored = everything_stored(world)
    assert "zedekiah" not in stored
    assert "my " not in stored
    assert listed("ada") == [("stays", 0)]


def test_a_delivery_that_is_waiting_does_not_give_an_erased_user_an_inbox(world):
    with patch.object(reads, "PAGE_SIZE", 3):
        join("g", *people(4))
        say("g", "ada", "hello")
        world.throttle("InboxTable", seconds=300)
        world.run_for(100)
        erase("g")
        world.settle()
    assert "zedekiah" not in everything_stored(world)
    assert shown("u3") == ["hello"]


def test_a_large_erasure_goes_on_from_its_bookmark(world):
    say_many("g", "zedekiah", 40)
    world.settle()
    world.fail("PutItem", faults.deadline, times=12, function="ContinueFanOut")
    with patch.object(erasure, "_ITEMS_A_PAGE", 10):
        erase("g")
        run_until_queued(world)
        world.settle()
    assert "zedekiah" not in everything_stored(world)
    assert " words" not in everything_stored(world)


def test_an_erasure_voids_only_what_came_before(world):
    say("g", "zedekiah", "before")
    world.settle()
    erase("g")
    world.settle()
    join("g", "zedekiah")
    say("g", "zedekiah", "after")
    world.settle()
    world.wait(20 * 86400)
    world.expire_items()
    replay_everything(world)
    assert shown("ada") == shown("zedekiah") == ["after"]


@pytest.mark.parametrize("sender", ["ada", "zedekiah"])
def test_verify_names_an_erasure_whose_job_was_lost_and_a_repair_finishes_it(world, sender):
    say("g", sender, "hello")
    world.settle()
    leave("g", "zedekiah")
    world.settle()
    erase()
    world.services.queues["FanOutQueue"].messages.clear()
    world.settle()
    operator = Operator(world)
    assert any("erasure" in drift.problem for drift in operator.verify(repair=True))
    world.settle()
    assert "zedekiah" not in everything_stored(world)
    assert operator.verify() == []


def test_a_message_that_waits_in_the_queue_leads_the_erasure_to_its_chat(world):
    create("large", *people(4))
    with patch.object(reads, "PAGE_SIZE", 3):
        say("large", "zedekiah", "from no member")
        run_until_queued(world)
        world.services.queues["FanOutQueue"].messages[0].visible_at = time.time() + 3600
        erase("g")
        world.settle()
    assert "zedekiah" not in everything_stored(world)


def test_so_it_does_if_a_repair_takes_its_words_first_and_is_then_cut_short(world):
    create("large", *people(4))
    with patch.object(reads, "PAGE_SIZE", 3):
        say("large", "zedekiah", "from no member")
        run_until_queued(world)
        erase("g")
        with (
            patch.object(erasure, "erase", side_effect=KeyboardInterrupt),
            pytest.raises(KeyboardInterrupt),
        ):
            Operator(world).verify(repair=True)
        world.settle()
    assert "zedekiah" not in everything_stored(world)


@pytest.mark.parametrize("leave_is_late", [False, True])
@patch.object(reads, "PAGE_SIZE", 2)
def test_erasure_reaches_a_chat_that_they_left_with_no_thread_in_it(world, leave_is_late):
    create("h", "yan", "zed", "zedekiah", "zoe")
    block("zedekiah", "yan")
    say("h", "yan", "hello")
    world.settle()
    assert "member_zedekiah" in str(world.items("DeliveriesTable"))  # where a page ends
    with LostRecords(world) as leaving:
        leave("h", "zedekiah")
    if not leave_is_late:
        leaving.send()
    erase("g")
    world.settle()
    if leave_is_late:
        leaving.send()
    assert "zedekiah" not in everything_stored(world)
    assert holders(world, "hello") == ["yan", "zed", "zoe"]
