"""`afterwrite prove`: its exits, its JSON, and projects as people lay them out."""

import json
import shlex
import shutil
import socket
from pathlib import Path
from textwrap import dedent

import pytest
from samtranslator.yaml_helper import yaml_parse
from typer.testing import CliRunner

from afterwrite_cli.commands.prove import app

HANDLERS = Path(__file__).parent / "handlers"
ONE_ORDER = '{"table": "Orders", "put": {"id": "a", "amount": 2.5}}\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(HANDLERS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("writes.jsonl").write_text(ONE_ORDER)


def prove(handler, *more):
    arguments = ["--writes", "writes.jsonl", "--set", f"Handler={handler}", "--seeded-runs", "3"]
    return CliRunner().invoke(app, [*arguments, *more], catch_exceptions=False)


def prove_code(body):
    """A handler that is only this."""
    lines = "".join(f"    {line}\n" for line in dedent(body).splitlines())
    Path("code/own.py").write_text(f"import boto3\ndef handler(event, context):\n{lines}")
    return prove("own.handler", "--json")


def reason_of(result):
    assert result.exit_code == 2
    assert json.loads(result.stdout)["reason"] in result.stderr
    return result.stderr


def test_a_pass_exits_0_and_counts_its_runs_and_faults():
    result = prove("counter.right", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"]) == (0, [])
    assert report["runs"] > 10 and report["faults"] > 10


def test_a_finding_exits_1_and_its_command_replays_it():
    result = prove("counter.wrong", "--json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["kind"], finding["function"]) == (1, "doubled", "React")
    assert (finding["file"], finding["line"]) == ("code/counter.py", 8)
    again = CliRunner().invoke(app, shlex.split(finding["replay"])[2:])
    assert again.exit_code == 1
    assert "amount is 5 and should be 2.5" in again.stdout
    assert "InternalError" in again.stderr  # the function's own logs
    assert prove("counter.wrong", "--accept", finding["name"]).exit_code == 0


def test_a_handler_with_no_effect_cannot_be_judged():
    assert "React ran, but changed no table" in reason_of(prove_code("print(event)"))


@pytest.mark.parametrize(
    ("reach", "reason"),
    [
        ("import urllib.request as r; r.urlopen('http://127.0.0.1:{}')", "changed no table"),
        ("import _socket; _socket.socket().connect(('127.0.0.1', {}))", "tried to use the network"),
        ("import smtplib; smtplib.SMTP('127.0.0.1', {})", "Only HTTP is stubbed"),
        (
            "import socket, threading; plain = socket.socket(); "
            "threading.Thread(target=plain.connect, args=[('127.0.0.1', {})]).start()",
            "tried to use the network",
        ),
    ],
)
def test_no_connection_leaves_the_process(reach, reason):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = prove_code(reach.format(listener.getsockname()[1]))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert reason in reason_of(result)


def test_a_client_with_an_endpoint_of_its_own_is_answered_by_the_model():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = (
            f"boto3.client('dynamodb', endpoint_url='http://127.0.0.1:{listener.getsockname()[1]}')"
        )
        result = prove_code(f"{client}.put_item(TableName='Results', Item={{'id': {{'S': 'a'}}}})")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert result.exit_code == 0


def test_no_program_is_started():
    result = prove_code(
        "import subprocess, sys; subprocess.run([sys.executable, '-c', 'open(\"ran\", \"w\")'])"
    )
    assert "start a program" in reason_of(result)
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "boto3.resource('dynamodb').Table('Orders').delete_item(Key={'id': 'a'})",
            "role does not",
        ),
        ("boto3.resource('dynamodb').Table('Elsewhere').put_item(Item={'id': 'a'})", "Elsewhere"),
        ("def (", "React did not load"),
    ],
)
def test_what_a_handler_cannot_do_is_named(body, reason):
    assert reason in reason_of(prove_code(body))


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--set", "Handler=absent.handler"], "No module named 'absent'"),
        (["--set", "Handler=counter.absent"], "no attribute 'absent'"),
        (["--set", "Nothing=1"], "no parameter Nothing"),
        (["--set", "Reports=perhaps"], "must be one of"),
        (["--template", "absent.yaml"], "absent.yaml did not load"),
        (["--template", "writes.jsonl"], "no Resources"),
        (["--writes", "absent.jsonl"], "could not be read"),
        (["--replay", "anything"], "--replay takes"),
    ],
)
def test_a_wrong_argument_is_named(arguments, reason):
    assert reason in reason_of(prove("counter.right", "--json", *arguments))


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("", "has 0 writes"),
        (ONE_ORDER * 201, "Give from 1 to 200"),
        (ONE_ORDER + "\nnonsense", "Line 3 of writes.jsonl: it is not JSON"),
        ('{"table": "Orders", "update": {}}', "each line is"),
        ('{"table": "Odors", "put": {"id": "a"}}', "no table Odors"),
        ('{"table": "Orders", "put": {"name": "a"}}', "line 1 cannot be made"),
        ('{"table": "Orders", "put": {"id": "a", "amount": NaN}}', "line 1 cannot be made"),
        ('{"table": "Results", "put": {"id": "a"}}', "no function was set going"),
    ],
)
def test_a_wrong_write_is_named(lines, reason):
    Path("writes.jsonl").write_text(lines)
    assert reason in reason_of(prove("counter.right", "--json"))


