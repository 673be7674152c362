"""The engine's guards, each under the race that needs it. A team's score is its players' sum."""

import time
from dataclasses import dataclass

import pytest

from afterwrite.core.changes import version_at
from afterwrite.core.engine import store
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rules import Outcome
from afterwrite.core.engine.run import Engine, Run
from afterwrite.core.table import Table
from tests.behaviour.writes import TENANTS

STAMP = "afterwriteScore"


def key_of(name):
    return {"PK": name, "SK": "score"}


@dataclass
class Sums:
    """A player gives their sum to each of their `teams`."""

    teams: tuple = ()
    most_versions: int = 1

    def target(self, group_id):
        return Target(TENANTS, key_of(group_id), STAMP)

    def decide(self, dossier):
        if dossier.must_recount:
            total = sum(fact.value or 0 for fact in dossier.all_facts())
        else:
            steps = ((new.value or 0) - (old.value or 0) for old, new in dossier.changed)
            total = dossier.summary + sum(steps)
        is_news = dossier.must_recount or total != dossier.summary
        results = {(Group("team", team), dossier.group.id): total for team in self.teams if is_news}
        return Outcome(total, {"score": total}, results)


@pytest.fixture
def engine(world):
    world.streams = {}
    TENANTS.put_many(map(key_of, ("ann", "red")))
    ledger = Table(world.environment["LEDGER_TABLE"])
    return Engine(ledger, {"player": Sums(("red",)), "team": Sums()})


def points(key, value, second=1):
    return [Filing(Group("player", "ann"), key, Version(version_at(second), value))]


def file(engine, filings, **options):
    engine.derive(lambda run: run.file(filings, [Group("player", "ann")], **options))


def scores():
    return [TENANTS.get(key_of(name)).get("score") for name in ("ann", "red")]


def committed_by_one_who_then_died(engine, filings):
    run = Run(engine, is_dry=False)
    run.file(filings)
    run.store.commit()
    return run


def with_a_torn_read(monkeypatch, is_early, write):
    """The next read sees the items that are `is_early` before `write`, and the rest after it."""
    whole = store.get_across

    def torn(wanted):
        monkeypatch.setattr(store, "get_across", whole)
        early = whole(wanted)
        write()
        late = whole(wanted)
        return {
            table: [*filter(is_early, early[table]), *(i for i in late[table] if not is_early(i))]
            for table in wanted
        }

    monkeypatch.setattr(store, "get_across", torn)


def test_versions_may_come_twice_and_in_any_order(engine):
    for filings in (points("a", 5, 2), points("a", 1), points("b", None, 2), points("b", 9)) * 2:
        file(engine, filings)
    assert scores() == [5, 5]


def test_a_writer_who_is_overtaken_decides_again(engine):
    file(engine, points("a", 1))
    others = [points("b", 2)]

    def step(run):
        run.file(points("c", 4))
        if others:
            file(engine, others.pop())

    engine.derive(step)
    assert scores() == [7, 7]


def test_a_late_patch_cannot_land(engine):
    slow = committed_by_one_who_then_died(engine, points("a", 1))
    file(engine, points("b", 2))
    slow.finish()
    assert scores() == [3, 3]


def test_a_repeat_finishes_the_patches_of_every_group_that_the_fact_changed(engine):
    committed_by_one_who_then_died(engine, points("a", 1))
    assert scores() == [None, None]
    file(engine, points("a", 1))
    assert scores() == [1, 1]


@pytest.mark.parametrize("overwrite", [{"score": 9}, {"score": 9, STAMP: 900}, {STAMP: "?"}])
def test_an_overwrite_is_mended_under_a_stamp_that_shows_it_was_us(engine, overwrite):
    file(engine, points("a", 1))
    TENANTS.update(key_of("ann"), overwrite)
    stamp = TENANTS.get(key_of("ann"))[STAMP]
    file(engine, [])
    assert scores() == [1, 1]
    assert TENANTS.get(key_of("ann"))[STAMP] > (0 if stamp == "?" else stamp)


