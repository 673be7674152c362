"""The `deploy` fixture and its World, on a project that is not ours."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pytest
from botocore.exceptions import ClientError

from afterwrite_prove import faults
from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import NotModelled
from afterwrite_prove.names import queue_url
from afterwrite_prove.process.tasks import Task
from afterwrite_prove.proof.prove import Proof
from afterwrite_prove.proof.writes import Write
from afterwrite_prove.pytest_plugin import deploy  # noqa: F401 (also without installing)

TEMPLATE = Path(__file__).parent / "pipeline/template.yaml"


@pytest.fixture
def world(deploy):  # noqa: F811
    return deploy(TEMPLATE)


def sign_up(world, *names):
    for name in names:
        world.put("Signups", {"id": name})


def seen(world):
    return sorted(item["id"] for item in world.items("Seen"))


def test_a_write_goes_through_stream_topic_queue_and_schedule(world):
    sign_up(world, "a", "b")
    world.delete("Signups", {"id": "a"})
    world.settle()
    world.fire_schedule()
    world.settle()
    assert world.sent("Welcomes") == world.sent("Jobs") == ['{"id": "a"}', '{"id": "b"}']
    assert world.get("Seen", {"id": "a"}) == {"id": "a", "by": b"second"}
    assert world.objects("Reports") == {"2027-01-04": b"a,b"}


def test_that_project_is_proved_from_end_to_end():
    writes = {1: Write("Signups", "put", {"id": "a"})}
    report = Proof(Deployment(TEMPLATE), writes).run(0)
    assert [(each.name, each.function) for each in report.findings] == [
        ("doubled:Welcomes", "First"),
        ("lost:Reports", "Nightly"),  # in an outage, as it has no destination
    ]
    assert report.notes[0] == "These writes never set going: Site."


def test_each_function_has_its_own_variables_and_modules(world):
    world.invoke("First", {})
    first, second = world.invoke("First", {})[0], world.invoke("Second", {})[0]
    shared = {"GREETING": "hello", "AUDIT": None}
    assert first == shared | {"REGION": "south", "SEEN": None, "invocations": 2}
    assert second == shared | {"REGION": None, "SEEN": "Seen", "invocations": 1}
    assert not {"app", "common"} & sys.modules.keys()


def test_a_function_that_died_starts_cold(world):
    world.invoke("First", {})
    world.fail("Publish", faults.death_before)
    sign_up(world, "a")
    world.settle()
    assert world.invoke("First", {})[0]["invocations"] == 2  # the retry, and this


def test_parameters_choose_resources(deploy):  # noqa: F811
    assert "Audit" not in deploy(TEMPLATE).deployment.tables
    variables = deploy(TEMPLATE, {"Stage": "live"}).invoke("First", {})[0]
    assert (variables["AUDIT"], variables["GREETING"]) == ("Audit", "good day")


def test_the_process_is_left_as_it_was():
    from afterwrite_prove.world import World

    before = dict(os.environ), list(sys.path), Path.cwd(), time.sleep, threading.Lock
    with World(Deployment(TEMPLATE)) as world:
        sign_up(world, "a")
        world.slow(5)
        world.run_for(7)
        assert any(world.tasks)
    assert not any(world.tasks)
    assert (dict(os.environ), sys.path, Path.cwd(), time.sleep, threading.Lock) == before


def test_a_function_in_another_language_is_refused_when_it_is_needed(world):
    with pytest.raises(NotModelled, match="Site runs on nodejs"):
        world.invoke("Site", {})


def test_slow_calls_show_the_queues_maximum_concurrency(world):
    for name in "abcdef":
        world.services.queues["Jobs"].send(f'{{"id": "{name}"}}')
    world.slow(4)
    started = time.time()
    world.settle()
    assert (len(seen(world)), round(time.time() - started)) == (6, 12)


@pytest.mark.parametrize("service", ["sns", "sqs", "lambda"])
def test_nothing_passes_an_outage_until_it_ends(world, service):
    world.outage(service, hours=0.1)
    sign_up(world, "a")
    world.run_for(350)
    assert seen(world) == []
    world.settle()
    assert seen(world) == ["a"]


def test_a_message_that_is_throttled_too_long_is_a_dead_letter(world):
    spell = world.throttle("Seen", seconds=600)
    sign_up(world, "a")
    world.settle()
    assert spell.struck >= 3
    assert [m.body for m in world.services.queues["DeadLetters"].messages] == ['{"id": "a"}']


@pytest.mark.parametrize(
    "mistake",
    [
        lambda world: world.fail("put_item", faults.throttled),
        lambda world: world.throttle("Sean", seconds=1),
        lambda world: world.fail("PutItem", faults.throttled, function="Third"),
        lambda world: world.put("Signup", {"id": "a"}),
        lambda world: world.get("Signups", {"Id": "a"}),
        lambda world: world.meter("Third"),
        lambda world: world.fire_schedule("Third"),
        lambda world: world.sent("Job"),
        lambda world: world.objects("Report"),
    ],
)
def test_a_name_that_matches_nothing_is_refused(world, mistake):
    with pytest.raises(ValueError, match=r"There are|Spell it|needs id"):
        mistake(world)


def test_a_message_waits_out_its_delay_and_expires_after_its_retention(world):
    sqs = boto3.client("sqs")
    sqs.send_message(QueueUrl=queue_url("Jobs"), MessageBody='{"id": "a"}', DelaySeconds=60)
    world.run_for(59)
    assert seen(world) == []
    world.run_for(2)
    sqs.send_message(QueueUrl=queue_url("Jobs"), MessageBody='{"id": "b"}')
    world.wait(3601)
    world.settle()
    assert seen(world) == ["a"]
    with pytest.raises(ClientError, match="DelaySeconds"):
        sqs.send_message(QueueUrl=queue_url("Jobs"), MessageBody="x", DelaySeconds=901)


def test_a_fifo_queue_drops_repeats_for_five_minutes_and_keeps_a_groups_order(world):
    sqs, queue = boto3.client("sqs"), {"QueueUrl": queue_url("Ordered")}
    for body, pause in [("a", 299), ("a", 2), ("b", 0), ("a", 0)]:
        sqs.send_message(**queue, MessageBody=body, MessageGroupId="one")
        world.wait(pause)
    assert world.sent("Ordered") == ["a", "b", "a"]
    assert sqs.receive_message(**queue)["Messages"][0]["Body"] == "a"
    assert "Messages" not in sqs.receive_message(**queue)


def test_a_record_has_its_streams_view_and_a_ttl_delete_its_identity(world):
    world.put("Signups", {"id": "a", "until": time.time() + 5})
    world.wait(6)
    world.expire_items()
    put, expired = world.records["test-signups"]
    assert ("NewImage" in put["dynamodb"], "OldImage" in expired["dynamodb"]) == (True, False)
    assert expired["userIdentity"]["principalId"] == "dynamodb.amazonaws.com"


def test_a_pools_calls_are_in_flight_side_by_side(world):
    client, ends = boto3.client("dynamodb"), []

    def work():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: client.scan(TableName="Seen"), range(8)))

    world.intercept, started = faults.slow(1), time.time()
    world.tasks.append(Task(work, lambda _, error: ends.append((error, time.time() - started))))
    world.settle()
    assert ends == [(None, pytest.approx(2, abs=0.1))]


def test_units_are_counted_as_dynamodb_bills_them(world):
    table = boto3.resource("dynamodb").Table("Seen")
    used = world.meter(everyone=True)
    for name in "abc":
        table.put_item(Item={"id": name, "text": "x" * 3000})  # 3 units each
    table.get_item(Key={"id": "a"}, ConsistentRead=True)  # 1
    table.get_item(Key={"id": "absent"})  # 0.5
    table.scan(FilterExpression="attribute_exists(absent)", ConsistentRead=True)  # 9 KB: 3
    assert used == {"requests": 6, "write units": 9, "read units": 4.5, "items read": 4}


def test_the_manuals_example_passes_for_the_right_counter_only(deploy):  # noqa: F811
    manual = (Path(__file__).parents[2] / "docs/prove.md").read_text()
    example = {}
    exec(manual.split("```python")[1].split("```")[0], example)
    template = Path(__file__).parent / "handlers/template.yaml"
    test = example["test_an_order_counts_once"]
    test(lambda parameters: deploy(template, parameters))
    with pytest.raises(AssertionError):
        test(lambda parameters: deploy(template, parameters | {"Handler": "counter.wrong"}))


def test_a_reply_has_its_times_as_botocore_parses_them(world):
    table = boto3.client("dynamodb").describe_table(TableName="Seen")["Table"]
    assert table["CreationDateTime"].timestamp() == int(time.time())


def test_a_failed_condition_gives_the_item_when_asked(world):
    world.put("Seen", {"id": "a", "n": 1, "raw": b"x"})
    client = boto3.client("dynamodb")
    stored = {"id": {"S": "a"}, "n": {"N": "1"}, "raw": {"B": b"x"}}
    add = {
        "TableName": "Seen",
        "Key": {"id": {"S": "a"}},
        "UpdateExpression": "ADD n :n",
        "ConditionExpression": "n > :n",
        "ExpressionAttributeValues": {":n": {"N": "1"}},
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }
    with pytest.raises(client.exceptions.ConditionalCheckFailedException) as alone:
        client.update_item(**add)
    with pytest.raises(client.exceptions.TransactionCanceledException) as together:
        client.transact_write_items(TransactItems=[{"Update": add}])
    statement = {
        "Statement": "UPDATE Seen SET n = 2 WHERE id = 'a' AND n = 0",
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }
    (reply,) = client.batch_execute_statement(Statements=[statement])["Responses"]
    assert alone.value.response["Item"] == stored
    assert together.value.response["CancellationReasons"][0]["Item"] == stored
    assert reply["Error"]["Item"] == stored


def test_the_segments_of_a_scan_share_out_the_items(world):
    for number in range(20):
        world.put("Seen", {"id": str(number)})
    pages = boto3.client("dynamodb").get_paginator("scan")
    segments = [
        list(pages.paginate(TableName="Seen", Segment=n, TotalSegments=3, Limit=2).search("Items"))
        for n in range(3)
    ]
    assert all(segments)
    assert sorted(int(item["id"]["S"]) for each in segments for item in each) == list(range(20))
