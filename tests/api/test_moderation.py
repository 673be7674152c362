"""Admins, removals, who may invite whom, and private chats whose partner has gone."""

import pytest

from tests.world import faults


def admins(client, chat):
    return [m["username"] for m in client.get(f"/chat/{chat}/member")["items"] if "admin" in m]


@pytest.mark.parametrize("going", ["leaves", "is erased"])
def test_the_longest_standing_member_follows_the_last_admin(api, world, going):
    ada, bo, zoe, eve = api.users("ada bo zoe eve")
    chat = ada.group(zoe, eve)
    ada.put(f"/chat/{chat}/member/bo", status=204)
    ada.delete(f"/chat/{chat}/member/eve")
    assert ada.delete(f"/chat/{chat}/admin/ada", 409)["code"] == "last_admin"
    ada.delete(f"/chat/{chat}/member/ada" if going == "leaves" else "/me")
    world.settle()
    assert admins(bo, chat) == ["zoe"]
    assert bo.put(f"/chat/{chat}/member/eve", status=403)["code"] == "not_admin"


@pytest.mark.parametrize("how", ["admin", "member"])
def test_of_two_admins_who_go_at_once_one_hands_on_the_role(api, world, how):
    ada, bo, cy = api.users("ada bo cy")
    chat = ada.group(bo, cy)
    ada.put(f"/chat/{chat}/admin/bo", status=204)
    world.settle()

    def bo_is_quicker(call, answer):
        world.delete("ChatsTable", {"PartitionKey": chat, "SortKey": "member_bo"})
        return answer(call)

    world.fail("TransactWriteItems", bo_is_quicker, function="Api")
    ada.delete(f"/chat/{chat}/{how}/ada", 409 if how == "admin" else 204)
    assert admins(cy, chat) == ["ada" if how == "admin" else "cy"]


def test_a_removal_follows_the_login_to_a_new_name(api, world):
    ada, bo, eve = api.users("ada bo eve")
    chat = ada.group(bo, eve)
    ada.delete(f"/chat/{chat}/member/eve")
    eve.delete("/me")
    world.settle()
    eve.post("/user", {"username": "angel"})
    assert bo.put(f"/chat/{chat}/member/angel", status=403)["code"] == "not_admin"
    ada.put(f"/chat/{chat}/member/angel", status=204)
    eve.delete(f"/chat/{chat}/member/angel")
    bo.put(f"/chat/{chat}/member/angel", status=204)


def test_an_admin_deletes_anyones_message_and_edits_none(api, world):
    ada, bo, eve = api.users("ada bo eve")
    chat = ada.group(bo, eve)
    one = f"/chat/{chat}/message/{eve.say(chat, 'abuse')['id']}"
    world.settle()
    bo.delete(one, 404)
    ada.put(one, {"text": "put in their mouth"}, 404)
    ada.delete(one)
    world.settle()
    assert bo.texts(chat) == eve.texts(chat) == []


@pytest.mark.parametrize("dies", [False, True])
def test_a_deleted_story_leaves_every_feed_and_no_replay_brings_it_back(api, world, dies):
    ada, bo = api.users("ada bo")
    ada.befriend(bo)
    world.fail("BatchWriteItem", faults.death_after, times=dies, function="FanOutStory")
    route = f"/story/{ada.post('/story', {'text': 'regretted'})['id']}"
    world.run_for(0.1)
    assert bo.delete(route, 404)["code"] == "no_story"
    ada.delete(route)
    world.settle()
    world.redeliver()
    world.settle()
    assert "regretted" not in str([world.items(table) for table in world.deployment.tables])
    ada.delete(route, 404)