def test_a_patch_never_brings_an_item_back(engine):
    slow = committed_by_one_who_then_died(engine, points("a", 1))
    TENANTS.delete(key_of("ann"))
    slow.finish()
    assert TENANTS.get(key_of("ann")) is None


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_fact_that_is_read_after_its_head_does_not_hide_the_patch(engine, monkeypatch, earlier):
    if earlier:
        file(engine, points("a", earlier))
    write = lambda: committed_by_one_who_then_died(engine, points("b", 2))  # noqa: E731
    with_a_torn_read(monkeypatch, lambda item: item["SK"] == "!head", write)
    file(engine, points("b", 2))
    assert scores() == [earlier + 2] * 2


def test_nor_does_a_head_that_is_read_before_the_one_that_told_it(engine, monkeypatch):
    file(engine, points("a", 1))
    write = lambda: committed_by_one_who_then_died(engine, points("b", 2))  # noqa: E731
    with_a_torn_read(monkeypatch, lambda item: "team" in item["PK"], write)

    def step(run):
        run.load([Group("player", "ann"), Group("team", "red")], [points("b", 2)[0][:2]])
        run.file(points("b", 2))

    engine.derive(step)
    assert scores() == [3, 3]


def test_a_result_that_was_read_too_early_is_not_taken_for_unchanged(engine, monkeypatch):
    file(engine, points("a", 1))
    with_a_torn_read(
        monkeypatch, lambda item: item["SK"] == "ann", lambda: file(engine, points("b", 2))
    )

    def step(run):
        run.load([Group("player", "ann")], [(Group("team", "red"), "ann")])
        run.file(points("b", None, 2), recount=True)

    engine.derive(step)
    assert scores() == [1, 1]


def test_a_recount_waits_for_a_row_that_its_head_already_counts(engine, world):
    file(engine, points("a", 1) + points("b", 2))
    row_key = {"PK": Group("player", "ann").partition, "SK": "b"}
    row, shown_at = engine.table.get(row_key), time.time() + 0.5

    def still_committing(call, answer):
        status, reply = answer(call)
        if call.operation == "Query" and time.time() < shown_at:
            reply["Items"] = [item for item in reply["Items"] if item["SK"]["S"] != row["SK"]]
        return status, reply

    world.intercept = still_committing
    file(engine, [], recount=True)
    assert scores() == [3, 3]


def test_more_results_than_fit_a_transaction_are_finished_by_a_repeat(engine):
    teams = tuple(f"team{number}" for number in range(120))
    TENANTS.put_many(map(key_of, teams))
    engine = Engine(engine.table, {"player": Sums(teams), "team": Sums()})
    dying = Run(engine, is_dry=False)
    dying.file(points("a", 1))  # its last transaction is never committed
    file(engine, points("a", 1))
    assert {item.get("score") for item in TENANTS.get_many(map(key_of, teams))} == {1}


def test_a_dry_run_sees_its_own_filings_and_writes_nothing(engine, world):
    def step(run):
        run.file(points("a", 1))
        return {each.group.id: each.differences for each in run.behind()}

    assert engine.derive(step, is_dry=True) == {"ann": {"score": 1}, "red": {"score": 1}}
    assert (world.items("LedgerTable"), scores()) == ([], [None, None])


def test_a_change_that_leaves_the_checksum_and_the_outcome_as_they_were_is_kept_whole(engine):
    def change(**values):
        versions = {key: value and Version(version_at(1), value) for key, value in values.items()}
        filings = [Filing(Group("team", "red"), *each) for each in versions.items()]
        engine.derive(lambda run: run.file(filings, recount=True))

    change(a=1)
    change(b=2)
    change(a=None, b=None, c=3)  # revisions 1 and 2 give way to revision 3
    change(d=4)
    assert scores() == [None, 7]


@pytest.mark.parametrize(("theirs", "attempts", "score"), [("b", 1, 3), ("c", 2, 5)])
def test_only_the_very_same_commit_does_not_overtake_a_writer(engine, theirs, attempts, score):
    file(engine, points("a", 1))
    runs = []

    def step(run):
        run.file(points("b", 2))
        runs.append(run)
        if len(runs) == 1:  # either way, the heads come out the same as ours
            committed_by_one_who_then_died(engine, points(theirs, 2))

    engine.derive(step)
    assert (len(runs), scores()) == (attempts, [score, score])
