"""The library's slow workers, and a person's stale decisions, undo nothing that came later."""

import time

import pytest

from afterwrite.core.changes import version_at
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.rules import Outcome
from afterwrite.core.engine.run import Engine
from afterwrite.core.statements import Upsert, upsert
from afterwrite.core.table import Table
from afterwrite.core.versions import Row, keep_latest
from afterwrite.reactions import effects, totals
from afterwrite_cli.ops.backfill import Backfill
from tests.guards.overlap import held
from tests.reactions.projects import Blog
from tests.world import faults

KEY, LEDGER = {"PK": "a", "SK": "1"}, Table("LedgerTable")
STORES = {
    "keep_latest": lambda n: keep_latest(LEDGER, [Row(KEY, {}, n)]),
    "upsert": lambda n: upsert(LEDGER, [Upsert(KEY, {"version": n}, "version")]),
}
OWN_ROWS = """
handler = Reactions(Total("likes", of=likes, onto=stats, by="postId", create=True))
"""


@pytest.fixture
def blog():
    with Blog() as blog:
        yield blog


def reacting(blog, table):
    """Return an invocation on that table's newest record, which the stream then does not bring."""
    event = {"Records": blog.records[table][-1:]}
    blog.lose_records()
    return lambda: blog.invoke("React", event)


@pytest.mark.usefixtures("world")
@pytest.mark.parametrize("store", STORES)
def test_an_old_version_does_not_replace_a_later_one_in(store):
    for version in (1, 3, 2):
        STORES[store](version)
    assert LEDGER.get(KEY)["version"] == 3


class Keys:
    """A group whose summary lists its facts, and which is deleted with the last of them."""

    most_versions = 1

    def target(self, _):
        return None

    def decide(self, dossier):
        if dossier.must_recount:
            return Outcome([fact.key for fact in dossier.all_facts()])
        return Outcome(sorted({*dossier.summary} ^ {new.key for _, new in dossier.changed}))


def test_erasing_a_groups_last_fact_spares_one_that_is_filed_meanwhile(world):
    engine, group = Engine(LEDGER, {"keys": Keys()}), Group("keys", "g")

    def file(key, version):
        engine.derive(lambda run: run.file([Filing(group, key, version)]))

    file("a", Version(version_at(1), 1))
    with held(world, lambda: file("a", None)):
        file("b", Version(version_at(2), 1))
    assert engine.derive(lambda run: run.head(group).summary) == ["b"]


def test_taking_a_copy_away_spares_a_value_that_the_app_writes_meanwhile(blog):
    blog.user("ada")
    blog.post("p")
    blog.settle()
    blog.put("Posts", {k: v for k, v in blog.items("Posts")[0].items() if k != "authorId"})
    with held(blog, reacting(blog, "Posts"), having='REMOVE "authorName"'):
        blog.put("Posts", {"id": "p", "authorName": "A guest"})
    blog.settle()
    assert blog.column("Posts", "authorName") == {"p": "A guest"}


def test_a_slow_first_count_does_not_make_a_total_wait_for_a_second_backfill(blog, monkeypatch):
    monkeypatch.setattr(totals, "SMALL_TABLE", 2)
    blog.post("p")
    blog.like("p", *"abc")
    with held(blog, reacting(blog, "Likes"), "PutItem", "'total'"):
        for _ in Backfill(blog.operator, "React").run(None):
            pass
    assert (blog.column("Posts", "likes"), blog.needs_attention()) == ({"p": 3}, [])


def test_a_totals_row_that_the_app_makes_meanwhile_keeps_its_attributes():
    with Blog(OWN_ROWS) as blog:
        blog.like("other", "ada")
        blog.settle()
        blog.like("p", "ada")
        with held(blog, reacting(blog, "Likes"), having="INSERT"):
            blog.put("Stats", {"id": "p", "views": 7})
        row = blog.get("Stats", {"id": "p"})
        assert (row.get("views"), row["likes"]) == (7, 1)


def unknown_welcome(blog):
    """Return the row of a welcome that may have gone, as a person's command reads it."""
    blog.fail("Publish", faults.timeout_before)
    blog.user("ada")
    blog.settle()
    (row,) = effects.unknown_effects()
    return row


def test_two_people_who_retry_an_effect_have_it_once(blog):
    row = unknown_welcome(blog)
    effects.resolve(row, again=True)
    with held(blog, lambda: time.sleep(20), "Publish"):
        effects.resolve(row, again=True)
        blog.run_for(5)
    blog.settle()
    assert (len(blog.sent("WelcomeTopic")), blog.unknown_effects()) == (1, [])


def test_a_stale_dismissal_does_not_cancel_a_retry(blog):
    row = unknown_welcome(blog)
    effects.resolve(row, again=True)
    effects.resolve(row, again=False)
    blog.settle()
    assert len(blog.sent("WelcomeTopic")) == 1


def test_a_slow_worker_does_not_list_an_effect_that_a_person_has_settled(blog):
    blog.fail("Publish", faults.death_after)
    blog.user("ada")
    blog.run_for(5)
    blog.queue_mappings = {}
    blog.wait(1000)
    (job,) = blog.sent("Jobs")
    event = {"Records": [{"messageId": "job", "eventSource": "aws:sqs", "body": job}]}
    with held(blog, lambda: blog.invoke("React", event), "UpdateItem"):
        blog.invoke("React", event)
        (row,) = effects.unknown_effects()
        effects.resolve(row, again=False)
    assert blog.unknown_effects() == []