def test_writes_as_an_editor_saves_them_are_read():
    saved = "\r\n" + ONE_ORDER.replace("Orders", "orders").replace("\n", "\r\n") + "  \r\n"
    Path("writes.jsonl").write_bytes(saved.encode("utf-8-sig"))
    assert prove("first_only.right").exit_code == 0


def test_an_items_text_cannot_steer_the_terminal():
    Path("writes.jsonl").write_text(ONE_ORDER.replace('"a"', '"\\u001b[2J\\u202e[bold]"'))
    told = prove("counter.wrong").stdout
    assert "[bold]" in told and "\x1b" not in told and "\u202e" not in told


def test_a_handler_may_use_asyncio_threads_and_locks():
    result = prove_code(
        """
        import asyncio, threading
        table, lock = boto3.resource("dynamodb").Table("Results"), threading.Lock()
        def put(name):
            with lock:
                table.put_item(Item={"id": name})
        async def work():
            await asyncio.sleep(1)
            await asyncio.gather(*(asyncio.to_thread(put, name) for name in "ab"))
        asyncio.run(work())
        """
    )
    assert (result.exit_code, json.loads(result.stdout)["faults"] > 10) == (0, True)


def test_a_handler_that_catches_its_own_death_and_tries_again_is_still_dead():
    result = prove_code(
        """
        import time
        client = boto3.client("dynamodb")
        while True:
            try:
                time.sleep(5)
                return client.put_item(TableName="Results", Item={"id": {"S": "a"}})
            except BaseException:
                pass
        """
    )
    assert result.exit_code == 0


def test_a_handler_that_sets_itself_going_for_ever_is_a_stall():
    template = Path("template.yaml")
    template.write_text(template.read_text().replace("ReadPolicy", "CrudPolicy"))
    result = prove_code(
        """
        orders = boto3.resource("dynamodb").Table("Orders")
        orders.put_item(Item={"id": "a", "request": context.aws_request_id})
        """
    )
    (finding,) = json.loads(result.stdout)["findings"]
    assert (finding["kind"], "FilterCriteria" in finding["cure"]) == ("stalled", True)


def test_a_call_in_a_helper_is_traced_to_the_handler():
    assert "(code/shop.py:45, from code/marked_first.py:9)" in prove("marked_first.wrong").stdout


