"""The benchmark's counts, which are exact. Each measurement also checks that the work was done."""

import subprocess
import sys
from importlib import import_module

import pytest

from afterwrite_cli import project
from benchmarks import model, sections
from benchmarks.effects import DailyJob, Deletes, Messages, NotDone, Payments
from benchmarks.sections import effects, idle, retries
from benchmarks.sides import OURS, PEER, SIDES


@pytest.mark.parametrize(
    ("work", "requests", "read_units", "write_units"),
    [
        (effects.FIRST_PAYMENT, 15, 28, 28),
        (effects.RENEWAL, 14, 28, 26),
        (effects.REMINDER, 13, 14, 7),
        (effects.REMINDERS, 9, 14, 7),
        (effects.PRIVATE, 5, 8, 12),
        (effects.GROUPS[100], 0.14, 2.05, 5.03),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_an_effect_uses_no_more_than_is_documented(work, requests, read_units, write_units):
    used = work.counts(OURS)
    assert 0 < used["requests"] <= requests
    assert used["read units"] <= read_units
    assert used["write units"] <= write_units


@pytest.mark.parametrize("side", SIDES)
def test_every_side_does_the_same_visible_work(side):
    for effect in (Messages(4, count=2, chats=2, blockers=1), Payments(2), DailyJob(2, due=1)):
        with model.prepared(side, effect) as stack:
            stack.settle()
            with pytest.raises(NotDone):
                effect.check(stack)
            stack.measure(lambda: effect.act(stack))  # noqa: B023 (it is called at once)
            effect.check(stack)


def test_a_later_payment_has_its_statuses_within_five_round_trips():
    assert 0 < effects.RENEWAL.counts(OURS)["round trips to statuses"] <= 5


def test_the_peer_batches_and_works_side_by_side():
    used = model.counts(PEER, Messages(50, count=3))
    assert (used["requests"], round(used["round trips"], 2)) == (2 + 200 / 25, 2)


def test_a_retry_of_a_finished_batch_writes_nothing():
    batch = retries.BATCHES["A private message"]
    again = model.counts_of_a_retry(OURS, batch)
    assert 0 < again["requests"] <= model.counts(OURS, batch)["requests"] / 2
    assert again["write units"] == 0


@pytest.mark.parametrize("side", [OURS, PEER])
def test_a_delete_costs_the_same_however_many_came_before(side):
    few, many = (model.counts(side, Deletes(2, count=count)) for count in (2, 8))
    assert 0 < many["items read"] <= 4 * few["items read"]


def test_an_idle_stack_costs_at_most_half_of_what_the_last_release_did():
    assert sum(idle.bill(project.TEMPLATE).values()) <= 10.79 / 2


def test_the_idle_bill_follows_the_template():
    usual = idle.bill(project.TEMPLATE)
    larger = idle.bill(project.TEMPLATE, EnableDashboard="true", EnableApi="true")
    assert (usual["the dashboard"], larger["the dashboard"]) == (0, 3)
    assert larger["alarms"] > usual["alarms"] > 0


@pytest.mark.parametrize("name", sections.NAMES)
def test_every_section_loads(name):
    assert import_module(f"benchmarks.sections.{name}").measure


def test_an_unknown_section_is_refused():
    command = [sys.executable, "-m", "benchmarks", "no-such-section"]
    refused = subprocess.run(command, cwd=project.ROOT, capture_output=True, text=True, check=False)
    assert "no section no-such-section" in refused.stderr
