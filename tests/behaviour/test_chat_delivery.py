"""Who receives a message, and where it stands for them, whatever the clocks and the delays."""

import json
import time
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from afterwrite.chat.fan_out import reads
from afterwrite.chat.fan_out.audience.roster import Roster, note_leave
from afterwrite.chat.fan_out.audit import sources as audit
from afterwrite.chat.fan_out.delivery.lookup import find_message, position_for
from afterwrite.chat.fan_out.messages import sightings
from afterwrite.chat.fan_out.messages.rules import Moment
from afterwrite.chat.fan_out.messages.states import erased_among
from afterwrite.chat.items import sortable_second
from afterwrite.chat.people.chats import Chats
from afterwrite.chat.tables import ChatTables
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
    shown,
    unblock,
)
from tests.behaviour.writes import CHATS, inbox, people
from tests.world import faults
from tests.world.ops import Operator
from tests.world.world import World


@pytest.fixture
def world():
    with World(EnableApi="false", EventBusName="bus") as world:
        create("g", "ada", "bo", "cy")
        world.settle()
        yield world
        assert [drift for drift in Operator(world).verify() if drift.repairable] == []


@pytest.fixture
def small_pages():
    with patch.object(reads, "PAGE_SIZE", 4):
        yield


def test_a_key_in_whole_seconds_or_a_slow_clock_reaches_a_new_chat(world):
    CHATS.put(key_of("g", f"message_{int(time.time())}a") | {"sender": "ada", "text": "whole"})
    say("g", "ada", "slow", clock=-60)
    world.settle()
    assert shown("ada") == shown("bo") == ["slow", "whole"]


def test_members_added_by_a_fast_clock_receive_what_follows(world):
    create("h", "ada", "bo", clock=60)
    join("h", "from tomorrow", clock=86400)
    world.wait(1)
    say("h", "ada", "hello")
    world.settle()
    assert holders(world, "hello") == ["ada", "bo"]


def test_the_sender_has_a_copy_although_no_member(world):
    say("g", "system", "welcome")
    world.settle()
    assert (listed("system"), listed("bo")) == ([("welcome", 0)], [("welcome", 1)])


def test_recipients_are_the_members_at_the_write_however_late_the_stream(world):
    world.move_to(int(time.time()) + 1)
    say("g", "ada", "hello", clock=200)
    leave("g", "bo")
    world.wait(2)
    leave("g", "cy")
    join("g", "di")
    CHATS.put(key_of("g", "member_with no joinedAt"))
    world.settle()
    assert holders(world, "hello") == ["ada", "cy"]


def test_a_noted_leave_holds_before_its_record_arrives(world):
    say("g", "ada", "hello")
    world.wait(2)
    with LostRecords(world):
        note_leave(ChatTables.load(), CHATS.get(key_of("g", "member_bo")))
        leave("g", "bo")
    world.settle()
    assert shown("bo") == ["hello"]


def test_a_sender_who_leaves_in_mid_delivery_was_still_a_member_before(world):
    sent = Moment(int(time.time()))
    world.wait(2)
    attempt = reads.Reads(ChatTables.load())
    erased_among(attempt, {"bo"})  # as a delivery does for each sender, before it reads members
    note_leave(ChatTables.load(), CHATS.get(key_of("g", "member_bo")))
    leave("g", "bo")
    (members,) = attempt.members([("g", None)]).values()
    assert Roster(attempt, "g", members.items, [sent]).members_at(sent) == {"ada", "bo", "cy"}


def test_a_large_group_is_as_it_was_at_the_write(world, small_pages):
    join("g", *people(9))
    say("g", "ada", "hello")
    run_until_queued(world)
    for user in people(9):
        leave("g", user)
    join("g", "u0", "u55", "zed")
    block("cy", "ada")
    world.settle()
    assert holders(world, "hello") == ["ada", "bo", *people(9)]


