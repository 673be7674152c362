"""The reactions' histories fail when a guard is taken out."""

import pytest

from afterwrite.core.once import Claim
from afterwrite.reactions import copies, feed
from tests.proof import reactions
from tests.proof.trial import trial


def without_the_claim(patch):
    patch.setattr(Claim, "take", lambda *_: [])


def without_the_check_for_items_that_left(patch):
    patch.setattr(feed.Feed, "_check_gone", lambda *_: [])


def without_raising_a_copys_stamp(patch):
    patch.setattr(copies.Copy, "_floor", lambda *_: None)


@pytest.mark.parametrize(
    ("damage", "seed", "kind"),
    [
        (without_the_claim, 0, "doubled"),
        (without_the_check_for_items_that_left, 0, "lost"),
        (without_raising_a_copys_stamp, 2, "lost"),
    ],
)
def test_the_model_notices(damage, seed, kind, monkeypatch):
    damage(monkeypatch)
    # That seed fails today. A change in the order of calls may hand the failure to a later one.
    verdicts = (trial(later, reactions) for later in range(seed, seed + 10))
    assert any(problem.startswith(kind) for verdict in verdicts for problem in verdict.problems)
