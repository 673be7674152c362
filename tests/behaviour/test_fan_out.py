"""What a fan-out costs, how it gets on when calls are slow, and messages at the size limit."""

import time
from unittest.mock import patch

import pytest

from afterwrite.chat.fan_out import effort, reads
from afterwrite.chat.items import sortable_second
from afterwrite.chat.people.chats import Chats
from afterwrite.core.items import MAX_ITEM_BYTES, size_of
from tests.behaviour.chat_writes import (
    create,
    edit,
    holders,
    key_of,
    listed,
    said,
    say,
    say_many,
    shown,
)
from tests.behaviour.writes import CHATS, inbox, people
from tests.world import faults
from tests.world.world import World


@pytest.fixture
def world():
    with World(EnableApi="false") as world:
        yield world
        assert world.objects("FailureBucket") == {}
        assert world.sent("FanOutDeadLetters") == []


def cost(world, write):
    world.settle()
    used = world.meter()
    write()
    world.settle()
    return used.copy()


def delete(chat, keys):
    for key in keys:
        CHATS.delete(key_of(chat, key))


def test_one_private_message_takes_five_requests_and_its_repeat_two(world):
    create("g", "ada", "bo")
    mapping = world.streams["FanOutMessage"]
    for text in ("first", "second"):
        assert cost(world, lambda text=text: say("g", "ada", text))["requests"] == 5
    repeat = cost(world, lambda: mapping.replay(mapping.history[-1:]))
    assert (repeat["requests"], repeat["write units"]) == (2, 0)


def test_a_repeat_of_a_finished_batch_writes_nothing(world):
    for chat in range(20):
        create(f"g{chat}", *people(5))
    first = cost(world, lambda: CHATS.put_many(said(f"g{n}", "u0", "hello") for n in range(20)))
    mapping = world.streams["FanOutMessage"]
    repeat = cost(world, lambda: mapping.replay(mapping.history[-20:]))
    assert (repeat["requests"], repeat["write units"]) == (1, 0)
    assert first["requests"] < 40


@pytest.mark.parametrize(("members", "messages", "most"), [(50, 40, 0.06), (1000, 1, 0.2)])
def test_requests_per_copy(world, members, messages, most):
    create("g", *people(members))
    used = cost(world, lambda: say_many("g", "u0", messages))
    assert sum("text" in item for item in world.items("InboxTable")) == members * messages
    assert used["requests"] / (members * messages) <= most


def test_reading_takes_the_same_requests_whatever_the_history(world):
    def requests_after(count):
        say_many("g", "ada", count)
        world.settle()
        used = world.meter(everyone=True)
        assert (listed("bo")[0][1], len(inbox("bo").messages("g").items)) == (100, 10)
        return used["requests"], used["items read"]

    create("g", "bo")
    assert requests_after(100) == requests_after(300)


def test_deleting_the_newest_message_takes_a_few_reads_a_member_and_leaves_the_stream(world):
    create("g", *people(40))
    keys = say_many("g", "u0", 30)
    world.settle()
    on_the_stream = world.meter("FanOutMessage")
    used = cost(world, lambda: delete("g", keys[-1:]))
    assert used["items read"] < 4 * 40
    assert on_the_stream["items read"] < 10
    assert listed("u7") == [("00028 words", 29)]


def newest_first(world, chat, count):
    keys = say_many(chat, "ada", count)
    return sum(cost(world, lambda k=key: delete(chat, [k]))["items read"] for key in keys[::-1])


def as_they_come(world, chat, count):
    def say_and_delete():
        key = say(chat, "ada", "gone in a moment")
        world.settle()
        delete(chat, [key])

    return sum(cost(world, say_and_delete)["items read"] for _ in range(count))


def with_the_chat(world, chat, count):
    say_many(chat, "ada", 5 * count)
    return cost(world, lambda: Chats(CHATS).delete_chat(chat))["items read"]


def by_its_config(world, chat, count):
    say_many(chat, "ada", 5 * count)
    return cost(world, lambda: CHATS.delete(key_of(chat, "config")))["items read"]


@pytest.mark.parametrize("deleting", [newest_first, as_they_come, with_the_chat, by_its_config])
def test_ten_times_the_deletes_take_ten_times_the_reads(world, deleting):
    for chat in ("few", "many"):
        create(chat, "ada", "bo")
    assert deleting(world, "many", 50) <= 11 * deleting(world, "few", 5)
    assert listed("bo") == []


def test_an_edit_that_moves_a_message_costs_the_same_however_many_came_before(world):
    create("g", "ada", "bo")
    now = time.time()
    say("g", "ada", "fixed", clock=-50)
    CHATS.put(said("g", "ada", "moving", sentAt=now) | key_of("g", "message_moving"))
    times = [sortable_second(now - seconds) for seconds in range(1, 100, 3)]
    costs = [cost(world, lambda at=at: edit("g", "message_moving", sentAt=at)) for at in times]
    assert costs[-1] <= costs[2]
    assert (shown("bo"), listed("bo")) == (["moving", "fixed"], [("fixed", 2)])
    edit("g", "message_moving", sentAt=now)
    world.settle()
    assert (shown("bo"), listed("bo")) == (["fixed", "moving"], [("moving", 2)])


def test_with_a_second_a_call_a_full_batch_finishes(world):
    for chat in range(10):
        create(f"g{chat}", *people(20))
    world.settle()
    world.slow(1)
    CHATS.put_many(said(f"g{n % 10}", f"u{n % 20}", f"{n} words") for n in range(100))
    world.settle()
    assert sum("snippet" in item for item in world.items("InboxTable")) == 200
    assert sum("text" in item for item in world.items("InboxTable")) == 2000