def test_a_delete_that_is_saved_slowly_reaches_the_copies_that_a_job_made_meanwhile(
    world, small_pages
):
    delivered = []

    def held_up(call, answer):
        world.queue_mappings["ContinueFanOut"].paused_until = 0
        time.sleep(10)
        delivered.extend(holders(world, "hello"))
        return answer(call)

    join("g", *people(9))
    key = say("g", "ada", "hello")
    run_until_queued(world)
    world.fail("BatchExecuteStatement", held_up, function="FanOutMessage")
    CHATS.delete(key_of("g", key))
    world.settle()
    assert (len(delivered), holders(world, "hello")) == (12, [])


def test_a_joined_at_that_cannot_be_read_stops_nobody_and_is_named(world):
    CHATS.put(key_of("g", "member_di") | {"joinedAt": "9" * 30 + "m"})
    say("g", "ada", "hello")
    world.settle()
    assert holders(world, "hello") == ["ada", "bo", "cy", "di"]
    assert [drift.keys for drift in Operator(world).verify()] == [key_of("g", "member_di")]


@pytest.mark.parametrize("how", ["late record", "slow clock", "repair"])
def test_a_message_that_comes_after_a_read_or_a_clear_is_shown_and_unread(world, how):
    world.wait(10)
    with LostRecords(world) as first:
        if how != "slow clock":
            say("g", "ada", "first")
    say("g", "ada", "second")
    world.settle()
    inbox("bo").mark_read("g")
    inbox("cy").clear("g")
    if how == "slow clock":
        say("g", "ada", "first", clock=-3)
    elif how == "repair":
        Operator(world).verify(repair=True)
    first.send()
    assert (shown("ada"), shown("bo"), shown("cy")) == (
        ["first", "second"],
        ["second", "first"],
        ["first"],
    )
    assert listed("bo") == listed("cy") == [("first", 1)]
    late, on_time = inbox("bo").messages("g").items
    assert late["sentAt"] < on_time["sentAt"]

    inbox("bo").mark_read("g")
    inbox("cy").clear("g")
    world.redeliver()
    edit("g", late["key"], text="first, edited")
    world.settle()
    assert (listed("bo"), listed("cy")) == ([("first, edited", 0)], [])
    CHATS.delete(key_of("g", late["key"]))
    world.settle()
    assert listed("bo") == [("second", 0)]
    assert "edited" not in everything_stored(world)


def test_a_read_while_a_copy_is_on_its_way_does_not_swallow_it(world):
    say("g", "ada", "second")
    world.settle()
    say("g", "ada", "first", clock=-3)
    world.fail("BatchExecuteStatement", faults.slow(5), on="InboxTable")
    world.run_for(2)
    assert shown("bo") == ["second"]
    inbox("bo").clear("g")
    world.settle()
    assert listed("bo") == [("first", 1)]


def test_a_replay_after_a_crash_leaves_read_what_was_read(world):
    say("g", "ada", "hello")
    world.fail("BatchExecuteStatement", faults.death_after, on="InboxTable")
    while not shown("bo"):
        world.step()
    inbox("bo").mark_read("g")
    world.settle()
    assert listed("bo") == [("hello", 0)]


def test_loaded_history_keeps_its_place_and_goes_by_its_stamp(world):
    join("g", "old hand", clock=-5 * 86400)
    say("g", "ada", "today")
    world.settle()
    inbox("old hand").mark_read("g")
    say("g", "ada", "long ago", clock=-2 * 86400)
    world.settle()
    assert holders(world, "long ago") == ["ada", "old hand"]
    assert (shown("old hand"), listed("old hand")) == (["long ago", "today"], [("today", 0)])


