"""The model of trips agrees with the product, and can fail."""

import pytest

from afterwrite.trips import items, propagate
from tests.proof import trips
from tests.proof.trial import trial


@pytest.mark.parametrize("stormy", [False, True])
def test_the_model_and_the_product_agree(stormy):
    for verdict in (trial(seed, trips, stormy=stormy) for seed in range(2)):
        assert not verdict.problems, str(verdict)


@pytest.mark.parametrize(
    ("owner", "name", "broken", "kind"),
    [
        (propagate.Propagation, "_refreshing", lambda *_: [], "lost"),
        (propagate.Propagation, "_revoke", lambda *_: None, "doubled"),
        (items.Trip, "name_for", lambda trip, _: trip.name, "lost"),
    ],
)
def test_the_proof_fails(owner, name, broken, kind, monkeypatch):
    monkeypatch.setattr(owner, name, broken)
    problems = (p for seed in range(20) for p in trial(seed, trips, stormy=False).problems)
    assert any(problem.startswith(kind) and "verify" not in problem for problem in problems)
