"""Redrive, against the real handlers."""

import json
import time
from unittest.mock import patch

import pytest

from afterwrite.core import set_aside
from afterwrite.core.batch import Batch
from afterwrite.core.items import key_in
from afterwrite_cli.ops import failures
from tests.behaviour.writes import CHATS, TENANTS, group, inbox, let, message, payment, statuses
from tests.world.ops import Operator

LET, FREE = ("Active", "NotAvailable"), ("NotActive", "Available")
RENTALS = ("UpdatePropertyStatus", "UpdateTenantStatus")


def unread(world, functions, write):
    """Make writes whose records never reach these functions, and give the records."""
    world.settle()
    before = {table: len(records) for table, records in world.records.items()}
    with patch.dict(world.streams):
        for function in functions:
            del world.streams[function]
        write()
    return [r for table, records in world.records.items() for r in records[before.get(table, 0) :]]


def abandon(world, functions, write):
    records = unread(world, functions, write)
    for function in functions:
        arn = f"arn:aws:lambda:us-east-1:0:function:{Operator(world).functions[function]}"
        report = {
            "requestContext": {"functionArn": arn, "condition": "RecordAgeExceeded"},
            "payload": json.dumps({"Records": records}),
        }
        set_aside.store(set_aside.failure_bucket(), f"aws/lambda/{function}", report)


def shown(user):
    return [copy["text"] for copy in inbox(user).messages("c", 1000).items]


def test_a_record_that_met_a_bug_stays_until_it_has_run(world):
    let("a"), let("b")
    TENANTS.put(payment("a"))
    world.settle()
    operator = Operator(world)
    with patch.object(Batch, "_apply", side_effect=AttributeError):
        TENANTS.put(payment("a", propertyId="b"))
        TENANTS.put(payment("a", propertyId="b", amount=1300))
        world.settle()
        before = {failure.id: failure.kind for failure in operator.failures()}
        assert list(before.values()) == ["bug"] * 4
        assert len(operator.redrive()) == 4
        assert {failure.id: failure.kind for failure in operator.failures()} == before
    assert operator.redrive() == operator.failures() == []
    assert (statuses("a")[1], statuses("b")[1]) == ("Available", "NotAvailable")


def test_bad_data_goes_only_once_a_later_write_has_replaced_it(world):
    let()
    operator = Operator(world)
    for unreadable in ("soon", "later"):
        TENANTS.put(payment(expiresOn=unreadable))
        world.settle()
    operator.redrive()
    left = operator.failures()
    assert [(each.kind, "later" in each.reason) for each in left] == [("bad data", True)] * 2
    TENANTS.put(payment())
    world.settle()
    assert operator.redrive() == operator.failures() == []
    assert statuses() == LET


@pytest.mark.parametrize("steps", ["repair redrive", "redrive repair", "redrive"])
@pytest.mark.parametrize("lost", ["edit", "deletion"])
def test_an_abandoned_message_never_comes_back_as_it_was(world, steps, lost):
    group("c", ["u0", "u1"])
    abandon(world, ["FanOutMessage"], lambda: CHATS.put(message("c", 1)))
    world.wait(60)
    key = {name: message("c", 1)[name] for name in ("PartitionKey", "SortKey")}
    write = {"edit": lambda: CHATS.put(message("c", 1, text="edited words"))}
    unread(world, ["FanOutMessage"], write.get(lost, lambda: CHATS.delete(key)))
    world.wait(2 * 86400)
    operator = Operator(world)
    for step in steps.split():
        operator.verify(repair=True) if step == "repair" else operator.redrive()
        world.settle()
    assert shown("u1") == ["edited words"] * (lost == "edit")
    assert operator.failures() == operator.verify() == []


@pytest.mark.parametrize("sort_key", ["config", "member_u1"])
def test_a_redrive_does_not_date_a_removal_back_to_the_failed_insert(world, sort_key):
    def open_and_write():
        group("c", ["u0", "u1"])
        world.wait(5)
        CHATS.put(message("c", 1, SortKey=f"message_{int(time.time())}m"))

    abandon(world, ["FanOutMessage"], open_and_write)
    world.wait(1200)
    key = {"PartitionKey": "c", "SortKey": sort_key}
    CHATS.delete(key)
    world.run_for(5)
    assert Operator(world).redrive() == []
    world.run_for(5)
    if sort_key == "config":
        CHATS.put(key)
    world.settle()
    assert shown("u1") == ["private words 1"]


def test_an_abandoned_payment_whose_refund_was_lost_takes_nothing_and_texts_nobody(world):
    let()
    abandon(world, RENTALS, lambda: TENANTS.put(payment()))
    unread(world, RENTALS, lambda: TENANTS.delete(key_in(payment())))
    operator = Operator(world)
    operator.verify(repair=True)
    assert operator.redrive() == []
    world.settle()
    assert (statuses(), list(world.services.texts)) == (FREE, [])


def test_a_batch_that_is_too_slow_for_one_invocation_is_redriven_in_several(world):
    chats = [f"c{number}" for number in range(30)]
    for chat in chats:
        group(chat, ["u0", "u1"])
    abandon(world, ["FanOutMessage"], lambda: CHATS.put_many(message(c, 1) for c in chats))
    world.slow(2.0)
    assert Operator(world).redrive() == []
    world.settle()
    assert len(inbox("u1").threads(100).items) == len(chats)


def test_status_counts_a_bad_payment_once_although_two_functions_stored_it(world):
    let()
    TENANTS.put(payment(amount="?"))
    world.settle()
    operator = Operator(world)
    assert failures.count(operator) - failures.count_repeats(operator) == 1
    assert len(operator.failures()) == 2