def test_a_config_that_is_put_back_within_a_minute_loses_nothing(world):
    say("g", "ada", "before")
    world.settle()
    inbox("bo").mark_read("g")
    CHATS.delete(key_of("g", "config"))
    world.run_for(30)
    say("g", "ada", "meanwhile")
    world.run_for(25)
    assert Operator(world).verify(repair=True) == []
    CHATS.put(key_of("g", "config") | {"name": "Renamed"})
    world.settle()
    world.redeliver()
    world.settle()
    assert (shown("bo"), listed("bo")) == (["before", "meanwhile"], [("meanwhile", 1)])


@pytest.mark.parametrize("queue_is_late", [False, True])
def test_a_config_that_stays_away_longer_deletes_the_chat(world, queue_is_late):
    say("g", "ada", "before")
    world.settle()
    world.queue_mappings["ContinueFanOut"].paused_until = time.time() + 600 * queue_is_late
    CHATS.delete(key_of("g", "config"))
    world.run_for(90)
    say("g", "ada", "to nobody")
    world.run_for(5)
    CHATS.put(key_of("g", "config"))
    say("g", "ada", "anew")
    world.settle()
    assert shown("bo") == ["anew"]


def test_a_repair_deletes_a_chat_whose_removal_was_lost(world):
    say("g", "ada", "before")
    world.settle()
    with LostRecords(world):
        CHATS.delete(key_of("g", "config"))
    assert len(Operator(world).verify(repair=True)) == 1
    assert listed("bo") == []


def test_a_removals_late_record_finishes_what_a_repair_began(world):
    say("g", "ada", "hello")
    world.settle()
    with LostRecords(world) as late:
        CHATS.delete(key_of("g", "config"))
    world.wait(10)
    ctrl_c = patch.object(audit._Audit, "_purge", side_effect=KeyboardInterrupt)
    with ctrl_c, pytest.raises(KeyboardInterrupt):
        Operator(world).verify(repair=True)
    assert holders(world, "hello") == ["ada", "bo", "cy"]
    late.send()
    assert holders(world, "hello") == []


def test_a_deleted_chat_that_is_restored_shows_again_but_not_through_a_replay(world):
    say("g", "ada", "hello")
    world.settle()
    backup = world.items("ChatsTable")
    Chats(CHATS).delete_chat("g")
    world.settle()
    world.redeliver()
    world.settle()
    assert listed("bo") == []
    CHATS.put_many(backup)
    world.redeliver()
    world.settle()
    assert listed("bo") == [("hello", 1)]


@pytest.mark.parametrize("record_is_lost", [False, True])
def test_an_edit_that_cannot_be_read_takes_the_old_words_away(world, record_is_lost):
    key = say("g", "ada", "a rude remark")
    world.settle()
    with LostRecords(world) as moderation:
        edit("g", key, sender=None, text="[removed]")
    Operator(world).verify(repair=True) if record_is_lost else moderation.send()
    assert (shown("bo"), listed("bo")) == ([], [])
    assert "a rude remark" not in str(world.items("InboxTable") + world.items("DeliveriesTable"))
    edit("g", key, sender="ada")
    world.settle()
    assert shown("bo") == ["[removed]"]


def test_a_blockers_copy_stays_as_it_was_until_it_is_deleted(world):
    key = say("g", "ada", "polite")
    world.settle()
    block("bo", "ada")
    before = inbox("bo").messages("g").items
    edit("g", key, text="rude", image="rude.jpg")
    world.settle()
    assert shown("cy") == ["rude"]
    for _ in ("blocked", "unblocked"):
        world.redeliver()
        world.settle()
        assert Operator(world).verify(repair=True) == []
        assert (inbox("bo").messages("g").items, listed("bo")) == (before, [("polite", 1)])
        assert [find_message(ChatTables.load(), "bo", "g", key)] == before
        unblock("bo", "ada")
    block("bo", "ada")
    CHATS.delete(key_of("g", key))
    world.settle()
    assert listed("bo") == []