def test_only_friends_can_invite_someone_who_asks_for_that(api):
    ada, bo, eve = api.users("ada bo eve")
    assert bo.put("/me", {"invitesFrom": "nobody"}, 422)["field"] == "invitesFrom"
    assert bo.put("/me", {"invitesFrom": "friends"})["invitesFrom"] == "friends"
    assert ada.get("/user/bo") == {"username": "bo"}
    ada.befriend(bo)

    def statuses(client):
        requests = [
            ("POST", "/chat", {"type": "private", "members": ["bo"]}),
            ("POST", "/chat", {"type": "group", "members": ["bo"]}),
            ("PUT", f"/chat/{client.group()}/member/bo"),
            ("PUT", f"/trip/{client.post('/trip')['id']}/collaborator/bo"),
        ]
        return [client.call(*request).status_code for request in requests]

    assert statuses(eve) == [403] * 4
    bo.block(eve)
    assert statuses(eve) == [403] * 4  # so the block is not given away
    assert statuses(ada) == [201, 201, 204, 200]


@pytest.mark.parametrize("made_by", ["the API", "another app"])
def test_a_private_message_brings_back_a_partner_who_left_if_it_may(api, world, made_by):
    ada, bo = api.users("ada bo")
    chat = ada.private(bo) if made_by == "the API" else "theirs"
    for sort_key in ("member_ada", "member_bo", "config") if chat == "theirs" else ():
        api.write("Chats", chat, sort_key, type="private")
    route, words = f"/chat/{chat}/message", {"text": "come back"}
    bo.delete(f"/chat/{chat}/member/bo")
    ada.post(route, words)
    world.settle()
    assert (bo.texts(chat), bo.every("/chat", "id")) == (["come back"], [chat])
    bo.delete(f"/chat/{chat}/member/bo?doNotInvite=true")
    assert ada.post(route, words, 403)["code"] == "do_not_invite"
    bo.delete("/me")
    for _ in ("at once", "when it is finished"):
        assert ada.post(route, words, 409)["code"] == "no_partner"
        world.settle()


def test_after_an_unblock_nobody_is_listed_where_they_are_not(api, world):
    gus, hal = api.users("gus hal")
    hal.block(gus)
    members, trip = f"/chat/{gus.group(hal)}/member", f"/trip/{gus.post('/trip')['id']}"
    gus.put(f"{trip}/collaborator/hal")
    assert gus.every(members, "username") == ["gus", "hal"]
    hal.delete("/block/gus")
    hal.block(gus)
    world.settle()
    assert (gus.every(members, "username"), gus.get(trip)["collaborators"]) == (["gus"], [gus.sub])


@pytest.mark.parametrize("quicker", ["the join", "the leave"])
def test_a_join_that_meets_the_last_members_leave_makes_no_group_without_an_admin(
    api, world, quicker
):
    ada, bo = api.users("ada bo")
    chat = ada.group()
    world.settle()

    def come_between(call, answer):
        if quicker == "the join":
            api.write("Chats", chat, "member_bo")
        else:
            world.delete("ChatsTable", {"PartitionKey": chat, "SortKey": "member_ada"})
        return answer(call)

    world.fail("TransactWriteItems", come_between, function="Api")
    if quicker == "the join":
        ada.delete(f"/chat/{chat}/member/ada")
        assert admins(bo, chat) == ["bo"]
    else:
        ada.put(f"/chat/{chat}/member/bo", status=404)
        bo.get(f"/chat/{chat}", 404)


@pytest.mark.parametrize("goes_by", ["hal", "ada", "gus"])
def test_a_blocker_who_really_joins_is_listed_as_anyone_is_from_then_on(api, goes_by):
    ada, gus, hal = api.users("ada gus hal")
    hal.block(gus)
    chat = gus.group(ada, hal)
    for name in ("ada", "hal"):
        gus.put(f"/chat/{chat}/admin/{name}", status=204)
    ada.put(f"/chat/{chat}/member/hal", status=204)
    assert admins(gus, chat) == admins(ada, chat) == ["ada", "gus"]
    {"ada": ada, "gus": gus, "hal": hal}[goes_by].delete(f"/chat/{chat}/member/hal")
    assert gus.every(f"/chat/{chat}/member", "username") == ["ada", "gus"]
