"""A device that follows the manual, online or offline, ends up equal to a fresh install."""

import time
from unittest.mock import patch

import pytest

from afterwrite.chat.fan_out import reads
from tests.api import reference
from tests.api.client import escaped


class Phones:
    """Two devices of one user: one only hears pushes, and the other only syncs."""

    def __init__(self, api, user):
        api.world.settle()
        self.send, self.socket = reference.transport(api, user.sub), api.device(user.name)
        self.online, self.offline = (reference.installed(self.send) for _ in range(2))
        self.before = self.offline.screen()

    def screen(self):
        """What both now show. It must have changed, and be what a fresh install shows."""
        for frame in self.socket.heard():
            self.online.hear(frame)
        self.offline.catch_up()
        fresh = reference.installed(self.send).screen()
        assert self.online.screen() == self.offline.screen() == fresh != self.before
        self.before = fresh
        return fresh


@pytest.mark.parametrize("page_size", [300, 2])
def test_a_groups_name_and_ones_role_and_membership_arrive(api, page_size):
    ada, bo, zoe = api.users("ada bo zoe")
    with patch.object(reads, "PAGE_SIZE", page_size):
        phones = Phones(api, zoe)
        chat = ada.group(bo, zoe)
        ada.say(chat, "hello")
        phones.screen()
        ada.put(f"/chat/{chat}", {"name": "Flat"})
        assert phones.screen()["chats"][chat]["name"] == "Flat"
        ada.put(f"/chat/{chat}/admin/zoe", status=204)
        assert phones.screen()["chats"][chat]["admin"]
        ada.delete(f"/chat/{chat}/member/zoe")
        assert not phones.screen()["chats"][chat]["isMember"]


def test_a_profile_changes_and_goes_wherever_it_is_shown(api):
    me, *others = api.users("me partner friend asker fellow blocker")
    partner, friend, asker, _, blocker = others
    blocker.block(me)
    me.private(partner)
    me.befriend(friend)
    asker.put("/friend/me")
    for name in ("fellow", "blocker"):
        me.put(f"/trip/{me.post('/trip')['id']}/collaborator/{name}")
    phones = Phones(api, me)
    for other in others:
        other.put("/me", {"displayName": f"New {other.name}"})
        assert f"New {other.name}" in str(phones.screen())
        other.delete("/me")
        assert f"'username': '{other.name}'" not in str(phones.screen())


def test_requests_stories_blocks_entries_and_ones_own_profile_arrive(api):
    ada, bo = api.users("ada bo")
    trip = ada.post("/trip")["id"]
    ada.put(f"/trip/{trip}/collaborator/bo")
    phones = Phones(api, bo)
    ada.put("/friend/bo")
    assert phones.screen()["requests"] == [{"username": "ada"}]
    bo.put("/friend/ada")
    story = ada.post("/story", {"text": "snow"})
    assert phones.screen()["stories"] == [story]
    ada.delete(f"/story/{story['id']}")
    assert phones.screen()["stories"] == []
    entry = ada.post(f"/trip/{trip}/entry", {"name": "Tower"})
    assert phones.screen()["trips"][trip]["entries"] == {entry["id"]: entry}
    bo.put("/me", {"bio": "new"})
    assert phones.screen()["me"]["bio"] == "new"
    bo.block(ada)
    ada.put("/me", {"displayName": "Changed"})
    assert "Changed" not in str(phones.screen())
    bo.delete("/block/ada")
    assert "Changed" in str(phones.screen()["trips"])


def test_a_new_device_learns_of_the_mute_of_an_empty_thread_and_of_its_end(api, world):
    ada, bo = api.users("ada bo")
    chat = ada.group(bo)
    bo.put(f"/inbox/{chat}/mute", {"until": int(time.time()) + 3600}, 204)
    world.settle()
    world.wait(300)
    device = reference.installed(reference.transport(api, bo.sub))
    assert device.screen()["chats"][chat]["muted"]
    world.wait(3600)
    assert not device.screen()["chats"][chat]["muted"]


def test_a_reply_is_the_message_as_its_frame_and_a_read_give_it(api):
    (ada,) = api.users("ada")
    route = f"/chat/{ada.group()}/message"
    api.world.settle()
    socket = api.device("ada")
    sent = ada.post(route, {"text": "one"}, headers={"Idempotency-Key": "k"})
    one = f"{route}/{sent['id']}"
    assert ada.get(one) == sent  # before the stream has delivered it
    assert sent.items() < socket.heard()[0].items()
    edited = [ada.put(one, {"text": text}) for text in ("two", "three")][-1]
    assert edited.items() < socket.heard()[-1].items()
    assert (ada.get(one), edited["revision"]) == (edited, 3)


def test_a_frame_that_was_cut_and_a_message_that_was_never_delivered_leave_no_trace(api, world):
    (ada,) = api.users("ada")
    chat = ada.group()
    phones = Phones(api, ada)
    ada.say(chat, "x" * 40_000)
    world.settle()
    world.outage("lambda", hours=0.01)
    ada.delete(f"/chat/{chat}/message/{phones.offline.send(chat, 'taken back')['id']}")
    assert [len(m["text"]) for m in phones.screen()["chats"][chat]["messages"]] == [40_000]


def test_a_device_whose_cursor_is_too_old_drops_its_cache(api, world):
    (ada,) = api.users("ada")
    chat = ada.group()
    message = ada.say(chat, "soon gone")["id"]
    phones = Phones(api, ada)
    ada.delete(f"/chat/{chat}/message/{message}")
    world.settle()
    world.wait(9 * 86400)
    world.expire_items()
    assert phones.screen()["chats"][chat]["messages"] == []


def test_sync_refuses_another_users_cursor(api):
    ada, bo = api.users("ada bo")
    assert bo.get(f"/sync?cursor={escaped(ada.get('/sync')['next'])}", 422)["code"] == "bad_cursor"


@pytest.mark.parametrize(
    "words",
    [
        "The table does not have the specified index: Changes",
        "Cannot read from backfilling global secondary index: Changes",
    ],
)
def test_sync_asks_for_another_try_while_an_upgrade_fills_its_index(api, world, words):
    def filling(_call, _answer):
        return 400, {"__type": "ValidationException", "message": words}

    (ada,) = api.users("ada")
    world.fail("Query", filling, on="InboxTable")
    assert ada.get("/sync", 503)["code"] == "try_again"


def test_a_member_list_has_an_etag(api):
    ada, bo = api.users("ada bo")
    route = f"/chat/{ada.group(bo)}/member"
    held = {"If-None-Match": ada.call("GET", route).headers["ETag"]}
    ada.expect(304, "GET", route, headers=held)
    bo.put("/me", {"displayName": "Bo"})
    ada.expect(200, "GET", route, headers=held)
