"""A pass can be trusted, a finding is real, and its cure makes it pass."""

import pytest

from afterwrite_prove.proof import workers
from afterwrite_prove.proof.run import Run
from tests.prove.projects import (
    COPY,
    COUNT,
    TO_A_BUCKET,
    A,
    B,
    attribute,
    code,
    each_record,
    function,
    mapping,
    project,
    prove,
    puts,
    queue_mapping,
    resource,
    rule,
    table,
)

pytestmark = pytest.mark.usefixtures("folder")

EDITED = puts(A, A | {"amount": 5})
DELETED = [*puts(A), {"table": "Orders", "delete": {"id": "a"}}]
SWALLOWED = "try:\n    {}\nexcept Exception:\n    pass"
NEWEST_ONLY = """
    version = record["dynamodb"]["SequenceNumber"].zfill(40)
    try:
        results.put_item(
            Item=(new or {"id": old["id"], "deleted": True}) | {"version": version},
            ConditionExpression="attribute_not_exists(version) OR version < :v",
            ExpressionAttributeValues={":v": version},
        )
    except results.meta.client.exceptions.ConditionalCheckFailedException:
        pass
"""
SEND = 'boto3.client("sqs").send_message(QueueUrl="Outgoing", MessageBody=json.dumps({}))'


@pytest.mark.parametrize("limit", [{"MaximumRetryAttempts": 3}, {"MaximumRecordAgeInSeconds": 600}])
def test_an_outage_that_outlasts_the_mappings_limit_loses_the_record(limit):
    project(each_record(COPY), Reads=mapping(**limit))
    (finding,) = prove()["findings"]
    assert (finding["name"], "down for 30 minutes" in finding["steps"][0]) == ("lost:React", True)
    assert "Take MaximumRetryAttempts and" in finding["cure"]


def test_both_cures_for_a_limit_pass():
    project(each_record(COPY))
    assert prove(writes=EDITED, seeded=10)["exit"] == 0
    kept = mapping(MaximumRetryAttempts=3, DestinationConfig=TO_A_BUCKET)
    project(each_record(NEWEST_ONLY), Reads=kept)
    assert prove(writes=EDITED)["exit"] == 0


def test_a_message_that_expires_in_an_outage_is_lost():
    short = resource("SQS::Queue", MessageRetentionPeriod=600)
    reads = queue_mapping("React", attribute("Outgoing.Arn"))
    project('results.put_item(Item={"id": "a"})', Outgoing=short, Reads=reads)
    (finding,) = prove(writes=[{"queue": "Outgoing", "send": "a"}])["findings"]
    assert (finding["name"], "RetentionPeriod" in finding["cure"]) == ("lost:React", True)


def test_a_record_that_is_dropped_with_no_fault_is_lost_and_hides_nothing():
    project(each_record(f'new["amount"]\n{COUNT}'), Reads=mapping(MaximumRetryAttempts=5))
    report = prove(writes=puts(A, {"id": "b"}))
    assert report.names == ["lost:React", "doubled:Results.n", "lost:React"]
    assert "No fault is needed" in report["findings"][0]["steps"][0]
    assert "without these writes: 2" in report.said


def test_an_old_record_comes_again_only_from_a_destination():
    project(each_record(COPY), Reads=mapping(DestinationConfig=TO_A_BUCKET))
    assert prove(writes=EDITED).names == ["different:Results.amount"]


@pytest.mark.parametrize("key", ['records[0]["eventID"]', "context.aws_request_id"])
def test_a_row_for_each_batch_is_no_loss_but_a_swallowed_error_is(key):
    row = f'results.put_item(Item={{"id": {key}, "size": len(records)}})'
    project(SWALLOWED.format(row))
    report = prove(writes=puts(A, B), seeded=10)
    lost = [each for each in report["findings"] if each["kind"] == "lost"]
    assert ["error was caught" in each["cure"] for each in lost] == [True]
    assert "Results gets one thing for each batch" in report.said


