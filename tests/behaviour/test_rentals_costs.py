"""A long past costs no more than its length, and a run of the job stays one run."""

import pytest

from tests.behaviour.landlord_items import TABLE, home_item, tenant_item
from tests.behaviour.rentals_app import LET, App, in_days, lease, payment
from tests.world import faults
from tests.world.ops import Operator
from tests.world.world import World

JOB = "SendPaymentReminder"


def cost_of_old_payments(each):
    """Four tenants' monthly payments arrive, two of each in a batch. Two tenants have a Lease."""
    with World() as world:
        app, names = App(world), "abcd"
        for name in names:
            app.add(name, name)
        app.put(*(lease(in_days(-30 * each), name, name) for name in names[:2]))
        for mapping in world.streams.values():
            mapping.batch_size = lambda available: min(available, 8)
        used = world.meter()
        for number in range(each):
            paid_on, until = in_days(30 * (number - each)), in_days(30 * (number - each + 1))
            for name in names:
                world.put(TABLE, payment(number, until, name, name, paidOn=paid_on, imported=True))
        world.settle()
        assert {app.statuses(name, name) for name in names} == {LET}
        return used


def test_ten_times_the_old_payments_cost_at_most_twelve_times_as_much():
    few, many = cost_of_old_payments(8), cost_of_old_payments(80)
    for unit in ("requests", "items read", "read units", "write units"):
        assert many[unit] <= 12 * few[unit], unit


def costs_with_past_tenants(count):
    """Of a later payment, of the job, and of `verify`, at one property."""
    with World() as world:
        app = App(world)
        app.add()
        for number in range(count):
            name, starts, ends = f"t{number}", in_days(-70 * (number + 2)), -70 * (number + 1) - 9
            world.put(TABLE, tenant_item(name))
            world.put(TABLE, lease(starts, name, endsOn=in_days(ends), every="quarter"))
            world.put(TABLE, payment(1, None, name, paidOn=starts, imported=True))
        app.pay(1, in_days(30))
        app.pay(2, in_days(45))
        app.run_job()
        world.streams["UpdateTenantStatus"].enabled = False  # a race would add a retry
        steps = {
            "payment": lambda: app.pay(3, in_days(60)),
            "job": lambda: app.run_job(in_days(1)),
            "verify": Operator(world).verify,
        }
        costs = {}
        for name, step in steps.items():
            used = world.meter(everyone=True)
            step()
            costs[name] = used.copy()
        assert app.statuses() == LET
        return costs


def test_past_tenants_add_nothing_to_a_payment_and_only_their_share_to_a_check():
    few, many = costs_with_past_tenants(8), costs_with_past_tenants(80)
    for unit in ("requests", "read units", "write units"):
        assert many["payment"][unit] <= few["payment"][unit] + 1, unit
        assert many["job"][unit] <= 12 * few["job"][unit], unit
        assert many["verify"][unit] <= 12 * few["verify"][unit], unit


def job_in_an_outage(fault):
    """How many invocations a run takes while SQS is out, if each hand-over meets that fault."""
    with World(QuietHours="off") as world:
        app = App(world)
        app.put(tenant_item("ada"), home_item("oak"), payment(1, "2027-02-04", imported=True))
        app.go_to("2027-01-28")
        world.outage("sqs", hours=1)
        if fault:
            world.fail("Invoke", fault, times=100)
        used = world.meter(JOB)
        assert (len(app.run_job()), Operator(world).failures()) == (1, [])
        return used["invocations"]


@pytest.mark.parametrize("fault", [faults.reply_lost, faults.server_error_after])
def test_lost_replies_do_not_fork_the_job_and_it_needs_no_redrive(fault):
    # Each lost reply may start one more invocation, which must stop at once.
    assert job_in_an_outage(fault) <= 3 * job_in_an_outage(None)