def test_an_edit_has_a_revision_and_a_time_and_only_the_sender_sees_their_key(world):
    key = say("g", "ada", "one", _idempotencyKey="k1", _attributes={"replyTo": "m0"})
    world.settle()
    (sent,), (received,) = (inbox(user).messages("g").items for user in ("ada", "bo"))
    assert sent == received | {"idempotencyKey": "k1"}
    assert (received["revision"], received["attributes"]) == (1, {"replyTo": "m0"})
    assert "editedAt" not in received
    world.move_to(int(time.time()) + 60)
    edit("g", key, text="two")
    at = sortable_second(int(time.time()))
    world.settle()
    assert inbox("bo").messages("g").items == [
        received | {"text": "two", "revision": 2, "editedAt": at}
    ]


def test_reading_through_a_key_leaves_the_unseen_one_unread(world):
    tables, seen = ChatTables.load(), say("g", "ada", "seen")
    say("g", "ada", "unseen")
    world.settle()
    assert inbox("bo").mark_read("g", position_for(tables, "bo", "g", seen))
    assert position_for(tables, "stranger", "g", seen) is None
    assert listed("bo") == [("unseen", 1)]
    inbox("cy").mark_read("g")
    assert inbox("cy").mark_read("g", position_for(tables, "cy", "g", seen))
    assert listed("cy") == [("unseen", 0)]


def test_the_badge_leaves_out_muted_threads_and_chats_that_one_has_left(world):
    for chat in ("h", "i"):
        create(chat, "ada", "bo")
    for chat in "ghhiiii":
        say(chat, "ada", "hello")
    inbox("bo").mute("h", None)
    world.settle()
    assert inbox("bo").unread() == 5
    assert inbox("bo").unread(lambda chats: set(chats) - {"i"}) == 1
    assert [(t["muted"], t["unread"]) for t in inbox("bo").threads().items] == [
        (False, 4),
        (True, 2),
        (False, 1),
    ]
    inbox("bo").unmute("h")
    assert inbox("bo").unread() == 7


def test_message_delivered_names_those_who_have_not_muted_it_under_one_id(world):
    inbox("cy").mute("g")
    key = say("g", "ada", "secret words")
    world.fail("PutEvents", faults.death_after)
    world.settle()
    edit("g", key, text="other words")
    say("g", "ada", "history", clock=-2 * 86400)
    world.redeliver()
    world.settle()
    first, repeat = (json.loads(event["Detail"]) for event in world.services.events)
    assert first == repeat
    assert first == {
        "id": first["id"],
        "chatId": "g",
        "key": key,
        "sender": "ada",
        "recipients": ["bo"],
    }


def say_and_give_up(world, text):
    world.streams["FanOutMessage"].settings["MaximumRetryAttempts"] = 1
    outage = world.fail(None, faults.denied, times=1000, function="FanOutMessage")
    key = say("g", "ada", text)
    world.settle()
    outage.end()
    return key


def test_a_deleted_message_stays_deleted_after_a_repair_and_then_a_redrive(world):
    key = say_and_give_up(world, "taken back")
    with LostRecords(world):
        CHATS.delete(key_of("g", key))
    operator = Operator(world)
    operator.verify(repair=True)
    assert len(operator.failures()) == 1
    assert operator.redrive() == []
    world.settle()
    assert "taken back" not in everything_stored(world)


def test_a_repair_never_outranks_a_write_in_the_same_second(world):
    with LostRecords(world):
        key = say("g", "ada", "lost")
    world.wait(10)
    assert len(Operator(world).verify(repair=True)) == 1
    edit("g", key, text="edited at once")
    world.settle()
    assert listed("bo") == [("edited at once", 1)]


def repair_at_once():
    """Repair chat alone, so that it reads within the second of the last write."""
    list(audit.audit(ChatTables.load(), repair=True))


@pytest.mark.parametrize("was_delivered", [False, True])
def test_a_record_from_just_before_a_repair_does_not_undo_it(world, was_delivered):
    with LostRecords(world) as insert:
        key = say("g", "ada", "first")
    if was_delivered:
        insert.send()
    with LostRecords(world) as older:
        edit("g", key, text="second")
    with LostRecords(world):
        edit("g", key, text="third")
    repair_at_once()
    for late in (insert, older):
        late.send()
        assert shown("bo") == ["third"]


