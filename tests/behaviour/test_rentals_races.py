"""A slow writer of statuses does not undo what a faster one did meanwhile."""

import time
from itertools import count

import pytest

from afterwrite.core.items import key_in
from afterwrite.rentals import items
from tests.behaviour.landlord import paid, run_job, set_status, unseen, write
from tests.behaviour.writes import TENANTS, let, statuses
from tests.world import faults
from tests.world.ops import Operator

OLD = {"paidOn": "2027-01-04", "expiresOn": "2027-02-04"}


def slow_to_start(call, answer):
    time.sleep(10)
    return answer(call)


def reply_lost_slowly(call, answer):
    answer(call)
    time.sleep(10)
    return faults.unreachable(call, answer)


def overtake(world, function):
    """Another shard's invocation takes the latest record."""
    world.invoke(function, {"Records": world.records[TENANTS.name][-1:]})


def test_our_own_write_that_lands_again_after_a_refund_is_not_taken_for_the_apps(world):
    let()
    world.settle()
    world.fail("BatchExecuteStatement", reply_lost_slowly, function="UpdatePropertyStatus")
    TENANTS.put(paid(1, expiresOn="2028-01-04"))
    world.run_for(2)
    TENANTS.delete(key_in(paid(1)))
    overtake(world, "UpdatePropertyStatus")
    assert statuses()[1] == "Available"
    world.settle()
    assert statuses() == ("NotActive", "Available")


def test_our_own_write_that_lands_again_is_no_release_although_its_writer_dies(world):
    let()
    write(world, paid(1, expiresOn="2028-01-04"))
    world.fail("BatchExecuteStatement", reply_lost_slowly, function="UpdatePropertyStatus")
    TENANTS.delete(key_in(paid(1)))
    world.run_for(2)
    TENANTS.put(paid(1, number=2, paidOn="2026-12-01", expiresOn="2027-01-01"))
    overtake(world, "UpdatePropertyStatus")
    assert statuses()[1] == "NotAvailable"
    world.fail("BatchExecuteStatement", faults.death_after, function="UpdatePropertyStatus")
    world.settle()
    assert statuses() == ("Active", "NotAvailable")


def test_a_relet_that_only_the_tenants_side_saw_is_undone(world):
    let()
    let("bo")
    newcomer = paid(1, "bo", propertyId="ada", expiresOn="2028-01-04")
    write(world, paid(1, paidOn="2026-12-01", expiresOn="2027-02-04"), newcomer)
    with unseen(world):
        TENANTS.put(paid(1, paidOn="2026-12-01", expiresOn="2027-01-01"))
        overtake(world, "UpdateTenantStatus")
        assert statuses()[0] == "NotActive"
        edit = world.records[TENANTS.name][-2]  # the last is of the status
        TENANTS.delete(key_in(newcomer))
        overtake(world, "UpdatePropertyStatus")
    for function in ("UpdatePropertyStatus", "UpdateTenantStatus"):
        world.invoke(function, {"Records": [edit]})
    assert statuses() == ("Active", "NotAvailable")


def test_a_relet_that_the_tenants_side_saw_first_as_days_passed_is_undone(world):
    let()
    let("bo")
    write(world, paid(1, **OLD))
    world.wait(20 * 86400)
    newcomer = paid(1, "bo", propertyId="ada", expiresOn="2028-01-04")
    write(world, newcomer)
    world.wait(20 * 86400)
    with unseen(world):
        TENANTS.put(paid(2, **OLD))
        overtake(world, "UpdateTenantStatus")
    assert statuses()[0] == "NotActive"
    TENANTS.delete(key_in(newcomer))
    world.settle()
    assert statuses() == ("Active", "NotAvailable")


@pytest.mark.parametrize("is_seen_first", [False, True])
def test_a_release_outlives_a_bounce_of_the_last_payment(world, is_seen_first):
    let()
    write(world, paid(1, **OLD))
    run_job(world, on="2027-02-10")
    set_status(items.property_key("ada"), "Available")
    if is_seen_first:
        run_job(world)
    write(world, paid(1, status="bounced", **OLD), paid(1, **OLD))
    assert statuses() == ("NotActive", "Available")
    write(world, paid(1, number=2, expiresOn="2028-01-04"))
    assert statuses() == ("Active", "NotAvailable")


@pytest.mark.parametrize("first", ["UpdateTenantStatus", "UpdatePropertyStatus"])
@pytest.mark.parametrize("edit", [{"status": "bounced"}, {"propertyId": "elsewhere"}])
def test_a_release_while_paid_up_is_kept_whichever_side_sees_the_payment_go(world, first, edit):
    let()
    write(world, paid(1, expiresOn="2028-01-04"))
    world.wait(5)
    with unseen(world):
        let()  # the property as Available, and the tenant as NotActive
        TENANTS.put(paid(1, expiresOn="2027-02-04", **edit))
    *release, gone = world.records[TENANTS.name][-3:]
    for function in dict.fromkeys([first, "UpdateTenantStatus", "UpdatePropertyStatus"]):
        world.invoke(function, {"Records": [gone, *release][: 3 if function != first else 1]})
    assert statuses()[1] == "Available"
    run_job(world, on="2027-02-10")
    write(world, paid(1, expiresOn="2027-02-04"))
    assert statuses() == ("NotActive", "Available")