def test_a_row_for_each_batch_passes():
    project('results.put_item(Item={"id": records[0]["eventID"], "size": len(records)})')
    assert prove(writes=puts(A, B), seeded=10)["exit"] == 0


def test_two_mistakes_on_one_table_are_two_findings():
    project(each_record(SWALLOWED.format(COPY) + "\nreturn"))
    cures = [each["cure"][:20] for each in prove(writes=puts(A, B))["findings"]]
    assert cures == ["Handle every record ", "The error was caught"]


def test_two_counters_on_one_table_are_two_findings():
    project(each_record(f"{COUNT}\n{COUNT.replace('all', 'other')}"))
    assert len({each["line"] for each in prove()["findings"]}) == 2


def test_a_counter_that_a_replay_returns_to_an_earlier_value_is_doubled():
    project(
        each_record(COUNT.replace('":n": 1', '":n": 1 if new else -1')),
        Reads=mapping(DestinationConfig=TO_A_BUCKET),
    )
    findings = prove(writes=DELETED, seeded=10)["findings"]
    assert {(each["kind"], "one transaction" in each["cure"]) for each in findings} == {
        ("doubled", True)
    }


def test_a_counter_that_sums_up_its_batch_is_only_doubled():
    project(COUNT.replace('":n": 1', '":n": len(records)'))
    assert prove(writes=puts(A, B, A | {"amount": 9}), seeded=20).names == ["doubled:Results.n"]


def test_an_item_that_comes_back_is_different_and_a_tombstone_cures_it():
    reads = mapping(DestinationConfig=TO_A_BUCKET)
    project(each_record(f'{COPY} if new else results.delete_item(Key={{"id": "a"}})'), Reads=reads)
    (finding,) = prove(writes=DELETED)["findings"]
    assert (finding["kind"], "tombstone" in finding["cure"]) == ("different", True)
    project(each_record(NEWEST_ONLY), Reads=reads)
    assert prove(writes=DELETED)["exit"] == 0


def test_an_update_that_brings_back_a_deleted_post_is_cured_by_a_condition():
    like = """
        try:
            results.update_item(Key={"id": "post"}, UpdateExpression="SET liked = :yes",
                ExpressionAttributeValues={":yes": True}, %s)
        except results.meta.client.exceptions.ConditionalCheckFailedException:
            pass
    """
    post = {"id": "post"}
    writes = [{"table": "Results", "put": post}, *puts(A), {"table": "Results", "delete": post}]
    project(each_record(like % ""))
    (finding,) = prove(writes=writes)["findings"]
    assert (finding["kind"], "that the item exists" in finding["cure"]) == ("different", True)
    project(each_record(like % 'ConditionExpression="attribute_exists(id)"'))
    assert prove(writes=writes)["exit"] == 0


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ('{"id": record["eventID"], "at": time.time()}', []),
        ('{"id": str(uuid.uuid4())}', ["doubled:Outgoing"]),
        ('{"name": record["eventID"]}', ["doubled:Outgoing"]),
    ],
)
def test_a_repeat_is_allowed_only_with_a_stable_id(message, names):
    project(each_record(SEND.format(message)))
    assert prove("--repeats-ok", "outgoing=id", writes=puts(A, B), seeded=5).names == names


def test_allowed_repeats_hide_no_loss_of_a_message_with_the_same_id():
    project(each_record(SWALLOWED.format(SEND.format('{"id": "a", "n": int(new["amount"])}'))))
    assert prove("--repeats-ok", "Outgoing=id", writes=EDITED).names == ["lost:Outgoing"]


@pytest.mark.parametrize("saved", ["int(until)", "datetime.fromtimestamp(until).isoformat()"])
@pytest.mark.parametrize(("adds", "names"), [(True, ["doubled:Results.until"]), (False, [])])
def test_days_added_twice_to_the_present_time_are_found(saved, adds, names):
    project(
        f"""
        from datetime import datetime
        last = results.get_item(Key={{"id": "a"}}).get("Item", {{}}).get("until") if {adds} else 0
        last = datetime.fromisoformat(last).timestamp() if isinstance(last, str) else last
        until = max(time.time(), float(last or 0)) + 30 * 86400
        results.put_item(Item={{"id": "a", "until": {saved}}})
        """
    )
    assert prove(seeded=5).names == names


