"""The product agrees with the landlord's model, and the model can fail the product."""

import random

import pytest

from afterwrite.rentals.rules.occupancy import Standing
from afterwrite.rentals.texts import last_check
from afterwrite.sms.last_check import Ready
from afterwrite.sms.outbox import Outbox
from tests.proof import rentals, rentals_plans
from tests.proof.shrink import smallest
from tests.proof.storm import Calm
from tests.proof.trial import live, trial
from tests.world import faults

ADDED = [("add", "a", {}), ("add", "p", {})]
JOB = ("run_job",)


def paying(number, paid_on, until=None, tenant="a", home="p", **others):
    details = {"propertyId": home, "amount": 1000, "paidOn": paid_on}
    details |= ({"expiresOn": until} if until else {}) | others
    return "put", tenant, f"payment#id={number}", details


def problems(plan, weather=Calm):
    return live(rentals.History(plan=plan), weather).problems


@pytest.mark.parametrize("seed", range(4))
def test_with_no_faults(seed):
    verdict = trial(seed, rentals, stormy=False)
    assert not verdict.problems, str(verdict)


def test_an_edit_of_a_payment_that_is_history_does_not_judge_it_again():
    old = {"number": 1, "paid_on": "2027-10-22", "until": "2027-11-21"}
    days = {
        "2028-01-20": [
            ("add", "a", {"status": "Active", "notifyOn": "2027-12-27"}),
            paying(**old),
            JOB,
        ],
        "2028-01-27": [paying(2, "2028-01-27", "2028-02-27", tenant="a#1"), JOB],
        "2028-02-19": [paying(**old, amount=900), JOB],
    }
    assert problems({"days": days}) == []


@pytest.mark.slow
def test_most_of_a_year():
    assert problems(rentals_plans.draw(random.Random(0), length=25)) == []


def leasing(number, home, starts_on, **others):
    details = {"propertyId": home, "rent": 1000, "startsOn": starts_on} | others
    return "put", "a", f"lease#id={number}", details


ONCE_FAILED = {
    "a text that falls due later does not take the id of one that has gone": {
        "days": {
            "2028-01-20": [ADDED[0], leasing(1, "p#1", "2028-01-25"), JOB],
            "2028-01-21": [leasing(2, "p", "2028-01-25"), JOB],
        }
    },
    "a credit that is yet to come does not follow the tenant": {
        "days": {
            "2028-01-20": [
                ADDED[0],
                leasing(1, "p", "2028-01-10", endsOn="2028-01-19"),
                leasing(2, "p#1", "2027-11-11"),
                paying(3, "2028-01-18", amount=3000),
                (
                    "put",
                    "a",
                    "charge#id=4",
                    {"propertyId": "p", "amount": -1000, "dueOn": "2028-02-09"},
                ),
                JOB,
            ],
            "2028-02-04": [JOB],
        }
    },
    "a tenancy that had lapsed before the adoption stays ended": {
        "parameters": {"GraceDays": "0"},
        "adopted": [("add", "a", {"status": "Active"}), paying(1, "2027-12-16", "2028-01-15")],
        "days": {"2028-01-20": [JOB, paying(2, "2028-01-20", "2028-01-20")]},
    },
    "a notifyOn does not outlive its tenant's deletion": {
        "days": {
            "2028-01-23": [
                JOB,
                ("add", "a", {"status": "Active", "notifyOn": "2028-01-18"}),
                ("remove", "a"),
                paying(1, "2028-01-23", "2028-01-24"),
            ],
            "2028-01-24": [("add", "a", {}), JOB],
        }
    },
    "an adopted payment that is written again is not new": {
        "adopted": [
            ("add", "a", {"status": "Active"}),
            ADDED[1],
            paying(1, "2027-12-28", "2028-01-27"),
        ],
        "days": {
            "2028-01-20": [
                JOB,
                ("update", "p", {"status": "Available"}),
                paying(1, "2027-12-28", "2028-01-27", status="paid"),
            ],
            "2028-01-30": [JOB],
        },
    },
    "arrears do not bring back a tenant who had left before the adoption": {
        "adopted": [*ADDED, paying(1, "2027-10-12", "2027-11-11")],
        "days": {"2028-01-20": [JOB], "2028-02-19": [JOB, paying(2, "2028-02-19", "2028-02-16")]},
    },
}


@pytest.mark.parametrize("name", ONCE_FAILED)
def test_a_history_that_once_failed(name):
    assert problems(ONCE_FAILED[name]) == []


class SenderDies(Calm):
    """Just before it publishes."""

    def before_writes(self):
        self.world.fail("Publish", faults.death_before)

    def gust(self, day):
        """The app's next write does not wait for the sender's retry."""

    def struck(self, function):
        return 1


def test_a_text_stays_unknown_when_its_tenant_is_deleted_and_added_again():
    first = [*ADDED, JOB, paying(1, "2028-01-20", "2028-02-20"), ("wait", 150), ("remove", "a")]
    days = {"2028-01-20": first, "2028-01-21": [ADDED[0], JOB]}
    assert problems({"days": days}, SenderDies) == []


class Lagging(Calm):
    """The sender waits until the day's writes are all made."""

    def gust(self, day):
        for _ in range(200):
            if self.world.services.queues["SmsQueue"].messages or not self.world.step(patience=1):
                return


def no_text_is_ever_queued(patch):
    patch.setattr(Outbox, "queue", lambda *_, **__: [])


def no_tenancy_holds(patch):
    patch.setattr(Standing, "holds", False)


def no_text_is_checked_as_it_goes(patch):
    patch.setattr(last_check, "_standing_alone", lambda *_: Ready("+12025550143"))


@pytest.mark.parametrize(
    ("damage", "symptom"),
    [
        (no_text_is_ever_queued, "never went, and is not listed"),
        (no_tenancy_holds, "is Available, should be NotAvailable"),
        (no_text_is_checked_as_it_goes, "was not true when it went"),
    ],
)
def test_the_proof_fails_when(damage, symptom, monkeypatch):
    monkeypatch.setattr(rentals.App, "wait", lambda app, seconds: app.world.wait(seconds))
    corrected = [paying(1, "2028-01-20", "2028-02-20", amount=amount) for amount in (100, 1000)]
    plan = {"days": {"2028-01-20": [*ADDED, JOB, *corrected, ("wait", 600)]}}
    assert problems(plan, Lagging) == []
    damage(monkeypatch)
    assert any(symptom in problem for problem in problems(plan, Lagging))


def test_a_failing_history_is_cut_down_to_the_writes_that_matter():
    plan = rentals_plans.draw(random.Random(1))
    first_day, steps = next(iter(plan["days"].items()))
    small = smallest(plan, lambda each: steps[2] in each["days"][first_day])
    assert small["days"] == {first_day: [step for step in steps if step in (steps[2], JOB)]}
