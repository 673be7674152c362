"""A batch that AWS does only in part is finished, and a listing is read to its last page."""

import pytest
from boto3.dynamodb.conditions import Key

from afterwrite.core import events, set_aside, statements
from afterwrite.core.items import Model
from afterwrite.core.queue import Queue
from afterwrite.core.table import Table
from afterwrite.core.versions import Row, keep_latest
from afterwrite_prove.names import queue_url
from tests.behaviour.rentals_app import App
from tests.world import faults
from tests.world.tasks import Task
from tests.world.world import World

TABLE = Table("LedgerTable")
ITEMS = [{"PK": "a", "SK": str(number)} for number in range(3)]
ALL_BUT_THE_FIRST = faults.partly(lambda count: [number > 0 for number in range(count)])


@pytest.fixture
def world():
    with World(EventBusName="default") as world:
        yield world


def run(world, work, operation, fault):
    """Return the result of `work`, whose first call of that operation meets the fault."""
    outcomes, left = [], [fault]

    def intercept(call, answer):
        return left.pop()(call, answer) if left and call.operation == operation else answer(call)

    world.intercept = intercept
    world.tasks.append(Task(work, lambda *outcome: outcomes.extend(outcome)))
    while not outcomes:
        world.step()
    assert (left, outcomes[1]) == ([], None)
    return outcomes[0]


def test_unprocessed_writes_are_sent_again(world):
    run(world, lambda: TABLE.put_many(ITEMS), "BatchWriteItem", ALL_BUT_THE_FIRST)
    assert world.items(TABLE.name) == ITEMS


def test_unprocessed_keys_are_read_again(world):
    TABLE.put_many(ITEMS)
    assert len(run(world, lambda: TABLE.get_many(ITEMS), "BatchGetItem", ALL_BUT_THE_FIRST)) == 3


def test_throttled_statements_are_sent_again(world):
    inserts = [statements.insert(TABLE, item) for item in ITEMS]
    run(world, lambda: statements.execute(inserts), "BatchExecuteStatement", ALL_BUT_THE_FIRST)
    assert world.items(TABLE.name) == ITEMS


def test_failed_messages_are_sent_again(world):
    queue = Queue(queue_url(world.deployment.name("SmsDeadLetters")))
    run(world, lambda: queue.send([Model()] * 3), "SendMessageBatch", ALL_BUT_THE_FIRST)
    assert len(world.sent("SmsDeadLetters")) == 3


def test_failed_events_are_published_again(world):
    three = [events.BusEvent("Happened", str(number), {}) for number in range(3)]
    run(world, lambda: events.publish(three), "PutEvents", ALL_BUT_THE_FIRST)
    assert len(world.services.events) == 3


@pytest.mark.parametrize("function", ["UpdateTenantStatus", "SendSms"])
def test_lambda_is_told_to_repeat_what_a_fault_left_undone_in(world, function):
    app = App(world)
    app.add()
    spell = world.fail(None, faults.past_retries(faults.unavailable), function=function)
    app.pay(1, "2027-02-04")
    assert (spell.struck, len(app.texts())) == (1, 1)


def test_a_query_is_read_past_a_short_page(world):
    TABLE.put_many(ITEMS)
    found = run(world, lambda: list(TABLE.items(Key("PK").eq("a"))), "Query", faults.short_page)
    assert found == ITEMS


def test_stored_failures_are_listed_past_the_first_page(world):
    world.services.bucket.update({f"aws/lambda/f/{number}": b"{}" for number in range(1001)})
    assert len(list(set_aside.stored_keys(world.environment["FAILURE_BUCKET"]))) == 1001


def test_a_version_does_not_replace_a_later_one_that_lands_after_its_read(world):
    key = ITEMS[0]
    TABLE.put(key | {"version": 1})

    def overtaken(call, answer):
        world.put(TABLE.name, key | {"version": 3})
        return answer(call)

    row = Row(key, {}, 2, likely_new=False)
    run(world, lambda: keep_latest(TABLE, [row]), "BatchExecuteStatement", overtaken)
    assert TABLE.get(key)["version"] == 3
