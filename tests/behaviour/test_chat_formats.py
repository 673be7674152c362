"""Items and queued jobs in the shapes that releases 3d8248d and b6cbd23 stored."""

import json
import time

import pytest

from afterwrite.chat.fan_out.delivery.lookup import find_message
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import digest
from afterwrite.core.table import Table
from tests.behaviour.chat_writes import (
    LostRecords,
    edit,
    everything_stored,
    key_of,
    listed,
    say,
    shown,
)
from tests.behaviour.writes import CHATS, group, inbox
from tests.world.ops import Operator
from tests.world.world import START, World

STAMP, WRITTEN = "2027-01-04T11:00:00.000000Z", int(START.timestamp()) - 3600
KEY, POSITION, VERSION = f"message_{STAMP}a", f"{STAMP} {STAMP}a", f"{WRITTEN:011}-{1:040}"
NAMES = {"chatId": "g", "key": KEY}
WORDS = {"sender": "ada", "text": "\n\nold words"}


@pytest.fixture
def world():
    """One message, which has reached the first page of its recipients and not yet cy."""
    with World(EnableApi="false", EventBusName="bus") as world:
        with LostRecords(world):
            group("g", ["ada", "bo", "cy"])
            CHATS.put(key_of("g", KEY) | WORDS)
        state = dict.fromkeys(("version", "firstVersion", "insertedVersion"), VERSION)
        state |= {"writtenAt": WRITTEN, "position": POSITION, "formerPositions": [], "revision": 1}
        page = {"recipients": ["ada", "bo"], "next": "member_bo", "hadConfig": True}
        for sort_key, values in [
            (f"message#{KEY}", state | WORDS | {"stamp": STAMP}),
            (f"audience#{KEY}#0", page),
        ]:
            world.put("DeliveriesTable", {"PK": "g", "SK": sort_key} | NAMES | values)
        for user, unread in [("ada", {}), ("bo", {"unread": POSITION})]:
            own = NAMES | {"user": user, "sender": "ada"}
            copy = {"PK": f"thread#{user}#g", "SK": POSITION, "revision": 1}
            thread = {"PK": f"inbox#{user}", "SK": "g", "snippet": WORDS["text"]}
            thread |= {"recency": POSITION, "latest": f"{POSITION} 0000000001"}
            world.put("InboxTable", copy | own | WORDS | unread)
            world.put("InboxTable", thread | own)
        queue(world, kind="plan", keys=[KEY], part=1)
        queue(world, kind="deliver", keys=[KEY], part=0)
        yield world


def queue(world, **job):
    body = {"chatId": "g", "keys": [], "part": 0, "version": ""} | job
    world.services.queues["FanOutQueue"].send(json.dumps(body))


def test_queued_jobs_finish_and_nothing_that_was_read_comes_back(world):
    inbox("bo").mark_read("g")
    world.settle()
    assert (listed("bo"), listed("cy")) == ([("old words", 0)], [("old words", 1)])
    assert [json.loads(e["Detail"])["recipients"] for e in world.services.events] == [["cy"]]
    assert Operator(world).verify() == []


def test_an_old_message_can_be_found_edited_and_deleted(world):
    assert find_message(ChatTables.load(), "bo", "g", KEY)["revision"] == 1
    edit("g", KEY, text="new words")
    say("g", "ada", "next")
    world.settle()
    assert shown("bo") == shown("cy") == ["new words", "next"]
    CHATS.delete(key_of("g", KEY))
    world.settle()
    assert " words" not in everything_stored(world)


def test_a_queued_purge_empties_the_inboxes(world):
    queue(world, kind="purge", version=f"{WRITTEN + 1:011}-{2:040}")
    world.settle()
    assert listed("ada") == listed("bo") == listed("cy") == []


def test_a_repair_removes_the_words_of_a_thread_that_was_cleared_then(world):
    with LostRecords(world):
        del world.streams["EmptyClearedThread"]
        inbox("bo").clear("g")
    world.settle()
    assert Operator(world).verify(repair=True) == []
    assert "old words" not in str([i for i in world.items("InboxTable") if i["user"] == "bo"])


def test_each_other_job_of_the_second_release_is_done(world):
    world.settle()
    Table("InboxTable").delete({"PK": "thread#bo#g", "SK": POSITION})
    queue(world, kind="deliver", keys=[KEY], user="bo")
    queue(world, kind="empty", user="ada", between=["0", POSITION])
    world.put(
        "DeliveriesTable", {"PK": f"user#{digest('user', 'cy')}", "SK": "user", "erasedAt": WRITTEN}
    )
    CHATS.delete(key_of("g", "member_cy"))
    queue(world, kind="erase", user="cy", chatId="", version="0123abcd")
    world.settle()
    assert [i["user"] for i in world.items("InboxTable") if "text" in i] == ["bo"]
    assert world.objects("FailureBucket") == {}


def test_a_leave_that_the_second_release_noted_still_counts(world):
    alias, second = digest("user", "di"), int(time.time()) + 5
    moves = [[alias, f"{second:011}-{0:040}", True, WRITTEN]]
    world.put("DeliveriesTable", {"PK": "g", "SK": f"members#{second:011}#x", "moves": moves})
    world.put("DeliveriesTable", {"PK": "g", "SK": "members", "second": second})
    world.put("DeliveriesTable", {"PK": f"user#{alias}", "SK": "user", "name": "di"})
    say("g", "ada", "in time")
    world.settle()
    assert shown("di")[-1] == "in time"
