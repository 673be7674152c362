"""A total equals a recount of its items, and is never written before all have been counted."""

from decimal import Decimal

import pytest

from afterwrite.reactions import totals
from afterwrite_prove import faults
from tests.reactions.projects import Blog

SUMS = """
handler = Reactions(
    Total("spent", of=posts, onto=users, by="authorId", add="price"),
    Total("posts", of=posts, onto=stats, by="topic", create=True),
)
"""
CHAIN = """
handler = Reactions(
    Total("score", of=posts, onto=users, by="authorId", add="likes"),
    Total("likes", of=likes, onto=posts, by="postId"),
)
"""


def test_likes_count_once_through_a_crash_a_replay_a_delete_and_an_expiry(blog):
    blog.post("p")
    blog.settle()
    crash = blog.fail("TransactWriteItems", faults.death_after)
    blog.like("p", *"abcd")
    blog.settle()
    blog.delete("Likes", {"postId": "p", "userId": "a"})
    blog.expire("Likes", {"postId": "p", "userId": "b"})
    blog.settle()
    blog.redeliver()
    blog.settle()
    assert crash.struck
    assert blog.column("Posts", "likes") == {"p": 2}


@pytest.mark.parametrize("copy", [{}, {"likes": 9}, {"likes": 9, "afterwriteLikes": 500}])
def test_a_count_survives_the_apps_put(blog, copy):
    blog.post("p")
    blog.like("p", "a")
    blog.settle()
    blog.post("p", text="Edited", **copy)
    blog.settle()
    assert blog.column("Posts", "likes") == {"p": 1}
    blog.like("p", "b")
    blog.settle()
    assert blog.column("Posts", "likes") == {"p": 2}


def test_a_count_makes_no_item_and_is_there_when_the_item_comes(blog):
    blog.like("p", "a", "b")
    blog.settle()
    assert blog.items("Posts") == []
    blog.post("p")
    blog.settle()
    assert blog.column("Posts", "likes") == {"p": 2}


def test_a_record_that_changes_nothing_that_is_read_costs_no_request(blog):
    blog.user("ada")
    blog.post("p")
    blog.like("p", "a")
    blog.settle()
    used = blog.meter()
    blog.update("Posts", {"id": "p"}, {"text": "Edited"})
    blog.like("p", "a", mood="glad")
    blog.settle()
    assert used["invocations"] == 2 and used["requests"] == 0


def test_a_sum_follows_edits_and_moves_exactly_and_may_have_a_row_of_its_own():
    with Blog(SUMS) as blog:
        blog.user("ada")
        blog.user("bob")
        blog.post("1", price=Decimal("0.1"), topic="tea")
        blog.post("2", price=Decimal("1" * 30 + ".2"), topic="tea")
        blog.post("3", price=5, topic="jam")
        blog.settle()
        blog.post("3", "bob", price=7, topic="tea")
        blog.settle()
        assert blog.column("Users", "spent") == {"ada": Decimal("1" * 30 + ".3"), "bob": 7}
        assert blog.column("Stats", "posts") == {"tea": 3, "jam": 0}

        blog.delete("Stats", {"id": "tea"})
        assert [drift.keys for drift in blog.operator.verify(repair=True)] == [{"id": "tea"}]
        assert blog.column("Stats", "posts") == {"tea": 3, "jam": 0}


@pytest.mark.parametrize("bad", [{"price": "five"}, {"authorId": 7}, {"authorId": ""}])
def test_a_bad_item_is_stored_and_left_out_but_still_reaches_the_other_reactions(bad):
    with Blog(SUMS) as blog:
        blog.user("ada")
        blog.post("1", price=2)
        blog.post("2", price=3)
        blog.settle()
        blog.post("2", **{"price": 3, "topic": "tea"} | bad)
        blog.settle()
        (failure,) = blog.operator.failures()
        assert (failure.kind, failure.keys) == ("bad data", {"id": "2"})
        assert failure.reason.startswith("spent: ")
        assert blog.column("Users", "spent") == {"ada": 2}
        assert blog.column("Stats", "posts") == {"tea": 1}

        blog.post("2", price=4)
        blog.settle()
        assert blog.operator.redrive() == []
        assert blog.column("Users", "spent") == {"ada": 6}