def test_a_loop_through_a_bus_is_one_that_nothing_would_stop():
    again = 'boto3.client("events").put_events(Entries=[{"Source": "s", "DetailType": "t", "Detail": "{}"}])'  # noqa: E501
    project(again, Rule=rule("React", EventPattern={"source": ["s"]}))
    (finding,) = prove()["findings"]
    assert (finding["kind"], "nothing would stop it" in finding["story"][-1]) == ("stalled", True)


def test_a_loop_through_a_queue_is_one_that_lambda_stops():
    project(SEND.format("1"), Again=queue_mapping("React", attribute("Outgoing.Arn")))
    assert "loop detection" in prove()["findings"][0]["story"][-1]


def test_what_is_not_judged_is_named():
    code("print(event)", "quiet/app.py")
    elsewhere = {"Fn::ImportValue": "TheirStream"}
    project(
        each_record(COPY),
        **{"Node": function(Runtime="nodejs22.x"), "ReadsToo": mapping("Node")},
        **{"Quiet": function("quiet"), "AndThis": mapping("Quiet")},
        **{
            "Off": function(),
            "NotNow": mapping("Off", attribute("Other.StreamArn"), Enabled=False),
        },
        **{"Unfed": function(), "Theirs": mapping("Unfed", elsewhere), "Other": table()},
        Far=resource("CloudFormation::Stack", TemplateURL="https://example.com/far.yaml"),
    )
    report = prove()
    assert (report["exit"], report["leftOut"]) == (0, ["Node", "Off", "Quiet", "Unfed"])
    assert "Orders has 3 readers: React, Node, Quiet" in report.said
    assert "The stack Far is left out" in report.said


def test_only_leaves_out_a_function_that_does_not_load():
    code("import absent\ndef (", "bad/app.py")
    project(each_record(COPY), Bad=function("bad"), ReadsToo=mapping("Bad"))
    assert prove()["exit"] == 2
    report = prove("--only", "react")
    assert (report["exit"], report["leftOut"]) == (0, ["Bad"])


def test_a_scheduled_function_that_cannot_run_is_left_out():
    code("import absent", "nightly/app.py")
    nightly = rule("Nightly", ScheduleExpression="rate(1 day)")
    project(each_record(COPY), Nightly=function("nightly"), Rule=nightly)
    report = prove()
    assert (report["exit"], "No module named 'absent'" in report.said) == (0, True)


def test_a_run_stops_once_it_has_rejoined_the_clean_one(monkeypatch):
    made, make = [], Run._make
    monkeypatch.setattr(Run, "_make", lambda run, n: (made.append((run.script, n)), make(run, n)))
    project(each_record(COPY))
    assert prove(writes=puts(A, B, {"id": "c"}))["exit"] == 0
    assert [n for script, n in made if str(script) == "1,2,3/apart:0/React:1:throttled"] == [1, 2]


def test_what_a_fault_leaves_in_a_warm_function_is_found():
    project(
        """
        try:
            if not kept:
                results.put_item(Item=image(records[0], "NewImage"))
        except Exception:
            kept.append("broken")
            results.put_item(Item=image(records[0], "NewImage"))
        """,
        Reads=mapping(BatchSize=1),
    )
    (finding, *_) = prove(writes=puts(A, B))["findings"]
    assert "/apart:0/React:1:throttled" in finding["replay"]


def test_several_cores_give_the_same_report_as_one(monkeypatch):
    project(each_record(f"{COUNT}\n{SWALLOWED.format(COPY)}"))
    reports = []
    monkeypatch.setattr(workers, "_WORTH_FORKING_SECONDS", 0)
    for cores in (1, 2):
        monkeypatch.setattr(workers, "_cores", lambda cores=cores: cores)
        reports.append(prove(writes=puts(A, B), seeded=5))
    assert reports[0]["findings"] and reports[0] == reports[1]


