"""Small projects, written into the present folder, and the command run on them."""

import json
from pathlib import Path
from textwrap import dedent, indent

from typer.testing import CliRunner

from afterwrite_cli.commands.prove import app

A, B = {"id": "a", "amount": 2}, {"id": "b", "amount": 3}
COPY = "results.put_item(Item=new)"
COUNT = """results.update_item(
    Key={"id": "all"}, UpdateExpression="ADD n :n", ExpressionAttributeValues={":n": 1}
)"""
TO_A_BUCKET = {"OnFailure": {"Destination": {"Fn::GetAtt": ["Failures", "Arn"]}}}

_PRELUDE = """import json, os, time, uuid
import boto3
from boto3.dynamodb.types import TypeDeserializer

results = boto3.resource("dynamodb").Table(os.environ.get("RESULTS", "Results"))
kept = []

def image(record, side):
    typed = record.get("dynamodb", {}).get(side, {})
    return {name: TypeDeserializer().deserialize(value) for name, value in typed.items()}

def handler(event, context):
    records = event.get("Records", [])
"""
_EACH = """for record in records:
    new, old = image(record, "NewImage"), image(record, "OldImage")
"""


def each_record(body):
    """A handler's body that runs this with `record`, `new` and `old`."""
    return _EACH + indent(dedent(body).strip(), "    ")


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))


def code(body, path="code/app.py"):
    write(path, _PRELUDE + indent(dedent(body).strip(), "    ") + "\n")


def resource(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


def table(**more):
    return resource(
        "DynamoDB::Table",
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        StreamSpecification={"StreamViewType": "NEW_AND_OLD_IMAGES"},
        **more,
    )


def function(folder="code", **more):
    settings = {"Runtime": "python3.12", "Handler": "app.handler", "Role": "any", "Timeout": 30}
    return resource("Lambda::Function", **settings | {"Code": folder} | more)


def attribute(name):
    return {"Fn::GetAtt": name.split(".", 1)}


def mapping(name="React", stream=None, **more):
    return resource(
        "Lambda::EventSourceMapping",
        FunctionName={"Ref": name},
        EventSourceArn=stream or attribute("Orders.StreamArn"),
        StartingPosition="TRIM_HORIZON",
        **more,
    )


def queue_mapping(name, queue):
    return resource("Lambda::EventSourceMapping", FunctionName={"Ref": name}, EventSourceArn=queue)


def rule(target, **when):
    return resource(
        "Events::Rule", Targets=[{"Id": "1", "Arn": attribute(f"{target}.Arn")}], **when
    )


def project(body, *, parameters=None, **resources):
    """React reads Orders and runs `body`. A resource that is given as None is taken out."""
    code(body)
    usual = {"Orders": table(), "Results": table(), "React": function(), "Reads": mapping()}
    usual |= {"Failures": resource("S3::Bucket"), "Outgoing": resource("SQS::Queue")}
    kept = {name: its for name, its in (usual | resources).items() if its}
    write("template.json", {"Parameters": parameters or {}, "Resources": kept})


def puts(*items):
    return [{"table": "Orders", "put": item} for item in items]


class Proved(dict):
    """The command's JSON, with its exit code."""

    @property
    def names(self):
        return [finding["name"] for finding in self["findings"]]

    @property
    def said(self):
        return " ".join([*self["notes"], self.get("reason", "")])


def prove(*arguments, writes=({"table": "Orders", "put": A},), seeded=0):
    if writes:
        write("writes.jsonl", "".join(f"{json.dumps(line)}\n" for line in writes))
    result = CliRunner().invoke(app, ["--json", "--seeded-runs", str(seeded), *arguments])
    return Proved(json.loads(result.stdout), exit=result.exit_code)
