"""Erasures that overlap, repeat or come out of order erase all that they should, and no more."""

import time

import pytest

from afterwrite.api.erasure.jobs import close_account, erase_account
from afterwrite.api.erasure.steps import Eraser
from afterwrite.api.settings import Parts
from afterwrite.chat.fan_out.audience.roster import note_leave
from afterwrite.chat.fan_out.removal.erasure import erase_user
from afterwrite.chat.people.erasure import UserErasure
from afterwrite.chat.tables import ChatTables
from tests.behaviour.chat_writes import create, everything_stored, key_of, leave, say, shown
from tests.guards.overlap import held
from tests.world import faults


@pytest.fixture
def tables(world):
    return ChatTables.load()


def test_a_request_that_its_own_job_overtakes_does_not_close_the_login_again(world, api):
    ada = api.visitor()
    ada.get("/trip")
    with held(world, lambda: ada.delete("/me")):
        world.run_for(5)
    ada.post("/user", {"username": "ada"})


def test_a_slow_second_request_spares_the_next_account(world, api):
    ada = api.user("ada")
    with held(world, lambda: ada.delete("/me"), "SendMessageBatch"):
        ada.delete("/me")
        world.run_for(5)
        ada.post("/user", {"username": "eve"})
    world.settle()
    assert ada.get("/me")["username"] == "eve"


def test_an_account_that_both_the_request_and_its_job_close_loses_its_trips(world, api, tables):
    ada = api.user("ada")
    ada.post("/trip")
    close_account(tables, erase_account(tables, "ada", ada.sub))
    world.settle()
    assert world.items("TripsTable") == []


def test_a_second_job_does_not_reopen_a_login_that_the_first_is_still_erasing(world, api, tables):
    ada, world.queue_mappings = api.user("ada"), {}
    _, second = (erase_account(tables, "ada", ada.sub) for _ in range(2))
    Eraser(tables, Parts.load()).apply(second)
    assert ada.post("/user", {"username": "eve"}, status=409)["code"] == "erasing"


def test_a_slow_copy_of_a_job_adds_nothing_to_a_finished_erasure(world, api):
    world.queue_mappings = {}
    api.user("ada").delete("/me")
    event = {"Records": [{"messageId": "copy", "body": world.sent("EraseQueue")[0]}]}
    with held(world, lambda: world.invoke("EraseAccount", event), "UpdateItem"):
        world.invoke("EraseAccount", event)
        finished = world.items("AccountsTable")
        world.fail(None, faults.death_before, function="EraseAccount")
    assert "'done': True" in str(finished)
    assert world.items("AccountsTable") == finished


def test_two_readers_of_a_story_who_are_erased_at_once_are_both_struck_off(world, api, tables):
    ada, bo, cy = api.users("ada bo cy")
    for friend in (bo, cy):
        ada.befriend(friend)
    ada.post("/story", {"text": "a story"})
    world.settle()

    def erase(name):
        UserErasure(tables, name).remove_from_accounts(None, lambda _: None)

    with held(world, lambda: erase("bo"), "UpdateItem"):
        erase("cy")
    assert [item["users"] for item in world.items("AccountsTable") if "users" in item] == [["ada"]]


def test_so_are_two_recipients_of_a_message(world, tables):
    create("g", "ada", "bo", "cy")
    say("g", "ada", "hello there")
    world.settle()

    def erase(name):
        leave("g", name)
        erase_user(tables, name, int(time.time()), ["g"])

    erase("bo")
    with held(world, lambda: time.sleep(20), having='SET "recipients"'):
        erase("cy")
        world.run_for(5)
    pages = [item for item in world.items("DeliveriesTable") if "recipients" in item]
    assert [page["recipients"] for page in pages] == [["ada"]]


# Three messages are 100 seconds apart. Each erasure is (since, at), in seconds from the first.
ERASURES = {
    "the whole past, and then part of it": [(None, 250), (150, 250)],
    "part of the past, and then all of it": [(150, 250), (None, 250)],
    "up to a later time, and then an earlier": [(None, 250), (None, 50)],
}


def three_messages(world):
    """Return the time of the first."""
    create("g", "ada", "bo")
    start = int(time.time())
    for text in ("first words", "second words", "third words"):
        say("g", "ada", text)
        world.run_for(100)
    return start


@pytest.mark.parametrize("order", ERASURES)
def test_of_two_erasures_of_one_name_the_wider_holds(world, tables, order):
    start = three_messages(world)
    for since, at in ERASURES[order]:
        erase_user(tables, "ada", start + at, ["g"], since=start + since if since else 0)
    world.settle()
    assert shown("bo") == []


def test_the_wider_holds_also_if_the_other_comes_between_its_writes(world, tables):
    start = three_messages(world)
    with held(world, lambda: erase_user(tables, "ada", start + 250, ["g"]), having="erasedAt"):
        erase_user(tables, "ada", start + 250, ["g"], since=start + 150)
    world.settle()
    assert shown("bo") == []


def test_a_late_leave_does_not_put_an_erased_name_back(world, tables):
    erase_user(tables, "adelaide", int(time.time()))
    note_leave(tables, key_of("g", "member_adelaide"))
    assert "adelaide" not in everything_stored(world)
