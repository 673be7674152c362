"""What status and verify read from AWS, checked against the services' models."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from botocore.stub import Stubber
from typer.testing import CliRunner

from afterwrite.core import aws
from afterwrite.core.audit import Checked
from afterwrite_cli.commands import status as command
from afterwrite_cli.ops import status, verify
from afterwrite_cli.ops.mapping_status import mapping_report
from afterwrite_cli.ops.queue_status import queue_report
from afterwrite_cli.places import FailurePlaces, Route, find_failure_places
from afterwrite_cli.report import Report

STREAM = "arn:aws:dynamodb:us-east-1:123456789012:table/Orders/stream/2027"
STREAMING = {"StreamEnabled": True, "StreamViewType": "NEW_AND_OLD_IMAGES"}


@pytest.fixture
def stub():
    with ExitStack() as stubs:
        yield {
            service: stubs.enter_context(Stubber(aws.client(service)))
            for service in ("cloudwatch", "dynamodb", "sqs")
        }


def stack(*, resources=None, mappings=(), **others):
    return SimpleNamespace(
        emulator=None,
        functions={"Count": "shop-Count"},
        failure_places=FailurePlaces([], {}),
        resources=lambda kind: (resources or {}).get(kind.rpartition("::")[2], {}),
        mappings=lambda _: mappings,
        **{"queues": {}} | others,
    )


def metric(stub, value):
    points = [{"Timestamp": datetime.now(UTC), "Maximum": value}]
    stub["cloudwatch"].add_response("get_metric_statistics", {"Datapoints": points})


@pytest.mark.parametrize(("ready", "age", "lines"), [(7, 3600, 1), (7, 60, 0), (0, 40000, 0)])
def test_only_old_jobs_that_are_ready_are_a_backlog(stub, ready, age, lines):
    counts = {"ApproximateNumberOfMessages": ready, "ApproximateNumberOfMessagesNotVisible": 5}
    for _ in range(2):
        attributes = {name: str(count) for name, count in counts.items()}
        stub["sqs"].add_response("get_queue_attributes", {"Attributes": attributes})
    metric(stub, age)
    found = queue_report(stack(queues={"Jobs": "https://sqs/1/shop-Jobs"})).needs_attention
    assert ["7 jobs wait in Jobs, the oldest for 60 minutes" in line for line in found] == [
        True
    ] * lines


@pytest.mark.parametrize(
    ("latest", "milliseconds", "words"),
    [(STREAM, 400_000, "400 seconds behind: afterwrite logs Count"), (f"{STREAM}1", 0, "ended")],
)
def test_a_stream_that_is_late_or_replaced_is_named(stub, latest, milliseconds, words):
    metric(stub, milliseconds)
    table = {"StreamSpecification": STREAMING, "LatestStreamArn": latest}
    stub["dynamodb"].add_response("describe_table", {"Table": table})
    mapping = {"UUID": "1", "State": "Enabled", "EventSourceArn": STREAM}
    (line,) = mapping_report(stack(mappings=[mapping])).needs_attention
    assert words in line


def test_a_mapping_that_was_deleted_by_hand_is_named():
    deployed = stack(resources={"EventSourceMapping": {"CountOrders": "1"}})
    assert "Count's mapping is Missing" in mapping_report(deployed).needs_attention[0]


def test_a_part_that_cannot_be_read_hides_no_alarm(stub, monkeypatch):
    alarm = {"AlarmName": "shop-Late", "AlarmDescription": "Orders are late."}
    stub["cloudwatch"].add_response("describe_alarms", {"MetricAlarms": [alarm]})
    broken = SimpleNamespace(name="broken", status=lambda _: 1 / 0)
    monkeypatch.setattr(status, "parts_among", lambda _: [broken])
    monkeypatch.setattr(status, "reaction_report", lambda _: None)
    reports = status.gather(stack(resources={"Alarm": {"Late": "shop-Late"}}))
    unknown, ringing = [line for report in reports for line in report.needs_attention]
    assert "broken is unknown" in unknown and ringing == "alarm Late is ringing: Orders are late."


def test_an_audit_that_raises_is_a_difference_and_stops_no_other():
    broken = SimpleNamespace(name="broken", audit=lambda *_, repair: 1 / 0)
    sound = SimpleNamespace(name="sound", audit=lambda *_, repair: [Checked(3, [])])
    (_, first), (_, second) = verify.audit({}, [broken, sound], repair=True)
    assert [drift.repairable for drift in first.drift] == [False] and second.items == 3


@pytest.mark.parametrize(("broken", "code"), [([], 0), (["1 failed"], 1)])
def test_what_the_office_must_decide_is_listed_apart_and_fails_nothing(monkeypatch, broken, code):
    monkeypatch.setattr(command, "connect", lambda _: stack())
    reports = [Report(to_decide=["Ada is late"]), Report(needs_attention=broken)]
    monkeypatch.setattr(command, "gather", lambda _: reports)
    result = CliRunner().invoke(command.app, ["--json"])
    assert result.exit_code == code
    assert json.loads(result.stdout) == {"needsAttention": broken, "toDecide": ["Ada is late"]}


def test_a_failure_destination_that_a_function_reads_holds_jobs_and_no_dead_letters(stub):
    jobs, dead = (f"arn:aws:sqs:us-east-1:123456789012:{name}" for name in ("Jobs", "Dead"))
    policy = {"RedrivePolicy": json.dumps({"deadLetterTargetArn": dead})}
    stub["sqs"].add_response("get_queue_attributes", {"Attributes": policy})
    deployed = stack(
        mappings=[{"EventSourceArn": jobs}],
        queues={name: f"https://sqs/1/{name}" for name in ("Jobs", "Dead")},
        environment=lambda _: {},
        configurations={"Count": {"DeadLetterConfig": {"TargetArn": jobs}}},
    )
    assert find_failure_places(deployed).queues == {"https://sqs/1/Dead": [Route("Count", jobs)]}
