"""What every stream function promises, shown on the rentals ones."""

import json
from itertools import count

import pytest

from afterwrite.core.items import key_in
from tests.behaviour.writes import TENANTS, let, payment, statuses, texts
from tests.world import faults
from tests.world.ops import Operator
from tests.world.tasks import current_task

FUNCTION = "UpdateTenantStatus"


def pay_for(names):
    for name in names:
        let(name)
        TENANTS.put(payment(name))


def records_of(world, kind="Payment"):
    return [r for r in world.streams[FUNCTION].history if kind in json.dumps(r["dynamodb"])]


def test_a_bad_record_is_stored_whole_and_blocks_nothing(world):
    pay_for(["a"])
    let("b")
    TENANTS.put({name: value for name, value in payment("b").items() if name != "propertyId"})
    pay_for(["c"])
    world.settle()
    assert [statuses(name)[0] for name in "abc"] == ["Active", "NotActive", "Active"]
    (failure,) = [each for each in Operator(world).failures() if each.function == FUNCTION]
    assert failure.reason == "propertyId is missing"
    assert failure.event == {"Records": [records_of(world)[1]]}


def test_a_bad_record_is_retried_if_it_cannot_be_stored(world):
    TENANTS.put(payment(amount="?"))
    world.intercept = lambda c, answer: faults.denied(c, answer) if c.service == "s3" else answer(c)
    response, _ = world.invoke(FUNCTION, {"Records": records_of(world)})
    assert len(response["batchItemFailures"]) == 1


def test_a_write_that_dynamodb_calls_invalid_is_blamed_on_its_own_record(world):
    def refuse_b(call, answer):
        if call.operation == "BatchExecuteStatement" and "profile#id=b" in json.dumps(call.request):
            return call.error(400, "ValidationException")
        return answer(call)

    world.intercept = refuse_b
    pay_for("abcd")
    world.settle()
    assert [statuses(name)[0] for name in "abcd"] == ["Active", "NotActive", "Active", "Active"]
    assert {each.keys["PK"] for each in Operator(world).failures()} == {"tenant#id=b"}


def test_it_stops_before_the_timeout_and_reports_what_is_left(world):
    pay_for([f"t{number}" for number in range(100)])
    records, world.streams = records_of(world), {}

    def slowly(call, answer):
        world.wait(0.2)
        return answer(call)

    world.intercept = slowly
    response, error = world.invoke(FUNCTION, {"Records": records})
    assert error is None
    (left,) = response["batchItemFailures"]
    done = [record["dynamodb"]["SequenceNumber"] for record in records].index(
        left["itemIdentifier"]
    )
    assert done > 0
    assert all(statuses(f"t{number}")[0] == "Active" for number in range(done))


def test_a_batch_that_failed_for_a_day_is_redriven_later_without_undoing_a_refund(world):
    def outage(call, answer):
        is_down = current_task().function == FUNCTION and call.service == "dynamodb"
        return faults.denied(call, answer) if is_down else answer(call)

    world.intercept = outage
    pay_for(["kept", "refunded"])
    world.settle(patience=0)
    world.wait(23 * 3600)
    world.settle()
    operator = Operator(world)
    assert "AccessDenied" in operator.failures()[0].reason
    assert operator.redrive()
    world.intercept = None
    TENANTS.delete(key_in(payment("refunded")))
    world.settle()
    world.wait(5 * 86400)
    assert operator.redrive() == operator.failures() == []
    world.settle()
    assert (statuses("kept")[0], statuses("refunded")[0]) == ("Active", "NotActive")
    assert [(text.tenant_id, text.status) for text in texts()] == [("kept", "sent")]


def test_a_replaced_stream_with_lower_sequence_numbers_still_moves_forward(world):
    pay_for(["ada"])
    world.settle()
    world.wait(60)
    world.services.tables.sequence = 0
    TENANTS.delete(key_in(payment()))
    world.settle()
    assert statuses() == ("NotActive", "Available")


def test_a_payment_never_creates_its_tenant_or_property(world):
    TENANTS.put(payment())
    world.settle()
    assert [item["Type"] for item in world.items(TENANTS.name)] == ["Payment"]
    let()
    world.settle()
    assert (statuses(), len(world.services.texts)) == (("Active", "NotAvailable"), 1)


@pytest.mark.parametrize("function", ["SendSms", "ContinueFanOut"])
def test_a_queue_message_that_makes_no_sense_is_set_aside(world, function):
    response, _ = world.invoke(function, {"Records": [{"messageId": "m", "body": "Hello"}]})
    assert response == {"batchItemFailures": []}
    assert [each.function for each in Operator(world).failures()] == [function]


@pytest.mark.parametrize("began_after", range(70, 96, 5))
def test_calls_that_time_out_near_the_deadline_are_reported(world, began_after):
    pay_for(["ada"])
    records, world.streams = records_of(world), {}
    world.fail(None, faults.slow(began_after))
    calls = count()
    world.intercept = lambda call, answer: (
        faults.timeout_before(call, answer) if next(calls) else answer(call)
    )
    response, error = world.invoke(FUNCTION, {"Records": records})
    assert (error, len(response["batchItemFailures"])) == (None, 1)


def test_a_wholly_throttled_batch_call_is_tried_again_in_the_same_invocation(world):
    pay_for(["ada"])
    records, world.streams = records_of(world), {}
    throttling = world.fail("BatchExecuteStatement", faults.throttled, times=7)
    response, _ = world.invoke(FUNCTION, {"Records": records})
    assert (throttling.struck, response) == (7, {"batchItemFailures": []})


def test_a_new_mapping_on_a_day_old_stream_files_no_failure(world):
    pay_for(["ada"])
    world.wait(23.9 * 3600)
    world.settle()
    assert statuses() == ("Active", "NotAvailable")
    assert Operator(world).failures() == []
