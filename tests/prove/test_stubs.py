"""Calls to other AWS services, and over HTTP."""

import boto3
import pytest

from afterwrite_prove import faults
from tests.prove.projects import (
    COPY,
    A,
    B,
    code,
    each_record,
    function,
    project,
    prove,
    puts,
    rule,
    write,
)

pytestmark = pytest.mark.usefixtures("folder")

MAIL = """boto3.client("ses").send_email(Source="shop@example.com", Destination={},
    Message={"Subject": {"Data": new["id"]}, "Body": {}})"""
SCHEDULE = """boto3.client("scheduler").create_schedule(Name=new["id"], ScheduleExpression="at(1)",
    FlexibleTimeWindow={"Mode": "OFF"}, Target={"Arn": "a", "RoleArn": "r"}, %s)"""
START = 'boto3.client("stepfunctions").start_execution(stateMachineArn="machine", %s)'
SECRET = """secret = boto3.client("secretsmanager").get_secret_value(SecretId="key")
results.put_item(Item={"id": json.loads(secret["SecretString"])["user"]})"""
URL = '"https://api.example.com/orders/" + new["id"]'


def found(body, *arguments, **options):
    project(each_record(body))
    report = prove(*arguments, **options)
    assert report["exit"] != 2, report["reason"]
    return report.names


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (MAIL, ["doubled:ses"]),
        (START % "", ["doubled:stepfunctions"]),
        (START % 'name=record["eventID"]', []),
        (SCHEDULE % "", ["stalled:React"]),
        (SCHEDULE % 'ClientToken=record["eventID"]', []),
        ('boto3.client("ssm").put_parameter(Name="last", Value=new["id"])', []),
        (
            'boto3.client("lambda").invoke(FunctionName="theirs")["Payload"].read()',
            ["doubled:lambda"],
        ),
    ],
)
def test_a_call_that_changes_something_is_an_effect(call, names):
    assert found(call) == names


def test_reads_and_metrics_are_no_effects_even_in_a_scheduled_function():
    calls = """
        boto3.client("ssm").get_parameter(Name="limit")["Parameter"]["Value"]
        list(boto3.client("ssm").get_paginator("describe_parameters").paginate())
        boto3.client("cloudwatch").put_metric_data(Namespace="shop", MetricData=[])
    """
    code(calls, "nightly/app.py")
    nightly = {"Nightly": function("nightly"), "Rule": rule("Nightly", ScheduleExpression="x")}
    project(each_record(f"{calls}    {COPY}"), **nightly)
    report = prove()
    assert report["exit"] == 0
    assert "cloudwatch.PutMetricData, ssm.DescribeParameters, ssm.GetParameter." in report.said


def test_a_stubbed_batch_can_partly_fail_and_its_size_makes_no_difference():
    project(
        """
        entries = [{"Data": json.dumps({"id": each["eventID"]})} for each in records]
        boto3.client("firehose").put_record_batch(DeliveryStreamName="all", Records=entries)
        """
    )
    (finding,) = prove("--repeats-ok", "firehose=id", writes=puts(A, B))["findings"]
    assert (finding["name"], "can answer 200" in finding["cure"]) == ("lost:firehose", True)


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (f"requests.post({URL}, json=1).raise_for_status()", ["doubled:api.example.com"]),
        (f"requests.put({URL}, json=1).raise_for_status()", []),
        (f"requests.put({URL}, data=iter([b'1']), timeout=2)", ["lost:api.example.com"]),
        (f"urllib.request.urlopen({URL}, b'1')", ["doubled:api.example.com"]),
        (f"assert urllib3.PoolManager().request('DELETE', {URL}).status == 200", []),
        (f"httpx.post({URL}, headers={{'Idempotency-Key': 'a'}}).raise_for_status()", []),
    ],
)
def test_a_web_request_is_an_effect(call, names):
    assert found(f"import {call.split('.')[0].split()[-1]}, urllib.request\n{call}") == names


def test_a_stub_gives_a_reply_and_may_call_a_post_a_read():
    stub = {
        "POST https://api.example.com/*": {"json": {"id": "x"}, "read": True},
        "s3.Copy_object": {},
    }
    write("stubs.json", stub)
    project(each_record(f"import requests\nresults.put_item(Item=requests.post({URL}).json())"))
    report = prove("--stubs", "stubs.json")
    assert (report["exit"], "The stub s3.CopyObject matched no call" in report.said) == (0, True)


def test_code_that_fails_on_a_made_up_reply_is_no_finding():
    project(SECRET)
    report = prove()
    assert (report["exit"], "replies to secretsmanager.GetSecretValue" in report.said) == (2, True)
    write("stubs.yaml", "secretsmanager.GetSecretValue:\n  SecretString: {user: ann}\n")
    assert prove("--stubs", "stubs.yaml")["exit"] == 0


@pytest.mark.parametrize(
    ("stubs", "reason"),
    [
        ({"smm.GetParameter": {}}, "is not service.Operation"),
        ({"ssm.GetParam": {}}, "no operation of ssm"),
        ({"ssm.GetParameter": {"Value": "a"}}, "no field Value. It has: Parameter"),
        (["ssm"], "replies by call"),
        ("{", "could not be read"),
    ],
)
def test_a_wrong_stub_is_named(stubs, reason):
    project(each_record(COPY))
    write("stubs.json", stubs)
    assert reason in prove("--stubs", "stubs.json")["reason"]


def test_the_fixture_takes_stubs_and_shows_their_effects(deploy):
    project(each_record(f"{SECRET}\n{MAIL}"))
    stubs = {"secretsmanager.GetSecretValue": {"SecretString": '{"user": "ann"}'}}
    world = deploy("template.json", stubs=stubs)
    world.fail("SendEmail", faults.reply_lost, on="ses")
    world.put("Orders", A)
    world.settle()
    assert world.items("Results") == [{"id": "ann"}]
    assert [mail["Message"]["Subject"]["Data"] for mail in world.stubbed("ses")] == ["a", "a"]


def test_powertools_tracer_works_and_sends_nothing():
    body = f"from aws_lambda_powertools import Tracer\nTracer().capture_method(lambda: {COPY})()"
    assert found(body) == []


def test_a_hook_on_one_client_is_on_no_other(deploy):
    project("pass")
    deploy("template.json")
    first, seen = boto3.client("dynamodb"), []
    first.meta.events.register("before-send.dynamodb", lambda **_: seen.append("hook"))
    boto3.client("dynamodb").scan(TableName="Orders")
    first.scan(TableName="Orders")
    assert seen == ["hook"]
