"""No item stops the rest, nothing is lost in silence, and work does not grow with history."""

import json
import time

import pytest

from afterwrite.core.items import MAX_ITEM_BYTES, key_in
from afterwrite.core.moments import epoch_seconds
from afterwrite.rentals import items
from afterwrite.rentals.statuses import tenants as tenant_rules
from afterwrite_cli import project
from tests.behaviour.landlord import paid, run_job, said, status_of, today, unseen, write
from tests.behaviour.writes import TENANTS, let, statuses
from tests.world import faults
from tests.world.ops import Operator
from tests.world.world import World

LET, VACANT = ("Active", "NotAvailable"), ("NotActive", "Available")
YEAR = {"expiresOn": "2028-01-04"}
HUGE = "9" * 30 + "m"
READERS = ("UpdatePropertyStatus", "UpdateTenantStatus")


def due():
    return {"status": "Active", "notifyOn": epoch_seconds(today())}


@pytest.mark.parametrize("event", ["sample", {"on": "2098-01-01"}])
def test_a_run_for_a_future_date_changes_nothing(event):
    sample = json.loads((project.ROOT / "events/SendPaymentReminder.json").read_text())
    with World(GraceDays="31", AllowFutureRuns="false") as world:
        let(**due())
        world.settle()
        before = [world.items(table) for table in world.deployment.tables]
        reply, _ = world.invoke("SendPaymentReminder", sample if event == "sample" else event)
        world.settle()
        assert (reply["dryRun"], reply["statusChanges"]) == (True, 1)
        assert [world.items(table) for table in world.deployment.tables] == before


def test_a_run_for_a_past_date_runs_as_today(world):
    let(**due())
    reply, _ = world.invoke("SendPaymentReminder", {"on": "2020-01-01"})
    assert (reply["on"], reply["reminders"]) == (str(today()), 1)


def test_a_date_that_overflows_is_named_and_stops_nothing_else(world):
    with unseen(world):
        let(status="Active", notifyOn=HUGE)
        let("bo", **due())
        let("cy")
        TENANTS.put(paid(1, "cy", expiresOn=HUGE))
    assert ["Bo" in words for words in run_job(world)] == [True]
    assert [each.kind for each in Operator(world).failures()] == ["bad data"]
    assert [each["tenantId"] for each in status_of(world).fields["deferredTexts"]] == ["cy"]
    write(world, paid(1200, **YEAR), paid(1200, "cy", number=2, **YEAR))
    assert statuses() == statuses("cy") == LET


def test_a_bug_that_one_tenant_meets_stops_neither_the_job_nor_verify(world, monkeypatch):
    for name in ("ada", "bo", "cy"):
        let(name, **due())
    world.settle()
    real = tenant_rules.standings_of
    monkeypatch.setattr(
        tenant_rules, "standings_of", lambda t, *rest: t.oops if t.id == "bo" else real(t, *rest)
    )
    assert len(run_job(world)) == 2
    assert [each.kind for each in Operator(world).failures()] == ["bug"]
    (drift,) = {(its.keys["PK"], its.repairable) for its in Operator(world).verify(repair=True)}
    assert drift == ("tenant#id=bo", False)


def test_repair_names_a_tenant_too_large_to_change_and_mends_the_rest(world):
    tenant = items.new_tenant("ada", "Ada", None) | {"notes": ""}
    used = sum(len(name) + len(value) for name, value in tenant.items())
    with unseen(world):
        let("bo")
        TENANTS.put(tenant | {"notes": "x" * (MAX_ITEM_BYTES - 5 - used)})
        TENANTS.put_many([paid(1200, **YEAR), paid(1200, "bo", **YEAR)])
    left = [each for each in Operator(world).verify(repair=True) if not each.repairable]
    assert [(each.keys, "size" in each.problem) for each in left] == [(key_in(tenant), True)]
    assert statuses("bo") == LET


def test_a_tenant_too_large_to_change_does_not_cost_their_flatmate_a_receipt(world):
    tenant = items.new_tenant("ada", "Ada", None) | {"notes": ""}
    used = sum(len(name) + len(value) for name, value in tenant.items())
    let("bo")
    write(world, tenant | {"notes": "x" * (MAX_ITEM_BYTES - 5 - used)})
    write(world, paid(1200, propertyId="bo", **YEAR), paid(1200, "bo", **YEAR))
    assert (statuses("bo"), ["Bo" in words for words in said(world)]) == (LET, [True])
    assert {each.keys["PK"] for each in Operator(world).failures()} == {tenant["PK"]}


@pytest.mark.parametrize("lost_in_an_edit", [False, True])
def test_a_tenant_or_property_that_the_job_cannot_see_is_named(world, lost_in_an_edit):
    whole = items.new_tenant("ada", "Ada", None), items.new_property("ada")
    write(world, *(whole if lost_in_an_edit else ()))
    write(world, *({n: v for n, v in item.items() if "GSI" not in n} for item in whole))
    assert status_of(world).fields["unindexed"] == [{"propertyId": "ada"}, {"tenantId": "ada"}]
    assert "GSI2PK" in status_of(world).needs_attention[0]
    assert ["never sees" in each.problem for each in Operator(world).verify()] == [True, True]
    write(world, *whole)
    assert status_of(world).needs_attention == []


