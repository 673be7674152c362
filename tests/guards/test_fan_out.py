"""Two workers may have records of one message. The slower never undoes the other's work."""

import time

import pytest

from afterwrite.chat.fan_out.audit.inboxes import check_inbox_items
from afterwrite.chat.tables import ChatTables
from tests.behaviour.chat_writes import (
    block,
    create,
    edit,
    key_of,
    leave,
    listed,
    say,
    shown,
    unblock,
)
from tests.behaviour.writes import inbox
from tests.guards.overlap import held
from tests.world import faults


@pytest.fixture(autouse=True)
def _group(world):
    """No record reaches a function unless a test hands it over."""
    world.streams = {}
    create("g", "ada", "bo", "cy", clock=-60)


def worker(world, newest=1):
    """Return an invocation of FanOutMessage on the newest records, to be called later."""
    event = {"Records": world.records["ChatsTable"][-newest:]}
    return lambda: world.invoke("FanOutMessage", event)


def words_written(world, since):
    """Return the texts of the copies that the Inbox table's records have shown from that one on."""
    images = (record["dynamodb"]["NewImage"] for record in world.records["InboxTable"][since:])
    return {image["text"]["S"] for image in images if "text" in image}


@pytest.mark.parametrize("table", ["DeliveriesTable", "InboxTable"])
@pytest.mark.parametrize("record", ["send", "edit"])
def test_deleted_words_are_never_written_by_a_slow(world, record, table):
    key = say("g", "ada", "first words")
    if record == "edit":
        worker(world)()
        edit("g", key, text="second words")
    slow = worker(world)
    with held(world, slow, having=table):
        slow()
        world.delete("ChatsTable", key_of("g", key))
        worker(world)()
        since = len(world.records["InboxTable"])
    assert (words_written(world, since), shown("bo"), listed("bo")) == (set(), [], [])
    assert [item for item in world.items("DeliveriesTable") if "text" in item] == []


def test_a_slow_first_message_does_not_take_the_thread_from_a_later_one(world):
    say("g", "ada", "first words")
    with held(world, worker(world), having="InboxTable"):
        world.wait(1)
        say("g", "ada", "second words")
        worker(world)()
    assert listed("bo") == [("second words", 2)]


@pytest.mark.parametrize("record", ["send", "edit"])
def test_a_thread_is_not_set_back_by_a_throttled(world, record):
    key = say("g", "ada", "first words")
    if record == "edit":
        worker(world)()
        edit("g", key, text="second words")
    throttled = faults.past_retries(faults.throttled)
    with held(world, worker(world), having="inbox#bo", then=throttled):
        edit("g", key, text="last words")
        worker(world)()
        # Ten in all outlast the request's own backoff, so that the whole round goes again.
        world.fail("BatchExecuteStatement", throttled, times=9, on="InboxTable")
    assert (shown("bo"), listed("bo")) == (["last words"], [("last words", 1)])


def die_after_the_pointer(call, answer):
    is_pointer = "movedTo" in str(call.request)
    return faults.death_after(call, answer) if is_pointer else answer(call)


@pytest.mark.parametrize("is_edited_again", [False, True])
def test_a_move_that_stops_halfway_is_finished_after_a_block(world, is_edited_again):
    key = "message_with-no-stamp"
    edit("g", key, sender="ada", text="first words", sentAt=int(time.time()))
    worker(world)()
    edit("g", key, text="retimed", sentAt=int(time.time()) - 30)
    world.intercept = die_after_the_pointer
    worker(world)()
    world.intercept = None
    assert shown("bo") == []
    world.wait(2)
    block("bo", "ada")
    if is_edited_again:
        edit("g", key, text="after the block")
    worker(world, newest=2)()
    assert (shown("bo"), listed("bo")) == (["retimed"], [("retimed", 1)])


def test_a_copy_that_a_slow_worker_dies_moving_is_not_lost(world):
    say("g", "ada", "first words")
    send = worker(world)
    with held(world, send, having="InboxTable"):
        send()
        world.wait(1)
        say("g", "ada", "second words")
        worker(world)()
        inbox("bo").mark_read("g")
        world.intercept = die_after_the_pointer
    world.intercept = None
    assert shown("bo") == ["second words"]
    send()
    world.settle()
    assert (shown("bo"), listed("bo")) == (["second words", "first words"], [("first words", 1)])


def test_a_slow_worker_does_not_replace_the_recipients_that_another_chose(world):
    block("bo", "ada")
    key = say("g", "ada", "first words")
    send = worker(world)
    with held(world, send):
        unblock("bo", "ada")
        send()
    assert shown("bo") == ["first words"]
    world.delete("ChatsTable", key_of("g", key))
    worker(world)()
    assert shown("bo") == []


def test_a_slow_delivery_does_not_drop_a_wording_that_is_still_due(world):
    key = say("g", "ada", "first words")
    with held(world, worker(world), having='"delivered"'):
        for write in (
            lambda: edit("g", key, text="second words"),
            lambda: leave("g", "cy"),
            lambda: edit("g", key, text="third words"),
        ):
            world.wait(3)
            write()
        edits = worker(world, 3)
        world.fail("BatchExecuteStatement", faults.death_before, on="InboxTable")
        edits()
    edits()
    assert (shown("bo"), shown("cy")) == (["third words"], ["second words"])


def test_a_repair_spares_a_stray_copy_that_a_delivery_makes_good_meanwhile(world):
    key = say("g", "ada", "first words")
    worker(world)()
    for item in world.items("DeliveriesTable"):
        world.delete("DeliveriesTable", {"PK": item["PK"], "SK": item["SK"]})
    strays = list(inbox("bo").copies("g"))
    with held(world, lambda: check_inbox_items(ChatTables.load(), strays, repair=True)):
        edit("g", key, text="second words")
        worker(world)()
    assert shown("bo") == ["second words"]