def test_a_record_from_just_before_a_repair_does_not_bring_back_a_deleted_message(world):
    key = say("g", "ada", "first")
    world.settle()
    with LostRecords(world) as older:
        edit("g", key, text="taken back")
    with LostRecords(world):
        CHATS.delete(key_of("g", key))
    repair_at_once()
    older.send()
    assert shown("bo") == []


def test_a_repair_leaves_a_message_that_changes_while_it_waits_to_the_stream(world):
    def edit_and_wait(seconds):
        edit("g", key, text="second")
        world.wait(seconds)

    with LostRecords(world):
        key = say("g", "ada", "first")
    with patch.object(sightings, "time", SimpleNamespace(sleep=edit_and_wait)):
        Operator(world).verify(repair=True)
    world.settle()
    assert shown("bo") == ["second"]


def test_a_record_from_before_a_redrive_does_not_undo_what_the_redrive_found(world):
    key = say_and_give_up(world, "first")
    with LostRecords(world) as older:
        edit("g", key, text="second")
    with LostRecords(world):
        edit("g", key, text="third")
    assert Operator(world).redrive() == []
    older.send()
    assert shown("bo") == ["third"]


def test_an_edit_that_a_redrive_finds_does_not_reach_someone_who_had_left(world):
    key = say_and_give_up(world, "first")
    world.wait(10)
    leave("g", "cy")
    world.settle()
    world.wait(10)
    with LostRecords(world):
        edit("g", key, text="after cy left")
    assert Operator(world).redrive() == []
    assert (shown("bo"), shown("cy")) == (["after cy left"], ["first"])


def test_verify_mends_a_damaged_inbox_and_goes_past_what_it_cannot_check(world):
    keys = [say("g", "ada", text) for text in ("one", "two")]
    world.settle()
    inbox("bo").mark_read("g")
    table, before = Table("InboxTable"), {u: (shown(u), listed(u)) for u in ("ada", "bo", "cy")}
    copies = {(i["user"], i["key"]): i for i in world.items("InboxTable") if "text" in i}
    table.delete({name: copies["bo", keys[0]][name] for name in ("PK", "SK")})
    table.put(copies["ada", keys[0]] | {"text": "tampered with"})
    table.put(copies["ada", keys[0]] | {"SK": "1999 stray"})
    table.delete({"PK": "inbox#cy", "SK": "g"})
    Table("DeliveriesTable").put({"PK": "a", "SK": "message#mangled", "revision": "?"})
    drift = Operator(world).verify(repair=True)
    assert sorted(each.repairable for each in drift) == [False, True, True, True, True]
    assert {user: (shown(user), listed(user)) for user in before} == before


def test_a_thread_that_cannot_be_written_stops_no_other_and_is_a_failure_of_its_own(world):
    table, full = Table("InboxTable"), {"PK": "inbox#bo", "SK": "g"}
    table.put(full | {"notes": "x" * 409_500})
    say("g", "ada", "hello")
    world.settle()
    assert (listed("ada"), listed("cy")) == ([("hello", 0)], [("hello", 1)])
    assert len(Operator(world).failures()) == 1
    table.delete(full)
    assert Operator(world).redrive() == []
    assert listed("bo") == [("hello", 1)]


def test_a_member_with_no_joined_at_gets_no_message_from_days_before_their_item(world):
    create("late", "ada", "bo")
    with LostRecords(world) as waiting:
        say("late", "ada", "before cy")
    world.wait(3 * 86400)
    CHATS.put(key_of("late", "member_cy"))
    world.settle()
    world.invoke("FanOutMessage", {"Records": waiting.records})  # as a redrive does
    assert holders(world, "before cy") == ["ada", "bo"]
