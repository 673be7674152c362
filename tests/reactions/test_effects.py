"""An outside effect happens on the record that makes its condition true, and no more often."""

import json

import pytest

from afterwrite_cli.ops.reactions import ask
from afterwrite_prove import faults
from tests.reactions.projects import Blog

OCCASIONS = """
class Post(Model):
    id: str
class Draft(Model):
    draft: bool = False
def is_public(post: Draft): return not post.draft
def announce(post: Post, key: str): tell(f"public {post.id} {key}")
def archive(post: Post): tell(f"expired {post.id}")
def mourn(post: Post): tell(f"deleted {post.id}")
handler = Reactions(
    Once("announce", of=posts, when=is_public, do=announce, at_least_once=True),
    Once("archive", of=posts, on="expiry", do=archive),
    Once("mourn", of=posts, on="delete", do=mourn),
)
"""


def welcomed(blog):
    return sorted(json.loads(message)["id"] for message in blog.sent("WelcomeTopic"))


def test_each_new_user_is_welcomed_once(blog):
    refusal = blog.fail("Publish", faults.throttled, times=2)
    blog.user("ada")
    blog.user("bob")
    blog.user("ada", "Ada L")
    blog.settle()
    blog.redeliver()
    blog.settle()
    assert refusal.struck == 2
    assert welcomed(blog) == ["ada", "bob"]
    assert blog.needs_attention() == []
    assert "Ada" not in str([row for row in blog.items("Facts") if "reaction" in row])


@pytest.mark.parametrize("fault", [faults.death_after, faults.timeout_after])
@pytest.mark.parametrize("again", [True, False])
def test_a_welcome_of_unknown_fate_is_listed_until_a_person_decides(blog, fault, again):
    blog.fail("Publish", fault)
    blog.user("ada")
    blog.settle()
    blog.redeliver()
    blog.settle()
    (effect,) = blog.unknown_effects()
    assert (effect["keys"], welcomed(blog)) == ({"id": "ada"}, ["ada"])
    assert blog.needs_attention() == ["1 effect of React unknown: afterwrite effects list"]

    ask(blog.operator, "React", "resolve", ids=[effect["id"]], again=again)
    blog.settle()
    assert (len(welcomed(blog)), blog.needs_attention()) == (1 + again, [])


def test_an_unreadable_user_is_welcomed_when_corrected_and_only_then(blog):
    for name in (["not text"], "Ada", ["not text"], "Ada"):
        blog.user("ada", name)
        blog.settle()
    assert blog.operator.redrive() == []
    blog.settle()
    assert welcomed(blog) == ["ada"]


def test_a_backfill_fires_only_when_asked_and_only_for_those_who_never_had_it(blog):
    blog.user("old")
    blog.lose_records()
    blog.user("new")
    blog.backfill()
    assert welcomed(blog) == ["new"]
    blog.user("racing")
    blog.backfill(fire=["welcome"])
    blog.backfill(fire=["welcome"])
    assert welcomed(blog) == ["new", "old", "racing"]


def test_at_least_once_repeats_under_one_key_and_each_occasion_has_its_own():
    with Blog(OCCASIONS) as blog:
        blog.fail("Publish", faults.timeout_after)
        for draft in (True, False, False, True, False):
            blog.post("p", draft=draft)
            blog.settle()
        first, repeat, second = blog.sent("WelcomeTopic")
        assert first == repeat != second


def test_an_expiry_is_told_from_a_delete():
    with Blog(OCCASIONS) as blog:
        blog.post("a", draft=True)
        blog.post("b", draft=True)
        blog.expire("Posts", {"id": "a"})
        blog.delete("Posts", {"id": "b"})
        blog.settle()
        assert sorted(blog.sent("WelcomeTopic")) == ["deleted b", "expired a"]


def test_a_receiver_that_is_down_holds_up_no_count(blog):
    blog.outage("sns", hours=1)
    blog.user("ada")
    blog.post("p")
    blog.run_for(30)
    assert blog.column("Users", "posts") == {"ada": 1}


def test_a_condition_on_a_total_has_its_effect_once_however_the_app_overwrites_it():
    code = """
class Liked(Model):
    id: str
    likes: int = 0
def is_popular(post: Liked): return post.likes >= 2
def is_ignored(post: Liked): return post.likes == 0
def cheer(post: Liked): tell("popular")
def console(post: Liked): tell("ignored")
handler = Reactions(
    Total("likes", of=likes, onto=posts, by="postId"),
    Once("popular", of=posts, when=is_popular, do=cheer),
    Once("ignored", of=posts, when=is_ignored, do=console),
)
"""
    with Blog(code) as blog:
        blog.like("p", "a", "b")
        blog.settle()
        for copy in ({}, {}, {"likes": 1, "afterwriteLikes": 0}):
            blog.post("p", **copy)
            blog.settle()
        assert blog.sent("WelcomeTopic") == ["popular"]


def test_so_does_a_where_on_a_copy():
    code = """
class Post(Model):
    id: str
def cheer(post: Post): tell("by Ada")
adas = Items("POSTS_TABLE", key="id", where={"authorName": "Ada"})
handler = Reactions(
    Copy("authorName", of=users, value="name", onto=posts, by="authorId"),
    Once("cheer", of=adas, do=cheer),
)
"""
    with Blog(code) as blog:
        blog.user("ada")
        for _ in range(3):
            blog.post("p")
            blog.settle()
        assert blog.sent("WelcomeTopic") == ["by Ada"]
