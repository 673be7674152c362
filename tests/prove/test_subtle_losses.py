"""Losses that need no failed call: a stale read, little time, disorder and a shared key."""

import pytest

from tests.prove.projects import (
    COPY,
    A,
    B,
    attribute,
    code,
    each_record,
    function,
    project,
    prove,
    puts,
    queue_mapping,
    resource,
)

pytestmark = pytest.mark.usefixtures("folder")

READS = {
    "item": 'dynamodb.Table("Orders").get_item(Key={"id": "a"}, %s).get("Item")',
    "scan": 'dynamodb.Table("Orders").scan(%s)["Items"]',
    "batch": 'dynamodb.batch_get_item(RequestItems={"Orders": dict(Keys=[{"id": "a"}], %s)})'
    '["Responses"].get("Orders")',
    "statement": "results.meta.client.execute_statement"
    '(Statement="SELECT * FROM Orders", %s)["Items"]',
}
LAST_WINS = 'results.put_item(Item=json.loads(record["body"]))'
READ_THEN_WRITE = """
    sent = json.loads(record["body"])
    item = results.get_item(Key={"id": "all"}, ConsistentRead=True).get("Item", {"id": "all"})
    results.put_item(Item=item | {sent["id"]: sent["amount"]})
"""


def cures(report):
    return " ".join(each["cure"] for each in report["findings"])


def on_a_queue(body, messages, *, fifo=False, seeded=2, **settings):
    queue = {"FifoQueue": True, "ContentBasedDeduplication": True} if fifo else {}
    project(
        each_record(body),
        Incoming=resource("SQS::Queue", **queue),
        Reads=queue_mapping("React", attribute("Incoming.Arn")),
        React=function(**settings),
    )
    line = {"queue": "Incoming"} | ({"group": "one"} if fifo else {})
    return prove(writes=[line | {"send": each} for each in messages], seeded=seeded)


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_read_can_lack_the_write_that_the_record_tells_of(read):
    body = f'dynamodb = boto3.resource("dynamodb")\nif {read}:\n    {COPY}'
    project(each_record(body % ""))
    report = prove()
    assert (report.names, "ConsistentRead=True" in cures(report)) == (["lost:Results"], True)
    project(each_record(body % "ConsistentRead=True"))
    assert prove()["exit"] == 0


def test_returning_when_time_is_short_loses_the_rest_of_the_batch():
    body = f"if context.get_remaining_time_in_millis() < 500:\n    %s\n{COPY}"
    project(each_record(body % "return"))
    report = prove(writes=puts(A, B))
    assert (report.names, "time runs short" in cures(report)) == (["lost:Results"], True)
    project(each_record(body % "raise TimeoutError"))
    assert prove(writes=puts(A, B))["exit"] == 0


def test_messages_race_unless_the_function_runs_one_at_a_time():
    assert "Do not read and then write" in cures(on_a_queue(READ_THEN_WRITE, [A, B]))
    assert on_a_queue(READ_THEN_WRITE, [A, B], ReservedConcurrentExecutions=1)["exit"] == 0


def test_only_a_fifo_queue_keeps_order():
    edits = [A, A | {"amount": 5}]
    report = on_a_queue(LAST_WINS, edits, ReservedConcurrentExecutions=1)
    assert (report.names, "any order" in cures(report)) == (["different:Results.amount"], True)
    assert on_a_queue(LAST_WINS, edits, seeded=30).names == ["different:Results.amount"]
    assert on_a_queue(LAST_WINS, edits, fifo=True)["exit"] == 0


@pytest.mark.parametrize(
    ("key", "is_lost"),
    [("int(time.time())", True), ("time.time()", False), ('records[0]["eventID"]', False)],
)
def test_batches_that_are_filed_by_the_second_replace_each_other(key, is_lost):
    ids = 'json.dumps([image(record, "NewImage")["id"] for record in records])'
    project(f'boto3.client("s3").put_object(Bucket="Failures", Key=str({key}), Body={ids})')
    report = prove(writes=puts(A, B), seeded=5)
    assert ("lost:Failures" in report.names, "same key" in cures(report)) == (is_lost, is_lost)


def test_one_setting_of_a_bare_handlers_mapping_hides_no_other_assumption():
    code(each_record(COPY))
    bare = ["--handler", "code/app.handler", "--table", "Orders=id", "--table", "Results=id"]
    said = prove(*bare, "--mapping", "BatchSize=5").said
    assert "retry without limit" in said and "heed batchItemFailures" in said
    told = ["--mapping", "FunctionResponseTypes=[]", "--mapping", "MaximumRetryAttempts=-1"]
    assert prove(*bare, *told).said == ""
