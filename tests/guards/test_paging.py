"""DynamoDB may end a page anywhere. Code that follows pages by itself still reads to the end."""

import math

import pytest

from afterwrite.chat.fan_out import reads
from afterwrite.chat.fan_out.removal import clearing
from afterwrite.chat.inbox.sync import sync
from afterwrite.chat.people import search
from tests.behaviour.chat_writes import create, holders, key_of, say, say_many
from tests.behaviour.writes import inbox
from tests.reactions.projects import Blog
from tests.world import faults


def one_item_a_page(world, table):
    world.fail("Query", faults.short_page, times=math.inf, on=table)


def test_a_thread_is_listed_whole(world, api):
    bo = api.user("bo")
    create("g", "ada", "bo")
    say_many("g", "ada", 3)
    world.settle()
    one_item_a_page(world, "InboxTable")
    assert len(bo.get("/chat/g/message")["items"]) == 3


def test_a_list_is_given_whole_through_its_cursors(api):
    ada = api.user("ada")
    made = [ada.post("/trip")["id"] for _ in range(3)]
    assert ada.every("/trip", "id", limit=1) == made


def test_sync_gives_every_change_through_its_cursors(world):
    create("g", "ada", "bo")
    cursor, frames, more = sync(inbox("bo"), None).next, [], True
    world.wait(1)
    say_many("g", "ada", 3)
    world.settle()
    while more:
        synced = sync(inbox("bo"), cursor, limit=1)
        cursor, frames, more = synced.next, frames + synced.items, synced.more
    assert [frame["type"] for frame in frames].count("new") == 3


def test_a_feed_is_listed_whole(world, api):
    ada = api.user("ada")
    for text in ("one story", "another story"):
        ada.post("/story", {"text": text})
    world.settle()
    one_item_a_page(world, "InboxTable")
    assert len(ada.get("/story")["items"]) == 2


def test_a_message_reaches_every_member(world):
    create("g", "ada", "bo", "cy")
    one_item_a_page(world, "ChatsTable")
    say("g", "ada", "hello there")
    world.settle()
    assert holders(world, "hello there") == ["ada", "bo", "cy"]


def test_an_empty_page_of_members_is_not_stored_as_a_page_of_recipients(world, monkeypatch):
    monkeypatch.setattr(reads, "PAGE_SIZE", 2)
    create("g", "ada", "bo")
    world.settle()
    left = [faults.empty_page]

    def empty_once(call, answer):
        is_due = left and "ExclusiveStartKey" in call.request
        return left.pop()(call, answer) if is_due else answer(call)

    world.intercept = empty_once
    say("g", "ada", "hello there")
    world.settle()
    pages = [item["recipients"] for item in world.items("DeliveriesTable") if "recipients" in item]
    assert (left, sorted(pages)) == ([], [["ada"], ["bo"]])


def test_every_member_is_told_of_a_new_name(world, api):
    create("g", "ada", "bo", "cy")
    world.settle()
    last = api.device("cy")
    one_item_a_page(world, "ChatsTable")
    world.update("ChatsTable", key_of("g", "config"), {"name": "new"})
    assert [frame["type"] for frame in last.heard()] == ["chat"]


def test_the_partner_in_another_apps_chat_is_told_of_a_new_profile(world, api):
    ada, _ = api.users("ada bo")
    create("p", "ada", "bo")
    world.update("ChatsTable", key_of("p", "config"), {"type": "private"})
    world.settle()
    partner = api.device("bo")
    one_item_a_page(world, "ChatsTable")
    ada.put("/me", {"displayName": "Ada"})
    assert [frame["type"] for frame in partner.heard()] == ["chat"]


def test_a_clear_empties_every_copy(world, monkeypatch):
    monkeypatch.setattr(clearing, "_COPIES_AT_ONCE", 2)
    create("g", "ada", "bo")
    say_many("g", "ada", 5)
    world.settle()
    inbox("bo").clear("g")
    world.settle()
    assert {item["user"] for item in world.items("InboxTable") if "text" in item} == {"ada"}


@pytest.mark.parametrize("page", ["full", "short"])
def test_users_are_found_past_a_page_that_is(world, api, monkeypatch, page):
    monkeypatch.setattr(search, "_PAGE", 2)
    ada, names = api.user("ada"), ["BO", "Bob", "Boz", "boa", "bon"]
    for name in names:
        api.write("Users", name, "config")
    if page == "short":
        one_item_a_page(world, "UsersTable")
    assert ada.every("/user", "username", limit=10, prefix="bo") == names
    assert ada.get("/user/BON")["username"] == "bon"


def test_a_backfill_reaches_every_item():
    with Blog() as blog:
        blog.user("ada")
        for post in "pqr":
            blog.post(post)
        blog.lose_records()
        blog.fail("Scan", faults.short_page, times=math.inf, on="Posts")
        blog.backfill(segments=1)
        assert blog.column("Posts", "authorName") == dict.fromkeys("pqr", "Ada")