def test_inline_code_behind_a_rule_is_proved_through_both_functions():
    def function(code, policy, event):
        source = f"import boto3, json\ndef handler(event, context):\n    {code}\n"
        properties = {"Runtime": "python3.12", "Handler": "index.handler", "InlineCode": source}
        properties |= {"Policies": [policy], "Events": {"Start": event}}
        return {"Type": "AWS::Serverless::Function", "Properties": properties}

    template = yaml_parse(Path("template.yaml").read_text())
    kept = {name: template["Resources"][name] for name in ("Orders", "Results", "Failures")}
    bucket = {"Type": "S3", "Destination": {"Fn::GetAtt": ["Failures", "Arn"]}}
    stream = {
        "Stream": {"Fn::GetAtt": ["Orders", "StreamArn"]},
        "StartingPosition": "LATEST",
        "MaximumRetryAttempts": 0,
        "DestinationConfig": {"OnFailure": bucket},
    }
    announce = function(
        "assert not boto3.client('events').put_events(Entries=[{'Source': 'shop', "
        "'DetailType': 'Ordered', 'Detail': '{}'}])['FailedEntryCount']",
        {"EventBridgePutEventsPolicy": {"EventBusName": "default"}},
        {"Type": "DynamoDB", "Properties": stream},
    )
    count = function(
        "boto3.resource('dynamodb').Table('Results').update_item(Key={'id': 'all'}, "
        "UpdateExpression='ADD n :n', ExpressionAttributeValues={':n': 1})",
        {"DynamoDBWritePolicy": {"TableName": {"Ref": "Results"}}},
        {"Type": "EventBridgeRule", "Properties": {"Pattern": {"source": ["shop"]}}},
    )
    whole = {"Parameters": template["Parameters"], "Resources": kept}
    whole["Resources"] |= {"Announce": announce, "Count": count}
    Path("other.json").write_text(json.dumps(whole))
    report = json.loads(prove("", "--template", "other.json", "--json").stdout)
    assert {(each["function"], each["name"]) for each in report["findings"]} == {
        ("Announce", "doubled:default"),
        ("Count", "doubled:Results.n"),
        ("Count", "lost:Results"),  # in an outage, as it has no destination
    }
    assert report["waiting"] > 0


@pytest.mark.parametrize("before", [{}, {"doneAt": None}, {"doneAt": ""}])
def test_a_time_that_was_never_set_is_lost_although_its_value_is_left_out(before):
    first = {"table": "Results", "put": {"id": "a", **before}}
    Path("writes.jsonl").write_text(f"{json.dumps(first)}\n{ONE_ORDER}")
    result = prove_code(
        """
        import contextlib, time
        with contextlib.suppress(Exception):
            boto3.resource("dynamodb").Table("Results").update_item(
                Key={"id": "a"},
                UpdateExpression="SET doneAt = :now",
                ConditionExpression="attribute_exists(id)",
                ExpressionAttributeValues={":now": int(time.time())},
            )
        """
    )
    report = json.loads(result.stdout)
    assert report["leftOut"] == ["Results.doneAt"]
    assert [finding["name"] for finding in report["findings"]] == ["lost:Results.doneAt"]


def test_a_template_named_yml_is_the_default_too():
    Path("template.yaml").rename("template.yml")
    (finding,) = json.loads(prove("counter.wrong", "--json").stdout)["findings"]
    assert "--template template.yml " in finding["replay"]


def test_an_accept_that_matches_nothing_is_named():
    result = prove("counter.wrong", "--accept", "Results", "--accept", "doubled:Reslts", "--json")
    assert json.loads(result.stdout)["notes"] == ["--accept doubled:Reslts matched no difference."]


def test_an_accept_may_have_a_star():
    assert prove("counter.wrong", "--accept", "*.am*").exit_code == 0
    assert prove("counter.wrong", "--accept", "lost:*").exit_code == 1


def test_a_write_in_dynamodbs_own_json_is_refused_with_the_plain_form():
    Path("writes.jsonl").write_text('{"table": "Orders", "put": {"id": {"S": "a"}}}')
    assert 'plain JSON: "a", not {"S": "a"}' in reason_of(prove("counter.right", "--json"))


def edit_template(old, new):
    template = Path("template.yaml")
    assert old in template.read_text()
    template.write_text(template.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "      StreamSpecification: {StreamViewType: NEW_AND_OLD_IMAGES}\n",
            "",
            "stream of Orders",
        ),
        ("NEW_AND_OLD_IMAGES", "NEW_AND_OLD", "one of: KEYS_ONLY"),
        ("TableName: !Ref Results", "TableName: !Ref Resultss", "refers to Resultss"),
        ("  Orders:", "   Orders: [", 'in "template.yaml"'),
        (
            "!GetAtt Orders.StreamArn",
            "arn:aws:dynamodb:us-east-1:123456789012:table/Theirs/stream/1",
            "React is left out: it reads a stream whose table is not in the template",
        ),
    ],
)
def test_a_template_that_would_not_work_is_named(old, new, reason):
    edit_template(old, new)
    assert reason in reason_of(prove("counter.right", "--json"))


