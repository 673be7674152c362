"""A few histories on every run, and evidence that the proof can fail. `make soak` runs many."""

import os
import subprocess
import sys

import pytest
import typer

from afterwrite.core import aws, runner, statements
from afterwrite.sms.sender import Sender
from afterwrite_cli import project
from tests.proof import chat, rentals
from tests.proof.soak import soak
from tests.proof.storm import Calm
from tests.proof.trial import DOMAINS, live, trial
from tests.world import faults

ALL_FAIL = faults.partly(lambda count: [True] * count)
FIRST_SEEDS = {domain.__name__: DOMAINS.index(domain) for domain in DOMAINS}


@pytest.mark.parametrize("seed", FIRST_SEEDS.values(), ids=FIRST_SEEDS)
def test_faults_lose_and_double_nothing(seed):
    verdict = trial(seed)
    assert not verdict.problems, str(verdict)


def verdicts_of_a_new_process(seeds, hash_seed):
    script = f"from tests.proof.trial import trial\nfor n in {seeds}: print(repr(trial(n)))"
    return subprocess.check_output(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        cwd=project.ROOT,
        text=True,
    ).splitlines()


@pytest.mark.slow
def test_a_seed_replays_the_same_in_another_process_and_after_other_seeds():
    seeds = list(FIRST_SEEDS.values())
    forwards = verdicts_of_a_new_process(seeds, "1")
    assert len(forwards) == len(seeds)
    assert forwards == verdicts_of_a_new_process(seeds[::-1], "2")[::-1]


def without_the_sms_claim(patch):
    patch.setattr(Sender, "_claim_and_take_turn", lambda *_: None)


def without_the_check_of_each_statement(patch):
    checked = statements._outcome
    patch.setattr(statements, "_outcome", lambda response: checked(response) is not False)


def with_sdk_retries_on_publish(patch):
    real = aws.client
    patch.setattr(aws, "client", lambda service, attempts=3: real(service))


@pytest.mark.parametrize(
    ("damage", "operation", "fault", "kind"),
    [
        (without_the_sms_claim, "Publish", faults.death_after, "doubled"),
        (with_sdk_retries_on_publish, "Publish", faults.reply_lost, "doubled"),
        (without_the_check_of_each_statement, "BatchExecuteStatement", ALL_FAIL, "lost"),
    ],
)
def test_the_proof_fails(damage, operation, fault, kind, monkeypatch):
    class Striking(Calm):
        def before_writes(self):
            self.world.settle()
            self.world.fail(operation, fault, times=1 if operation == "Publish" else 2)

        def struck(self, function):
            return 1

    assert live(rentals.one_payment(), Striking).problems == []
    damage(monkeypatch)
    verdict = live(rentals.one_payment(), Striking, seed=3)
    assert any(problem.startswith(kind) for problem in verdict.problems)
    assert "--first 3" in str(verdict)


def test_the_proof_fails_if_a_passing_fault_needs_a_redrive(monkeypatch):
    class Throttled(Calm):
        def before_writes(self):
            self.world.settle()
            self.world.throttle("DeliveriesTable", seconds=180)

    assert live(chat.one_message(), Throttled).problems == []
    monkeypatch.setattr(runner, "_EXPIRING_HOURS", range(27))
    (problem,) = live(chat.one_message(), Throttled).problems
    assert problem.startswith("broken: FanOutMessage gave up on today's work")


def test_the_proof_fails_if_verify_cannot_finish():
    def breaks_off(*_, **__):
        raise TypeError("no such reply")

    history = rentals.one_payment()
    judge = history.judge

    def judge_then_break(world, day):
        yield from judge(world, day)
        if day is history.days[-1]:
            world.services.answer = breaks_off

    history.judge = judge_then_break
    assert any("did not finish" in problem for problem in live(history, Calm).problems)


def test_a_soak_stops_at_its_count_of_faults_and_says_where_to_go_on(capfd):
    first, second = (trial(seed).injected.total() for seed in (9, 10))
    with pytest.raises(typer.Exit) as ended:
        soak(faults=first + 1, first=9, processes=1)
    table = capfd.readouterr().out
    assert ended.value.exit_code == 0
    assert f"2 histories, {first + second:,} injected faults: 0 lost, 0 doubled" in table
    assert "Exempt" in table and "--first 11" in table