def test_with_a_second_a_call_a_hundred_private_chats_are_delivered_and_cleared(world):
    for chat in range(100):
        create(f"g{chat}", "ada", f"u{chat}")
    world.slow(1)
    CHATS.put_many(said(f"g{chat}", "ada", "hello") for chat in range(100))
    world.settle()
    for chat in range(100):
        inbox("ada").clear(f"g{chat}")
    world.settle()
    assert holders(world, "hello") == sorted(people(100))


def test_with_a_second_a_call_a_full_page_is_delivered_edited_and_deleted(world):
    create("g", *people(310))
    world.slow(1)
    say("g", "u0", "first")
    key = say("g", "u1", "second")
    cost(world, lambda: edit("g", key, text="edited"))
    assert len(holders(world, "edited")) == 310
    cost(world, lambda: delete("g", [key]))
    assert sum(item.get("snippet") == "first" for item in world.items("InboxTable")) == 310


def test_throttling_does_not_queue_a_large_group_twice(world):
    def both():
        CHATS.put_many([said("town", "u0", "to all"), said("pair", "ada", "to one")])

    create("town", *people(320))
    create("pair", "ada", "bo")
    clean, jobs = cost(world, both), len(world.sent("FanOutQueue"))
    world.throttle("InboxTable", seconds=180)
    throttled = cost(world, both)
    assert len(world.sent("FanOutQueue")) == 2 * jobs
    assert throttled["write units"] <= 2 * clean["write units"]
    assert len(holders(world, "to all")) == 2 * 320


def test_a_throttled_job_is_back_within_seconds(world):
    create("g", *people(8))
    world.settle()
    with patch.object(reads, "PAGE_SIZE", 4):
        say("g", "u0", "hello")
        world.throttle("dynamodb", seconds=2, function="ContinueFanOut")
        world.run_for(15)
    assert holders(world, "hello") == people(8)


def test_a_heavy_job_keeps_to_its_budget_and_rate_and_resumes_after_a_crash(world):
    create("g", *people(60))
    world.settle()
    words, used, start = "x" * 160_000, world.meter("ContinueFanOut"), time.time()
    say("g", "u0", words)
    while used["write units"] < 50 * 157:
        world.step()
    assert used["write units"] <= used["invocations"] * effort.INVOCATION
    assert used["write units"] <= (time.time() - start) * effort.JOB_UNITS_A_SECOND + 1000
    world.fail("BatchExecuteStatement", faults.death_after, on="InboxTable")
    world.settle()
    assert len(holders(world, words)) == 60
    assert used["write units"] < 64 * 161 + effort.SLICE


def test_a_split_that_runs_out_of_time_queues_each_page_once(world):
    create("g", *people(20))
    world.fail("SendMessageBatch", faults.deadline, times=100, function="ContinueFanOut")
    with patch.object(reads, "PAGE_SIZE", 4):
        cost(world, lambda: say("g", "u0", "hello"))
    jobs = world.sent("FanOutQueue")
    assert len(jobs) == len(set(jobs)) == 1 + 6
    assert len(holders(world, "hello")) == 20


@pytest.mark.parametrize("late", range(3))
def test_a_deleted_chat_leaves_every_inbox_whichever_old_job_gets_there_first(world, late):
    create("g", *people(6))
    queue = world.services.queues["FanOutQueue"]
    with patch.object(reads, "PAGE_SIZE", 4):
        cost(world, lambda: say("g", "u0", "hello"))
        CHATS.delete(key_of("g", "config"))
        while not any("purge" in message.body for message in queue.messages):
            world.step()
        queue.messages[-1].visible_at = time.time() + 600
        queue.send(queue.sent[late].body)
        world.fail("SendMessageBatch", faults.deadline, times=100, function="ContinueFanOut")
        world.settle()
    assert holders(world, "hello") == []


def test_a_message_at_the_item_limit_arrives_shortened(world):
    create("g", "ada", "bo")
    item = said("g", "ada", "")
    item["text"] = "é" * ((MAX_ITEM_BYTES - size_of(item)) // 2)
    CHATS.put(item)
    world.settle()
    (copy,) = inbox("bo").messages("g").items
    assert (copy["truncated"], copy["key"]) == (True, item["SortKey"])
    assert len(copy["text"]) > 200_000 and item["text"].startswith(copy["text"])


def test_an_attachment_is_carried_along_unchanged(world):
    create("g", "ada", "bo")
    extras = {"photo": b"\0\xff", "caption": None, "tags": {"a"}, "size": {"w": [1, None]}}
    CHATS.put({n: value for n, value in said("g", "ada", "", **extras).items() if n != "text"})
    world.settle()
    (copy,) = inbox("bo").messages("g").items
    assert (copy["text"], copy["attributes"]) == (None, extras)
    assert listed("bo") == [("[attachment]", 1)]


def test_a_message_dated_in_the_future_hides_none_that_follow(world):
    create("g", "ada", "bo")
    cost(world, lambda: say("g", "ada", "from the future", clock=10**9))
    inbox("bo").mark_read("g")
    world.wait(1)
    cost(world, lambda: say("g", "ada", "the next one"))
    assert shown("ada") == shown("bo") == ["from the future", "the next one"]
    assert listed("bo") == [("the next one", 1)]


def test_the_badge_reads_each_thread_once_and_no_copy_of_one_that_is_read(world):
    """An index of unread threads would spare those reads, but cost a write for each copy."""
    for chat in range(20):
        create(f"g{chat}", "ada", "bo")
        say(f"g{chat}", "ada", "hello")
    world.settle()
    for chat in range(20):
        inbox("bo").mark_read(f"g{chat}")
    used = world.meter(everyone=True)
    assert (inbox("bo").unread(), used["requests"], used["items read"]) == (0, 1, 20)
