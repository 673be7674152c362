"""Backfill and verify bring every kind of reaction to what the source items say."""

import io
import time
from itertools import islice
from unittest.mock import patch

import pytest
from rich.console import Console
from typer import Exit

from afterwrite_cli.commands import backfill as command
from afterwrite_cli.ops.backfill import Backfill
from afterwrite_cli.output import Refusal
from tests.reactions.projects import Blog

TAGS = """
class Tagged(Model):
    id: str
    tags: list[str] = []
def tag_rows(post: Tagged): return [{"tag": tag, "postId": post.id} for tag in post.tags]
def first_tag(post: Tagged): return post.tags[0] if post.tags else None
handler = Reactions(
    Rows("byTag", of=posts, into=tags, rule=tag_rows),
    Total("posts", of=posts, onto=stats, by=first_tag, create=True),
)
"""
LOWER_CASE = TAGS.replace('"tag": tag', '"tag": tag.lower()').replace("[0] if", "[0].lower() if")


def rows(blog):
    return {(row["tag"], row["postId"]) for row in blog.items("Tags") if "deleted" not in row}


def test_after_lost_records_verify_names_the_damage_and_backfill_mends_it(blog):
    blog.user("ada")
    blog.post("p")
    blog.like("p", "a", "b")
    blog.settle()
    assert blog.operator.verify() == []
    blog.user("bob", "Bob")
    blog.update("Users", {"id": "ada"}, {"name": "Ada L"})
    blog.post("q", "bob")
    blog.delete("Likes", {"postId": "p", "userId": "a"})
    blog.lose_records()

    before = {table: blog.items(table) for table in ("Facts", "Posts", "Users")}
    named = {(*drift.keys.values(), drift.problem) for drift in blog.operator.verify()}
    assert named >= {
        ("p", "a", "this item is still in likes of p, though it was deleted or changed"),
        ("q", "this item is missing from posts of bob"),
        ("ada", "this item has changed since it went into authorName of ada"),
        ("q", "authorName is absent, and should be Bob"),
    }
    assert before == {table: blog.items(table) for table in before}

    blog.backfill()
    assert blog.column("Posts", "likes") == {"p": 1, "q": 0}
    assert blog.column("Posts", "authorName") == {"p": "Ada L", "q": "Bob"}
    assert blog.column("Users", "posts") == {"ada": 1, "bob": 1}
    assert len(blog.sent("WelcomeTopic")) == 1
    assert blog.operator.verify() == []


def test_after_a_changed_rule_nothing_is_left_of_the_old_one_even_by_a_replay():
    with Blog(TAGS) as blog:
        blog.post("kept", tags=["Tea"])
        blog.post("deleted", tags=["Tea"])
        blog.settle()
        stream = blog.streams["ReactPosts"]
        inserts = list(stream.history)
        blog.delete("Posts", {"id": "deleted"})
        blog.settle()
        blog.wait(120)
        blog.redeploy(LOWER_CASE)
        blog.backfill()
        stream.replay(inserts)
        blog.settle()
        assert rows(blog) == {("tea", "kept")}
        assert blog.column("Stats", "posts") == {"Tea": 0, "tea": 1}
        assert blog.operator.verify() == []


def test_rows_that_something_else_wrote_are_left_alone():
    with Blog(TAGS) as blog:
        blog.put("Tags", {"tag": "theirs", "postId": "x", "version": 3})
        assert blog.backfill() == []
        assert rows(blog) == {("theirs", "x")}


def test_a_stopped_backfill_goes_on_where_it_was_and_keeps_to_its_rate(blog):
    blog.post("p")
    blog.like("p", *range(12))
    blog.lose_records()
    job = Backfill(blog.operator, "React", rate=4, segments=2)
    first = list(islice(job.run(job.bookmark()), 2))
    began = time.time()
    with patch.object(time, "monotonic", time.time):  # the model's clock, and not this machine's
        rest = list(job.run(job.bookmark()))
    scanned = [its.checked.items for its in first + rest if its.step == first[0].step]
    assert sum(scanned) == 12 and max(scanned) <= 4
    assert time.time() - began >= sum(its.scanned for its in rest) / 4 - 0.001
    assert blog.column("Posts", "likes") == {"p": 12}
    assert job.bookmark().read() == {}


def test_an_unreadable_item_is_named_and_the_rest_is_done():
    with Blog(TAGS) as blog:
        blog.post("bad", tags="tea")
        blog.post("good", tags=["tea"])
        blog.lose_records()
        left = [drift.keys for drift in blog.backfill() if not drift.repairable]
        assert left == [{"id": "bad"}] * 2
        assert rows(blog) == {("tea", "good")}


def test_only_a_once_can_be_fired(blog):
    with pytest.raises(Refusal, match=r"cannot fire likes\. It can fire: welcome"):
        blog.backfill(fire=["likes"])


def test_the_command_says_how_many_effects_it_fired(blog):
    blog.user("old")
    blog.lose_records()
    blog.user("new")
    blog.settle()
    result = command._run(Backfill(blog.operator, "React", fire=["welcome"]), restart=False)
    assert result["fired"] == 1


def test_status_names_a_stream_that_the_function_does_not_get(blog):
    del blog.streams["ReactPosts"]
    (line,) = blog.needs_attention()
    assert "does not get the stream of Posts" in line


def test_rows_takes_over_the_table_of_a_released_reaction():
    released = f"""{TAGS}
from afterwrite.core.reaction import Reaction
handler = Reaction(Tagged, tag_rows, table=os.environ["TAGS_TABLE"], key=("tag", "postId"))
"""
    with Blog(released) as blog:
        blog.post("kept", tags=["tea"])
        blog.post("deleted", tags=["tea"])
        blog.settle()
        blog.delete("Posts", {"id": "deleted"})
        blog.lose_records()
        blog.redeploy(TAGS)
        blog.backfill()
        assert rows(blog) == {("tea", "kept")}
        assert blog.operator.verify() == []


def test_the_command_shows_a_bar_and_goes_on_after_ctrl_c(blog, monkeypatch, capsys):
    blog.post("p")
    blog.like("p", *range(6))
    blog.lose_records()
    terminal = Console(file=io.StringIO(), force_terminal=True, width=100)
    monkeypatch.setattr(command, "stderr", terminal)
    job = Backfill(blog.operator, "React", rate=2, segments=1)
    with patch.object(time, "sleep", side_effect=[None, KeyboardInterrupt]), pytest.raises(Exit):
        command._run(job, restart=False)
    assert "likes: reading LIKES_TABLE" in terminal.file.getvalue()
    assert "2/6" in terminal.file.getvalue()
    assert blog.column("Posts", "likes") == {"p": None}

    command._run(job, restart=False)
    assert "going on from where it was stopped" in capsys.readouterr().err
    assert blog.column("Posts", "likes") == {"p": 6}


def test_a_dry_run_writes_nothing_and_its_estimate_is_near_the_cost(blog):
    blog.user("ada")
    for number in range(20):
        blog.post(str(number))
        blog.like(str(number), *"abc")
    blog.lose_records()
    cost = command._estimate(Backfill(blog.operator, "React"))
    assert blog.items("Facts") == []
    used = blog.meter()
    blog.backfill()
    assert used["write units"] <= cost["writeUnits"] <= 2 * used["write units"]
    assert used["read units"] / 2 <= cost["readUnits"] <= 2 * used["read units"]