def with_a_worker(code):
    """It reads Outgoing, whose dead letters go to Pointers."""
    source = f"import boto3\ndef handler(event, context):\n    {code}\n"
    event = {"Type": "SQS", "Properties": {"Queue": {"Fn::GetAtt": ["Outgoing", "Arn"]}}}
    worker = {"InlineCode": source, "Handler": "index.handler", "Events": {"Job": event}}
    worker["Policies"] = ["AmazonDynamoDBFullAccess"]
    policy = {"deadLetterTargetArn": {"Fn::GetAtt": ["Pointers", "Arn"]}, "maxReceiveCount": 1}
    template = yaml_parse(Path("template.yaml").read_text())
    template["Resources"]["Outgoing"]["Properties"] = {"RedrivePolicy": policy}
    template["Resources"]["Worker"] = {"Type": "AWS::Serverless::Function", "Properties": worker}
    Path("template.yaml").write_text(json.dumps(template))
    return prove_code(
        """
        import os
        boto3.resource("dynamodb").Table("Results").put_item(Item={"id": "seen"})
        boto3.client("sqs").send_message(QueueUrl=os.environ["QUEUE"], MessageBody="job")
        """
    )


def test_a_function_that_always_fails_cannot_be_judged_although_another_works():
    assert "Worker always failed with KeyError('id')" in reason_of(with_a_worker("event['id']"))


def test_a_record_that_waits_whole_is_lost_if_a_redrive_would_skip_it():
    edit_template("Default: -1", "Default: 0")
    result = prove_code(
        """
        marks = boto3.resource("dynamodb").Table("Marks")
        if "Item" not in marks.get_item(Key={"id": "a"}):
            marks.put_item(Item={"id": "a"})
            boto3.resource("dynamodb").Table("Results").put_item(Item={"id": "a"})
        """
    )
    (finding,) = json.loads(result.stdout)["findings"]
    assert (finding["name"], "skipped as done" in finding["cure"]) == ("lost:Results", True)


def test_a_dead_letter_that_a_redrive_would_skip_is_lost():
    marks_first = (
        "table = boto3.resource('dynamodb').Table('Marks'); "
        "old = table.put_item(Item={'id': 'mark'}, ReturnValues='ALL_OLD'); "
        "'Attributes' in old or table.put_item(Item={'id': 'work'})"
    )
    findings = json.loads(with_a_worker(marks_first).stdout)["findings"]
    assert [each["name"] for each in findings] == ["lost:Marks"]
    assert "Later, a redrive sent Worker 1 message. It returned success." in findings[0]["story"]


def test_what_clean_runs_agreed_on_by_luck_is_left_out_and_no_finding():
    result = prove_code(
        """
        import random, time
        lag = int(time.time()) - event["Records"][0]["dynamodb"]["ApproximateCreationDateTime"]
        item = {"id": "a", "lag": lag} | {f"coin{n}": random.randrange(2) for n in range(8)}
        boto3.resource("dynamodb").Table("Results").put_item(Item=item)
        """
    )
    report = json.loads(result.stdout)
    assert (report["findings"], "Results.lag" in report["leftOut"]) == ([], True)


def test_a_batch_that_dynamodb_refuses_whole_never_partly_succeeds():
    Path("writes.jsonl").write_text(ONE_ORDER + ONE_ORDER.replace("2.5", "3"))
    edit_template("Default: -1", "Default: 1")
    result = prove_code(
        """
        writes = [{"PutRequest": {"Item": {"id": {"S": "a"}}}} for _ in event["Records"]]
        boto3.client("dynamodb").batch_write_item(RequestItems={"Results": writes})
        boto3.resource("dynamodb").Table("Marks").put_item(Item={"id": str(len(writes))})
        """
    )
    assert (result.exit_code, "listed entry" in result.stdout) == (0, False)