@pytest.mark.parametrize("found_by", ["the tenant's side", "a repair"])
def test_a_back_payment_that_is_found_before_its_record_undoes_no_release(world, found_by):
    let()
    write(world, paid(1, **OLD))
    run_job(world, on="2027-02-10")
    set_status(items.property_key("ada"), "Available")
    run_job(world, on="2027-03-07")
    with unseen(world):
        TENANTS.put(paid(1, number=2, paidOn="2027-02-04", expiresOn="2027-03-04"))
    record = world.records[TENANTS.name][-1]
    if found_by == "a repair":
        Operator(world).verify(repair=True)
    else:
        write(world, paid(2, **OLD))
        assert (statuses()[0], run_job(world)) == ("NotActive", [])
    for function in ("UpdateTenantStatus", "UpdatePropertyStatus"):
        world.invoke(function, {"Records": [record]})
    assert statuses() == ("NotActive", "Available")


@pytest.mark.parametrize("was_there_before", [False, True])
def test_a_tenant_who_is_added_after_paying_has_not_been_set_not_active(world, was_there_before):
    let()
    world.settle()
    if not was_there_before:
        TENANTS.delete(items.tenant_key("ada"))
    write(world, paid(1, expiresOn="2028-01-04"))
    world.wait(5)
    let()  # the property as Available, and the tenant as NotActive
    run_job(world)
    released, held = ("NotActive", "Available"), ("Active", "NotAvailable")
    assert statuses() == (released if was_there_before else held)


def test_a_first_payment_that_is_filed_between_two_halves_of_a_read_is_not_lost(world):
    write(world, items.new_tenant("ada", "Ada", None))

    def while_the_other_files_it(call, answer):
        reply = faults.partly(lambda size: [True] + [False] * (size - 1))(call, answer)
        time.sleep(0.3)  # within one second, so that both would open the group alike
        return reply

    world.fail("BatchGetItem", while_the_other_files_it, function="UpdateTenantStatus")
    world.fail("BatchGetItem", faults.slow(0.1), function="UpdatePropertyStatus")
    write(world, paid(1, **OLD))
    assert TENANTS.get(items.tenant_key("ada"))["status"] == "Active"


def test_a_slow_function_writes_nothing_stale(world):
    let()
    write(world, paid(1, **OLD))
    run_job(world, on="2027-02-10")
    world.fail("Query", slow_to_start, times=5, function="UpdatePropertyStatus")
    TENANTS.put(paid(1, paidOn="2027-01-04", expiresOn="2027-02-05"))
    world.run_for(3)
    write(world, paid(1, paidOn="2027-01-04", expiresOn="2028-01-04"))
    images = (record["dynamodb"]["NewImage"] for record in world.records[TENANTS.name])
    written = [int(image["notifyOn"]["N"]) for image in images if "notifyOn" in image]
    assert len(set(written)) == 3
    assert written == sorted(written)


def test_a_notify_on_of_a_job_that_died_is_not_taken_for_the_apps(world):
    with unseen(world):
        let()
        TENANTS.put(paid(1, expiresOn="2028-01-04"))
        world.wait(90)  # until the job's index has them
        dying = world.fail(
            "BatchExecuteStatement",
            faults.death_after,
            times=9,
            on=TENANTS.name,
            function="SendPaymentReminder",
        )
        world.invoke("SendPaymentReminder", {})
        dying.end()
        assert statuses()[0] == "Active"
        TENANTS.put(paid(1, expiresOn="2028-02-04"))
    TENANTS.delete(key_in(paid(1)))
    world.settle()
    assert statuses()[0] == "NotActive"


class TestAReletWhileTheLeaversFunctionIsSlow:
    def relet_during(self, world, item, operation, fault, times):
        let()
        let("bo")
        write(world, paid(1, **OLD))
        run_job(world, on="2027-02-10")
        world.fail(operation, fault, times=times, function="UpdateTenantStatus")
        TENANTS.put(item)
        world.run_for(3)
        TENANTS.put(paid(1, "bo", propertyId="ada", expiresOn="2028-01-04"))
        world.run_for(2)
        world.settle()
        return statuses()

    def test_to_read_their_items(self, world):
        edit = paid(2, **OLD)
        assert self.relet_during(world, edit, "Query", slow_to_start, 1)[0] == "NotActive"

    def test_to_get_the_rest_of_a_batch(self, world):
        attempts = count()
        all_but_the_tenant = faults.partly(lambda size: [True] + [False] * (size - 1))

        def fault(call, answer):
            return (all_but_the_tenant if next(attempts) < 2 else slow_to_start)(call, answer)

        another = paid(2, number=2, **OLD)
        assert self.relet_during(world, another, "BatchGetItem", fault, 3)[0] == "NotActive"