@pytest.mark.parametrize("typed", [{}, {"Type": "payment"}, {"Type": " PAYMENT"}])
def test_a_payment_takes_effect_however_its_type_is_written(world, typed):
    let()
    write(world, {name: value for name, value in paid(1, **YEAR).items() if name != "Type"} | typed)
    assert (statuses(), len(said(world)), Operator(world).verify()) == (LET, 1, [])


def test_a_payment_whose_type_is_something_else_is_named(world):
    let()
    write(world, paid(1, Type="Paymnet", **YEAR))
    assert ["'Paymnet'" in each.reason for each in Operator(world).failures()] == [True, True]


def test_verify_names_such_a_payment_though_no_record_brought_it(world):
    let()
    with unseen(world):
        TENANTS.put(paid(1, Type="RentPayment", **YEAR))
    (drift,) = Operator(world).verify(repair=True)
    assert ("'RentPayment'" in drift.problem, drift.repairable) == (True, False)


def test_a_payment_that_the_app_retypes_is_taken_away_and_is_no_drift(world):
    let()
    write(world, paid(1, **YEAR))
    write(world, paid(1, Type="Voided", **YEAR))
    assert (statuses()[:2], Operator(world).verify()) == (("NotActive", "Available"), [])


@pytest.mark.parametrize("function", READERS)
@pytest.mark.parametrize(("number", "image"), [(-2, "NewImage"), (-1, "OldImage")])
def test_a_record_without_its_image_is_set_aside_with_the_cause(world, function, number, image):
    with unseen(world):
        TENANTS.put(paid(1, **YEAR))
        TENANTS.delete(key_in(paid(1)))
    record = world.records[TENANTS.name][number]
    del record["dynamodb"][image]
    world.invoke(function, {"Records": [record]})
    assert ["NEW_AND_OLD_IMAGES" in each.reason for each in Operator(world).failures()] == [True]


def test_no_transaction_can_meet_a_write_of_the_apps(world):
    tables = set()

    def noting(call, answer):
        if call.operation == "TransactWriteItems":
            actions = (its for each in call.request["TransactItems"] for its in each.values())
            tables.update(action["TableName"] for action in actions)
        return answer(call)

    world.intercept = noting
    let()
    write(world, paid(1, **YEAR))
    run_job(world)
    assert statuses() == LET
    assert tables == {world.environment["LEDGER_TABLE"]}


def send_the_first_text(world):
    """Which also makes the item that paces the senders."""
    let("first")
    write(world, paid(1, "first", **YEAR))


def cost_of(world, work):
    used = world.meter()
    work()
    world.settle()
    return dict(used)


def test_a_payment_costs_the_same_after_10_payments_and_after_300(world):
    costs = []
    send_the_first_text(world)
    for name, count in (("ada", 10), ("eva", 300)):
        let(name)
        world.settle()
        TENANTS.put_many(paid(1, name, number=n, imported=True, **YEAR) for n in range(count))
        world.settle()
        renewal = paid(1, name, number="new", expiresOn="2029-01-04")
        costs.append(cost_of(world, lambda: TENANTS.put(renewal)))  # noqa: B023
    assert abs(costs[0]["items read"] - costs[1]["items read"]) <= 6
    assert max(cost["requests"] for cost in costs) <= 14, costs


def test_a_first_payment_and_a_reminder_keep_to_their_requests(world):
    let("new")
    send_the_first_text(world)
    for number in range(100):
        let(f"t{number}")
        TENANTS.put(paid(1, f"t{number}", paidOn="2026-12-11", expiresOn="2027-01-11", imported=1))
    world.settle()
    first = cost_of(world, lambda: TENANTS.put(paid(1, "new", **YEAR)))
    run = cost_of(world, world.fire_schedule)
    assert len(said(world)) == 102
    assert first["requests"] <= 16 and run["requests"] / 100 <= 8.6, (first, run)


@pytest.mark.slow
def test_with_every_call_taking_a_second_a_full_batch_and_a_run_finish(world):
    names = [f"t{number}" for number in range(60)]
    with unseen(world):  # so that each is read in full, which is the most work
        for name in names:
            let(name, smsOptOut=True)
    world.slow(1.0)
    TENANTS.put_many(paid(1, name, paidOn="2026-12-11", expiresOn="2027-01-11") for name in names)
    world.settle()
    run_job(world)
    assert {statuses(name) for name in names} == {LET}
    assert (len(world.items("SmsTable")) >= 120, Operator(world).failures()) == (True, [])


@pytest.mark.parametrize("then", [lambda call, answer: answer(call), faults.death_after])
def test_a_writer_who_is_overtaken_by_a_refund_leaves_no_home_taken(world, then):
    def after_a_while(call, answer):
        time.sleep(5)
        return then(call, answer)

    let()
    world.settle()
    late = world.fail(
        "BatchExecuteStatement", after_a_while, on="TenantsTable", function=READERS[0]
    )
    TENANTS.put(paid(1, **YEAR))
    world.run_for(2)
    TENANTS.delete(key_in(paid(1)))
    world.invoke(READERS[0], {"Records": world.records[TENANTS.name][-1:]})
    world.settle()
    assert (late.struck, statuses()) == (1, VACANT)
