"""One cursor gives exactly what has changed, at a cost that history does not raise."""

import time
from datetime import UTC, datetime

import pytest

from afterwrite.chat.inbox import direct_marks
from afterwrite.chat.inbox.sync import BadCursor, CursorTooOld, sync
from afterwrite.chat.items import sortable_second
from afterwrite.core.changes import Change
from afterwrite.core.table import Table
from tests.behaviour.chat_writes import create, edit, key_of, listed, say, say_many
from tests.behaviour.writes import CHATS, inbox
from tests.proof.chat_device import Device
from tests.world import faults
from tests.world.world import World


@pytest.fixture
def world():
    with World(EnableApi="false") as world:
        create("g", "ada", "bo")
        yield world


def minutes_ago(count):
    return sortable_second(time.time() - 60 * count)


def told(frames):
    return sorted((frame["type"], frame.get("text") or frame["chatId"]) for frame in frames)


@pytest.mark.parametrize("offline", [0, 6 * 86400])
def test_a_device_gets_each_change_once_and_nothing_else(world, offline):
    create("h", "ada", "bo")
    say("h", "ada", "to be cleared")
    _, edited, deleted = (say("g", "ada", text) for text in ("old", "to edit", "to delete"))
    world.settle()
    device = Device("bo")
    edit("g", edited, text="edited")
    CHATS.delete(key_of("g", deleted))
    inbox("bo").mark_read("g")
    inbox("bo").clear("h")
    inbox("bo").mute("h")
    say("g", "ada", "new")
    say("g", "ada", "late", clock=-600)
    world.settle()
    world.wait(offline)
    world.expire_items()
    assert told(device.catch_up(limit=2)) == [
        ("cleared", "h"),
        ("deleted", "g"),
        ("edited", "edited"),
        ("muted", "h"),
        ("new", "late"),
        ("new", "new"),
        ("read", "g"),
    ]
    assert device.catch_up() == []
    assert device.screen() == device.fresh_read()


def test_a_device_drops_a_message_that_was_moved_back_and_then_cleared(world):
    CHATS.put(key_of("g", "message_m") | {"sender": "ada", "text": "hi", "sentAt": minutes_ago(1)})
    world.settle()
    device = Device("bo")
    edit("g", "message_m", sentAt=minutes_ago(2))
    world.settle()
    inbox("bo").clear("g")  # through its new place, which is before the device's
    world.settle()
    device.catch_up()
    assert device.screen() == device.fresh_read() == {}


def test_a_copy_whose_thread_followed_it_an_hour_later_is_found(world):
    device = Device("bo")
    say_many("g", "ada", 2)
    world.fail("BatchExecuteStatement", faults.death_after, on="InboxTable")
    while not inbox("bo").messages("g").items:
        world.step()
    world.outage("dynamodb", hours=1)
    world.run_for(3000)
    assert (listed("bo"), device.catch_up()) == ([], [])
    world.settle()
    assert len(device.catch_up()) == 2


@pytest.mark.parametrize("hours", [0, 1])
def test_a_device_that_starts_between_a_late_copy_and_its_thread_gets_it(world, hours):
    for text in ("one", "two"):
        say("g", "ada", text, clock=-600)
    world.fail("BatchExecuteStatement", faults.death_after, on="InboxTable")
    while not inbox("bo").messages("g").items:
        world.step()
    world.outage("dynamodb", hours=hours)
    world.run_for(hours * 3000)
    device = Device("bo")
    assert device.screen() == {}
    world.settle()
    assert told(device.catch_up()) == [("new", "one"), ("new", "two")]


def test_a_slow_write_that_lands_between_two_pages_leaves_more_to_get(world):
    device = Device("bo")
    say("g", "ada", "timely")
    world.settle()
    world.fail("BatchExecuteStatement", faults.slow(10), on="InboxTable")
    say("g", "ada", "late", clock=-600)
    world.run_for(2)
    frames, more = device.sync_a_page(limit=1)
    assert (told(frames), more) == ([("new", "timely")], True)
    world.settle()
    assert told(device.catch_up()) == [("new", "late")]


def test_a_burst_longer_than_a_cursor_remembers_arrives_whole(world):
    device = Device("bo")
    keys = say_many("g", "ada", 300)
    world.settle()
    assert sorted(frame["key"] for frame in device.catch_up()) == keys
    assert len(device.cursor) < 2500


def test_its_cost_does_not_grow_with_history_or_with_quiet_chats(world):
    def cost_after(messages, chats):
        say_many("g", "ada", messages)
        for chat in chats:
            create(f"quiet {chat}", "ada", "bo")
            edit(f"quiet {chat}", say(f"quiet {chat}", "ada", "hello"), text="edited")
        world.settle()
        world.wait(600)
        cursor = sync(inbox("bo"), None).next
        say("g", "ada", "new")
        world.settle()
        used = world.meter(everyone=True)
        assert told(sync(inbox("bo"), cursor).items) == [("new", "new")]
        return used["requests"], used["items read"]

    assert cost_after(10, range(2)) == cost_after(100, range(2, 22)) == (3, 2)


def test_a_new_message_writes_only_a_copy_and_a_thread_and_neither_is_indexed_for_sync(world):
    say("g", "ada", "hello")
    world.settle()
    written = [record["dynamodb"]["NewImage"] for record in world.records["InboxTable"]]
    assert len(written) == 4
    assert not [item for item in written if "revisedAt" in item]


def test_a_cursor_that_is_too_old_or_not_ours_is_refused(world):
    cursor = sync(inbox("bo"), None).next
    for bad in ("?", "e30", cursor[:-3], "é"):
        with pytest.raises(BadCursor):
            sync(inbox("bo"), bad)
    world.wait(7 * 86400 + 1)
    with pytest.raises(CursorTooOld):
        sync(inbox("bo"), cursor)


def test_a_mute_ends_by_itself(world):
    inbox("bo").mute("g", datetime.fromtimestamp(time.time() + 60, UTC))
    say("g", "ada", "hello")
    world.settle()
    assert inbox("bo").unread() == 0
    world.wait(60)
    assert inbox("bo").unread() == 1


def test_a_read_by_the_documented_request_is_found_once(world):
    say("g", "ada", "hello")
    world.settle()
    device, table = Device("bo"), Table("InboxTable")
    table.update({"PK": "inbox#bo", "SK": "g"}, {"readThrough": inbox("bo").thread("g")["recency"]})
    inbox("ada").mark_read("g")
    changes = map(Change.from_record, world.records["InboxTable"])
    marks = [mark for change in changes for mark in direct_marks.read_marks(change)]
    assert marks == [("bo", "g", "read")]
    for frames in ([("read", "g")], []):
        direct_marks.stamp(table, marks)
        assert told(device.catch_up()) == frames
    assert device.screen() == device.fresh_read()
