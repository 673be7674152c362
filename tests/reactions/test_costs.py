"""The benchmark's counts, which are exact, at sizes that are quick."""

from afterwrite.reactions import totals
from afterwrite_cli.ops import backfill
from benchmarks.sections import reactions


def test_a_batch_of_likes_takes_a_tenth_of_a_transaction_for_each_and_fewer_write_units():
    (ours, _), (peer, _), (powertools, _) = map(reactions.likes, reactions.SIDES)
    assert ours["requests"] <= peer["requests"] / 10
    assert ours["write units"] < min(peer["write units"], powertools["write units"])


def test_a_backfill_is_linear_and_one_more_like_costs_the_same_after_it(monkeypatch):
    monkeypatch.setattr(backfill, "LARGEST_PAGE", 20)
    monkeypatch.setattr(totals, "_MOST_RECOUNTED", 10)
    (small, like), (large, later_like) = reactions.backfill(40), reactions.backfill(200)
    assert like == later_like
    assert all(large[unit] <= 5 * small[unit] for unit in reactions.UNITS)
    assert large["most items in one invocation"] == small["most items in one invocation"]
