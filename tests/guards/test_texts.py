"""Workers that overlap send each text once, and keep to one pace and one pause."""

import time

import pytest

from afterwrite.sms.last_check import NoLongerDue
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.pacing import Pacer, Paused, paused_until
from afterwrite.sms.records import SendJob
from tests.behaviour.test_outbox import send, text
from tests.guards.overlap import held
from tests.world.world import World


@pytest.fixture
def outbox(world):
    world.queue_mappings = {}
    return Outbox.load()


def test_a_text_that_lapses_just_as_it_falls_due_again_still_goes(world, outbox):
    outbox.queue([text()])
    with held(world, lambda: outbox.queue([text()]), "UpdateItem"):
        assert send(world, NoLongerDue("it was paid")) == []
    assert len(send(world)) == 1


def test_a_lapsed_text_that_two_workers_queue_again_goes_once(world, outbox):
    outbox.queue([text()])
    send(world, NoLongerDue("it was paid"))
    with held(world, lambda: outbox.queue([text()]), "UpdateItem"):
        outbox.queue([text()])
        assert len(send(world)) == 1
    assert len(send(world)) == 1


def test_a_job_that_carries_its_text_and_comes_twice_sends_it_once(world, outbox):
    def deliver():
        outbox.jobs.send([SendJob(id="one", text=text())])
        return send(world)

    with held(world, deliver, "PutItem") as slow:
        assert len(deliver()) == 1
    assert len(slow.result) == 1


def test_texts_of_separate_batches_keep_to_the_rate():
    with World(SmsPerSecond="1") as world:
        started = time.time()
        for number in range(4):
            Outbox.load().queue([text(str(number))])
            sent = send(world)
        assert (len(sent), time.time() - started >= 3) == (4, True)


def test_a_failure_that_is_reported_late_does_not_shorten_a_pause(world, outbox):
    slow, first, trial = (Pacer(outbox.records, per_second=1, texts_left=1) for _ in range(3))
    first.sns_failed()
    world.move_to(paused_until(outbox.records))
    trial.wait_for_turn(was_free=False)
    trial.sns_failed()
    until = paused_until(outbox.records)
    slow.sns_failed()
    assert paused_until(outbox.records) == until


def test_of_two_senders_after_a_pause_only_one_tries_a_text(world, outbox):
    slow, quick = (Pacer(outbox.records, per_second=1, texts_left=1) for _ in range(2))
    quick.sns_failed()
    world.move_to(paused_until(outbox.records))
    with (
        pytest.raises(Paused),
        held(world, lambda: slow.wait_for_turn(was_free=False), "UpdateItem", "pausedUntil"),
    ):
        quick.wait_for_turn(was_free=False)
    assert (quick.texts_left, slow.texts_left) == (0, 1)