def test_what_an_error_path_writes_is_no_double_and_hides_none():
    mark = 'results.put_item(Item={"id": "failed"})'
    first = f'try:\n    results.get_item(Key={{"id": "a"}})\nexcept Exception:\n    {mark}'
    project(each_record(f"{first}\n{COUNT}"))
    assert prove().names == ["different:Results", "doubled:Results.n"]


def test_messages_that_need_their_order_are_told_so():
    order = """
        if record["body"] == "open":
            time.sleep(1)
        results.put_item(Item={"id": "a", "state": record["body"]})
    """
    reads = queue_mapping("React", attribute("Outgoing.Arn"))
    reads["Properties"]["BatchSize"] = 1
    project(each_record(order), Reads=reads)
    findings = prove(writes=[{"queue": "Outgoing", "send": s} for s in ("open", "shut")])[
        "findings"
    ]
    assert ["in any order" in each["cure"] for each in findings] == [True]
    versioned = NEWEST_ONLY.replace(
        'record["dynamodb"]["SequenceNumber"].zfill(40)', 'record["body"]'
    )
    project(each_record('    new = {"id": "a"}' + versioned), Reads=reads)
    assert prove(writes=[{"queue": "Outgoing", "send": s} for s in "12"], seeded=5)["exit"] == 0


def test_a_sound_message_that_shares_a_bad_ones_fate_is_cured_by_naming_the_bad_one():
    code(each_record('results.put_item(Item={"id": record["body"]})'), "dead/app.py")
    policy = {"deadLetterTargetArn": attribute("Dead.Arn"), "maxReceiveCount": 2}
    reads = queue_mapping("React", attribute("Outgoing.Arn"))
    reads["Properties"]["FunctionResponseTypes"] = ["ReportBatchItemFailures"]
    resources = {"Outgoing": resource("SQS::Queue", RedrivePolicy=policy), "Reads": reads}
    resources |= {"Dead": resource("SQS::Queue"), "Files": function("dead")}
    resources |= {"ReadsDead": queue_mapping("Files", attribute("Dead.Arn"))}
    writes = [{"queue": "Outgoing", "send": body} for body in ("1", "bad")]
    project(each_record('int(record["body"])'), **resources)
    assert ["only that record" in each["cure"] for each in prove(writes=writes)["findings"]] == [
        True
    ]
    named = '[{"itemIdentifier": r["messageId"]} for r in records if not r["body"].isdigit()]'
    project(f'return {{"batchItemFailures": {named}}}', **resources)
    assert prove(writes=writes)["exit"] == 0


def test_a_retry_that_fails_on_its_own_work_is_cured_by_taking_that_as_done():
    insert = 'results.put_item(Item=new, ConditionExpression="attribute_not_exists(id)")'
    project(each_record(insert))
    assert ["as done, and go on" in each["cure"] for each in prove()["findings"]] == [True]
    refused = "results.meta.client.exceptions.ConditionalCheckFailedException"
    project(each_record(SWALLOWED.format(insert).replace("Exception", refused)))
    assert prove()["exit"] == 0


def test_a_function_that_no_write_fits_cannot_be_judged():
    project(each_record('new["price"]'))
    assert (
        "always failed with KeyError('price') (code/app.py:" in prove(writes=puts(A, B))["reason"]
    )


def test_a_scheduled_job_that_dwarfs_the_writes_is_left_out():
    code('while True: boto3.client("ssm").get_parameter(Name="a")', "busy/app.py")
    project(each_record(COPY), Busy=function("busy"), Rule=rule("Busy", ScheduleExpression="x"))
    assert prove()["leftOut"] == ["Busy"]


def test_what_sharing_a_batch_changes_is_blamed_on_no_fault():
    row = 'f"{new[\'id\']} of {len(records)}", "at": str(uuid.uuid4())'
    project(each_record(f'results.put_item(Item={{"id": {row}}})'))
    findings = prove(writes=puts(A, B), seeded=4)["findings"]
    assert findings and all("No fault is needed" in each["steps"][0] for each in findings)
