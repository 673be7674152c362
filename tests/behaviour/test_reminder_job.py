"""The job at any size, and when things go wrong in the middle."""

from collections import Counter
from datetime import date

from afterwrite.core.moments import epoch_seconds
from afterwrite.rentals import items
from afterwrite.rentals.reminders import job
from tests.behaviour.landlord import move_out
from tests.behaviour.writes import TENANTS, let, payment, statuses
from tests.world import faults
from tests.world.ops import Operator
from tests.world.tasks import current_task
from tests.world.world import START

JOB = "SendPaymentReminder"
DUE = {"status": "Active", "notifyOn": epoch_seconds(START.date())}


def due_tenants(world, count):
    TENANTS.put_many(items.new_tenant(f"t{n}", f"T{n}", "+12025550143") | DUE for n in range(count))
    world.settle()


def texted(world):
    return Counter(Counter(sms.text for sms in world.services.texts).values())


def in_the_job(world, intercept):
    world.intercept = lambda call, answer: (
        intercept(call, answer) if current_task().function == JOB else answer(call)
    )


def test_a_slow_run_goes_on_for_more_legs_than_lambdas_loop_limit(world, monkeypatch):
    monkeypatch.setattr(job, "_STEP", 2)
    due_tenants(world, 40)

    def one_step_a_leg(call, answer):
        last_of_step = call.operation == "SendMessageBatch"
        return faults.deadline(call, answer) if last_of_step else answer(call)

    in_the_job(world, one_step_a_leg)
    used = world.meter(JOB)
    world.fire_schedule()
    world.settle()
    assert used["invocations"] > 20
    assert (texted(world), world.metric("ReminderRuns")) == ({1: 40}, 1)


def test_a_crash_midway_loses_nobody(world, monkeypatch):
    monkeypatch.setattr(job, "_STEP", 10)
    due_tenants(world, 30)
    fates = [faults.death_after, None]
    in_the_job(
        world,
        lambda call, answer: (
            fate(call, answer)
            if call.operation == "SendMessageBatch" and fates and (fate := fates.pop())
            else answer(call)
        ),
    )
    world.fire_schedule()
    world.settle()
    assert (fates, texted(world)) == ([], {1: 30})


def test_a_run_that_keeps_failing_is_a_dead_letter_that_redrives(world):
    due_tenants(world, 2)
    in_the_job(world, faults.denied)
    world.fire_schedule()
    world.settle()
    operator = Operator(world)
    assert [each.function for each in operator.failures()] == [JOB]
    assert world.metric("ReminderRuns") == 0
    world.intercept = None
    assert operator.redrive() == operator.failures() == []
    world.settle()
    assert texted(world) == {1: 2}


def test_one_bad_tenant_stops_no_other_and_is_redriven_once_corrected(world):
    due_tenants(world, 3)
    TENANTS.update(items.tenant_key("t1"), {"notifyOn": "03/04/2027"})
    world.fire_schedule()
    world.settle()
    operator = Operator(world)
    assert ["ambiguous" in each.reason for each in operator.redrive()] == [True]
    assert texted(world) == {1: 2}
    TENANTS.update(items.tenant_key("t1"), DUE)
    assert operator.redrive() == []
    world.settle()
    assert texted(world) == {1: 3}


def test_a_renewal_that_neither_index_nor_stream_has_shown_yet_stops_the_reminder(world):
    due_tenants(world, 1)
    world.streams = {}
    TENANTS.put(payment("t0"))
    world.fire_schedule()
    world.settle()
    assert world.services.texts == []


def test_a_property_is_freed_even_if_its_tenant_was_deleted(world):
    let()
    TENANTS.put(move_out(on=date(2027, 1, 10)))
    TENANTS.put(payment(until=date(2027, 1, 10)))
    world.settle()
    assert statuses() == ("Active", "NotAvailable")
    TENANTS.delete(items.tenant_key("ada"))
    world.wait(40 * 86400)
    world.fire_schedule()
    world.settle()
    assert TENANTS.get(items.property_key("ada"))["status"] == "Available"


def test_an_outage_in_which_replies_are_lost_does_not_multiply_the_run(world):
    due_tenants(world, 2)
    world.outage("dynamodb", hours=0.1)
    world.fail("Invoke", faults.server_error_after, times=20)
    used = world.meter(JOB)
    world.fire_schedule()
    world.settle()
    assert (used["invocations"] <= 10, world.metric("ReminderRuns")) == (True, 1)
    assert texted(world) == {1: 2}
