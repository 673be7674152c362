"""The local commands on a SAM project that has nothing of afterwrite in it."""

import json
import os
import signal
import subprocess
import zipfile

import pytest

from afterwrite_cli.local.emulator import wait_until
from tests.e2e.local_stack import COMMAND, LocalStack

TEMPLATE = """
Transform: [AWS::LanguageExtensions, AWS::Serverless-2016-10-31]
Parameters:
  Greeting: {Type: String}
  Sizes: {Type: CommaDelimitedList, Default: "Small,Large"}
  Loud: {Type: String, Default: false, AllowedValues: [true, false]}
Globals:
  Function:
    Runtime: python3.13
    CodeUri: .
    Environment:
      Variables: {GREETING: !Ref Greeting, SEEN: !Ref Seen}
Resources:
  OpenOrdersTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      StreamSpecification: {StreamViewType: NEW_IMAGE}
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]
  Seen:
    Type: AWS::Serverless::SimpleTable
  Fn::ForEach::Boxes:
    - Size
    - !Ref Sizes
    - ${Size}Boxes:
        Type: AWS::Serverless::SimpleTable
      Pack${Size}:
        Type: AWS::Serverless::Function
        Properties:
          Handler: app.pack
          Layers: [!Ref Shared]
          Environment:
            Variables:
              BOXES: {Ref: !Sub "${Size}Boxes"}
              LABEL: !Sub ${Size} in ${AWS::StackName}, ${AWS::Region}
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      RedrivePolicy: {deadLetterTargetArn: !GetAtt Unwanted.Arn, maxReceiveCount: 1}
  Unwanted:
    Type: AWS::SQS::Queue
    Properties: {MessageRetentionPeriod: 7500}
  Shared:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: python3.13}
    Properties: {ContentUri: ../shared}
  Note:
    Type: AWS::Serverless::Function
    Properties:
      Handler: app.handler
      Layers: [!Ref Shared]
      Policies: [DynamoDBCrudPolicy: {TableName: !Ref Seen}]
      Events:
        Orders:
          Type: DynamoDB
          Properties: {Stream: !GetAtt OpenOrdersTable.StreamArn, StartingPosition: TRIM_HORIZON}
        Work:
          Type: SQS
          Properties: {Queue: !GetAtt Jobs.Arn}
"""
HANDLER = """
import os, boto3, shout, layered

def handler(event, context):
    for record in event["Records"]:
        name = record.get("body") or record["dynamodb"]["Keys"]["id"]["S"]
        print(os.environ["GREETING"], shout.loudly(name))
        boto3.resource("dynamodb").Table(os.environ["SEEN"]).put_item(Item={"id": name})

def pack(event, context):
    return [os.environ["BOXES"], shout.loudly(os.environ["LABEL"])]
"""
WHEEL = {
    "shout.py": "loudly = str.upper",
    "shout-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: shout\nVersion: 1\n",
    "shout-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "shout-1.dist-info/RECORD": "",
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    outer = tmp_path_factory.mktemp("own")
    (folder := outer / "my project").mkdir()
    (folder / "template.yaml").write_text(TEMPLATE)
    (outer / "shared").mkdir()
    (outer / "shared/layered.py").touch()
    (folder / "app.py").write_text(HANDLER)
    (folder / "requirements.txt").write_text("--no-index\n../shout-1-py3-none-any.whl\n")
    with zipfile.ZipFile(outer / "shout-1-py3-none-any.whl", "w") as wheel:
        for name, text in WHEEL.items():
            wheel.writestr(name, text)
    stack = LocalStack(folder / "home", cwd=folder)
    try:
        assert "--set Greeting=VALUE" in stack.run("up", expect=1).stderr
        stack.up(Greeting="Hello", Sizes="Small,Huge")
        stack.cwd = None  # the checkout, whose template.yaml must not take its place
        yield stack
    finally:
        stack.run("down", "--wipe")


def seen(stack):
    stack.settle()
    return {item["id"] for item in stack.table("seen").scan()["Items"]}


def test_the_folders_template_is_deployed_with_its_requirements(stack):
    folder = stack.home.path.parent
    assert stack.env["template"] == str(folder / "template.yaml")
    assert set(stack.env["tables"]) == {"open_orders", "seen", "small_boxes", "huge_boxes"}
    assert "export OPEN_ORDERS_TABLE=" in stack.run("env").stdout
    stack.table("open_orders").put_item(Item={"id": "first"})
    assert "first" in seen(stack)
    assert stack.run("logs").stdout.endswith(" Note Hello FIRST\n")
    assert len(list(folder.iterdir())) == 4  # its three files, and the home


def test_a_loop_makes_its_resources_for_each_value_that_was_set(stack, tmp_path):
    (event := tmp_path / "event.json").write_text("{}")
    reply = stack.json("invoke", "PackHuge", "-e", event)
    assert reply == [stack.env["tables"]["huge_boxes"], "HUGE IN AFTERWRITE, US-EAST-1"]


def test_status_speaks_only_of_what_the_project_has(stack):
    status = stack.json("status")
    general = {"functions", "queues", "failures", "alarms", "needsAttention", "toDecide"}
    assert set(status) == general
    assert [row["state"] for row in status["functions"]] == ["Enabled"] * 2
    assert "has no rentals" in stack.run("rentals", "list", expect=1).stderr


def test_what_is_invoked_has_its_effect_and_a_crash_is_in_the_logs(stack, tmp_path):
    (event := tmp_path / "event.json").write_text('{"Records": [{"body": "by hand"}]}')
    assert "Hello BY HAND" in stack.run("invoke", "Note", "-e", event).stderr
    assert "by hand" in seen(stack)
    stack.client("lambda").invoke(FunctionName=stack.resource("Note"), Payload="{}")
    assert any("KeyError" in line["message"] for line in stack.json("logs", "Note"))
    assert stack.json("logs", "--since", "2199-01-01") == []
    assert "There are: Note" in stack.run("logs", "Other", expect=1).stderr


def test_follow_prints_each_new_line_once(stack):
    command = [*COMMAND, "logs", "--follow", "--json"]
    with subprocess.Popen(command, env=stack.environment, stdout=subprocess.PIPE) as follower:
        try:
            messages = []
            for name in ("one", "two"):
                stack.table("open_orders").put_item(Item={"id": name})
                lines = (json.loads(line)["message"] for line in follower.stdout)
                while f"Hello {name.upper()}" not in messages:
                    messages.append(next(lines))
        finally:
            follower.terminate()
    assert messages.count("Hello ONE") == 1


def test_a_dead_letter_is_found_warned_of_and_redriven(stack):
    stack.client("sqs").send_message(QueueUrl=stack.resource("Unwanted"), MessageBody="job")
    needs_attention = stack.json("status", expect=1)["needsAttention"]
    assert "dead letters in Unwanted start to expire in 2 hours" in needs_attention[0]
    (failure,) = stack.json("failures", "list")
    assert (failure["function"], failure["kind"]) == ("Note", "gave up")
    stack.run("failures", "redrive")
    assert "job" in seen(stack)
    stack.run("status")


def test_a_killed_emulator_keeps_its_last_save_and_its_unread_records(stack):
    (mapping,) = [
        mapping["UUID"]
        for mapping in stack.client("lambda").list_event_source_mappings()["EventSourceMappings"]
        if ":dynamodb:" in mapping["EventSourceArn"]
    ]
    stack.client("lambda").update_event_source_mapping(UUID=mapping, Enabled=False)
    stack.table("open_orders").put_item(Item={"id": "unread"})
    saved = stack.home.data / "state/dynamodb.json"
    assert wait_until(lambda: '"unread"' in saved.read_text(), 120)
    os.killpg(stack.home.read().pid, signal.SIGKILL)
    assert wait_until(lambda: not stack.emulator.is_running(), 60)

    said = stack.run("down").stdout
    assert "had ended without afterwrite down" in said and "Its data is kept" not in said
    assert "my project/template.yaml" in stack.run("up").stdout
    stack.env = stack.json("env")
    before = stack.logs().count("Hello")
    stack.client("lambda").update_event_source_mapping(UUID=mapping, Enabled=True)
    assert "unread" in seen(stack)
    assert stack.logs().count("Hello") == before + 1
    assert "Its data is kept" in stack.run("down").stdout
