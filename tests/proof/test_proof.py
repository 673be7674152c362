"""A few histories on every run, and evidence that the proof can fail. `make soak` runs many."""

import os
import subprocess
import sys

import pytest
import typer

from afterwrite.core import aws, statements
from afterwrite.sms.sender import Sender
from afterwrite_cli import project
from tests.proof import rentals
from tests.proof.soak import soak
from tests.proof.storm import Calm
from tests.proof.trial import DOMAINS, live, trial


@pytest.mark.parametrize("seed", range(2 * len(DOMAINS)))
def test_faults_lose_and_double_nothing(seed):
    verdict = trial(seed)
    assert not verdict.problems, str(verdict)


def test_a_seed_replays_the_same_in_any_process():
    script = "from tests.proof.trial import trial; print([repr(trial(n)) for n in range(5)])"
    runs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            cwd=project.ROOT,
        )
        for hash_seed in ("1", "2")
    }
    assert len(runs) == 1


def without_the_sms_claim(patch):
    claim = Sender._claim_and_take_turn

    def claim_whoever_has(sender, text, words, token):
        sender.records.update(text.key, {"status": "queued", "claim": None})
        claim(sender, text, words, token)

    patch.setattr(Sender, "_claim_and_take_turn", claim_whoever_has)


def without_the_check_of_each_statement(patch):
    checked = statements._outcome
    patch.setattr(statements, "_outcome", lambda response: checked(response) is not False)


def with_sdk_retries_on_publish(patch):
    real = aws.client
    patch.setattr(aws, "client", lambda service, attempts=3: real(service))


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (without_the_sms_claim, "doubled"),
        (without_the_check_of_each_statement, "lost"),
        (with_sdk_retries_on_publish, "doubled"),
    ],
)
def test_the_proof_fails(damage, kind, monkeypatch):
    damage(monkeypatch)
    failed = (v for v in map(trial, range(40)) if any(p.startswith(kind) for p in v.problems))
    verdict = next(failed)
    assert f"--first {verdict.seed}" in str(verdict)


def test_the_proof_fails_if_verify_cannot_finish():
    def breaks_off(*_, **__):
        raise TypeError("no such reply")

    history = rentals.one_payment()
    judge = history.judge

    def judge_then_break(world, day):
        yield from judge(world, day)
        world.services.answer = breaks_off

    history.judge = judge_then_break
    assert any("did not finish" in problem for problem in live(history, Calm).problems)


def test_a_soak_stops_at_its_count_of_faults_and_says_where_to_go_on(capfd):
    first, second = (trial(seed).injected.total() for seed in (3, 4))
    with pytest.raises(typer.Exit) as ended:
        soak(faults=first + 1, first=3, processes=1)
    table = capfd.readouterr().out
    assert ended.value.exit_code == 0
    assert f"2 histories, {first + second:,} injected faults: 0 lost, 0 doubled" in table
    assert "Exempt" in table and "--first 5" in table