def test_a_bug_in_one_rule_is_stored_as_such_and_a_redrive_mends_it():
    code = """
class Priced(Model):
    price: int
def share(post: Priced): return 12 / post.price
handler = Reactions(
    Total("shares", of=posts, onto=users, by="authorId", add=share),
    Total("posts", of=posts, onto=users, by="authorId"),
)
"""
    with Blog(code) as blog:
        blog.user("ada")
        blog.post("1", price=0)
        blog.post("2", price=4)
        blog.settle()
        assert [failure.kind for failure in blog.operator.failures()] == ["bug"]
        assert (blog.column("Users", "shares"), blog.column("Users", "posts")) == (
            {"ada": 3},
            {"ada": 2},
        )
        blog.redeploy(code.replace("/ post.price", "/ (post.price or 1)"))
        assert blog.operator.redrive() == []
        assert blog.column("Users", "shares") == {"ada": 15}


def test_a_small_table_that_already_has_items_is_counted_at_once(blog):
    blog.post("p")
    blog.like("p", *"abc")
    blog.lose_records()
    blog.fail("Scan", faults.short_page)
    blog.like("p", "d")
    blog.settle()
    assert blog.column("Posts", "likes") == {"p": 4}


def test_a_larger_table_waits_for_its_backfill_and_so_does_a_total_that_it_feeds(monkeypatch):
    monkeypatch.setattr(totals, "SMALL_TABLE", 2)
    with Blog(CHAIN) as blog:
        blog.user("ada")
        blog.post("p", likes=40)
        blog.like("p", *"abc")
        blog.lose_records()
        blog.like("p", "d")
        blog.post("q")
        blog.settle()
        assert blog.column("Posts", "likes") == {"p": 40, "q": None}
        assert blog.column("Users", "score") == {"ada": None}
        assert "the total likes waits for its backfill" in blog.needs_attention()[0]
        assert blog.metric("NeedsAPerson")

        blog.backfill(rate=1, segments=1)
        for table, attribute, allowed in (("Posts", "likes", "0 4 40"), ("Users", "score", "4")):
            images = [record["dynamodb"]["NewImage"] for record in blog.records[table]]
            assert {i[attribute]["N"] for i in images if attribute in i} == set(allowed.split())
        assert blog.needs_attention() == []


def test_a_total_that_reads_other_attributes_waits_again():
    with Blog(SUMS) as blog:
        blog.user("ada")
        blog.post("1", price=2, cost=10)
        blog.settle()
        blog.redeploy(SUMS.replace('add="price"', 'add="cost"'))
        blog.post("2", price=3, cost=20)
        blog.settle()
        assert blog.column("Users", "spent") == {"ada": 2}
        blog.backfill()
        assert blog.column("Users", "spent") == {"ada": 30}


@pytest.mark.parametrize(("table", "likes"), [(None, 1), ("LikesTable", 1), ("Dislikes", 0)])
def test_a_sample_event_counts_although_the_table_never_held_its_item(blog, table, likes):
    blog.post("p")
    blog.settle()
    key = {"postId": {"S": "p"}, "userId": {"S": "a"}}
    record = {"eventName": "INSERT", "dynamodb": {"Keys": key, "NewImage": key}}
    record["dynamodb"]["SequenceNumber"] = "1"
    record["eventSourceARN"] = table and f"arn:aws:dynamodb:us-east-1:1:table/{table}/stream/1"
    blog.invoke("React", {"Records": [record]})
    assert blog.column("Posts", "likes") == {"p": likes}
    assert len(blog.operator.failures()) == 1 - likes


def test_a_backfill_adds_up_afresh_after_a_fact_was_lost(blog):
    blog.post("p")
    blog.like("p", "a", "b")
    blog.settle()
    fact = next(row for row in blog.items("Facts") if "userId" in row.get("source", {}))
    blog.delete("Facts", {"PK": fact["PK"], "SK": fact["SK"]})
    blog.backfill()
    assert blog.column("Posts", "likes") == {"p": 2}
    assert blog.operator.verify() == []
