"""What the user declares beside a template, or in place of one: tables, and a bare handler."""

import os
from collections.abc import Mapping
from pathlib import Path

from afterwrite_prove.deployment.code import LOCAL
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import Json, arn, last_name, stream_arn

_LONGEST_TIMEOUT = 900


def table_with(keys: str) -> Json:
    """A table's properties, from `KEY[,SORT]`. A key is a string, unless it ends in :N or :B."""
    names, kinds = [], []
    for key in (each.strip() for each in keys.split(",")):
        is_typed = key[-2:].upper() in (":S", ":N", ":B")
        names.append(key[:-2] if is_typed else key)
        kinds.append(key[-1].upper() if is_typed else "S")
    if len(names) > 2 or not all(names):
        raise NotLoaded(f"--table takes NAME=KEY or NAME=KEY,SORT, not the keys {keys!r}")
    return {
        "AttributeDefinitions": [
            {"AttributeName": name, "AttributeType": kind}
            for name, kind in zip(names, kinds, strict=True)
        ],
        "KeySchema": [
            {"AttributeName": name, "KeyType": role}
            for name, role in zip(names, ("HASH", "RANGE"), strict=False)
        ],
        "StreamSpecification": {"StreamViewType": "NEW_AND_OLD_IMAGES"},
    }


def template_for(handler: str, *, queue: str | None, mapping: Json) -> Json:
    """A template with one function, which reads that queue, or else a stream from outside.

    `handler` is `module.function`, after the path of its folder if that is not this one.
    """
    folder, name = Path(handler).parent, Path(handler).name
    if "." not in name or name.endswith(".py"):
        raise NotLoaded(f"--handler takes module.function, as in src/app.handler, not {handler}")
    function = {
        "FunctionName": name.replace(".", "-"),
        "Runtime": "python",
        "Handler": name,
        "Code": {"S3Bucket": LOCAL, "S3Key": str(folder)},
        "Role": "any",
        "Timeout": _LONGEST_TIMEOUT,
    }
    source = {"EventSourceArn": "outside", "StartingPosition": "TRIM_HORIZON"}
    if queue:
        source = {"EventSourceArn": arn("sqs", queue)}
    settings = {"FunctionName": function["FunctionName"]} | source
    settings |= {"FunctionResponseTypes": ["ReportBatchItemFailures"]} | mapping
    return {
        "Resources": {
            name: {"Type": "AWS::Lambda::Function", "Properties": function},
            "Mapping": {"Type": "AWS::Lambda::EventSourceMapping", "Properties": settings},
        }
    }


def shell_variables() -> dict[str, str]:
    """This process's variables, less those that say how to reach AWS or the network."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("AWS_") and not name.lower().endswith("_proxy")
    }


def source_of(mapping: Json, tables: Mapping[str, str]) -> str | None:
    """The ARN that a mapping reads, or None for a stream of no known table.

    `tables` gives a table's name, by whatever a template may call it.
    """
    source = str(mapping.get("EventSourceArn", "arn:aws:kafka:"))
    if source.startswith("arn:") and ":dynamodb:" not in source:
        return source
    if "StartingPosition" not in mapping and ":dynamodb:" not in source:  # which a stream must have
        return arn("sqs", last_name(source))
    table = source.partition(":table/")[2].partition("/")[0] or source
    return stream_arn(tables[table]) if table in tables else None
