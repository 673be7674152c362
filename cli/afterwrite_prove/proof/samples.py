"""Writes for a project that has no file of them: from its sample events, or from its keys."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.names import Json, last_name, stream_arn
from afterwrite_prove.proof.writes import MOST_WRITES, Write
from afterwrite_prove.services.values import plain

_SAMPLES = ("event*.json", "events/**/*.json", "test*/**/event*.json", "test*/**/events/**/*.json")
_FIRST_KEYS: dict[str, tuple[Any, Any]] = {"S": ("a", "b"), "N": (1, 2), "B": ("a", "b")}


def sampled(folder: Path, stack: Deployment) -> tuple[dict[int, Write], list[Path]]:
    """The writes that would make the folder's sample records, and the files that had any."""
    writes: list[Write] = []
    used = []
    for path in sorted({path for pattern in _SAMPLES for path in folder.glob(pattern)}):
        try:
            records = json.loads(path.read_bytes())["Records"]
            found = [write for record in records for write in _writes_for(record, stack)]
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue  # some other kind of event
        writes += found
        used += [path] if found else []
    return dict(enumerate(writes[:MOST_WRITES], 1)), used


def _writes_for(record: Json, stack: Deployment) -> Iterator[Write]:
    source = record.get("eventSourceARN", "")
    if "dynamodb" in record:
        change = record["dynamodb"]
        tables = [t for t in _tables_read(stack) if _keys(stack, t) == _kinds(change["Keys"])]
        named = [table for table in tables if f"table/{stack.name(table)}/" in source]
        for table in (named or tables)[:1]:
            for image in filter(None, map(change.get, ("OldImage", "NewImage"))):
                yield Write(table, "put", plain(change["Keys"] | image))
            if record["eventName"] == "REMOVE":
                action = "expire" if record.get("userIdentity") else "delete"
                yield Write(table, action, plain(change["Keys"]))
    elif record.get("eventSource") == "aws:sqs":
        queues = _queues_read(stack)
        named = [queue for queue in queues if stack.name(queue) == last_name(source)]
        typed = record.get("messageAttributes", {}).items()
        attributes = {name: its["stringValue"] for name, its in typed if "stringValue" in its}
        for queue in named or (queues if len(queues) == 1 else []):
            yield Write(queue, "send", record["body"], {"attributes": attributes})


def starter(stack: Deployment) -> str:
    """A file's text: two items, an edit and a delete for each stream, and messages for a queue."""
    lines: list[Json] = []
    for table in _tables_read(stack):
        keys = _keys(stack, table).items()
        first, second = ({name: _FIRST_KEYS[kind][n] for name, kind in keys} for n in range(2))
        lines += [{"table": table, "put": key | {"amount": 1}} for key in (first, second)]
        lines += [{"table": table, "update": first, "set": {"amount": 2}}]
        lines += [{"table": table, "delete": second}]
    for queue in [] if lines else _queues_read(stack):
        lines += [{"queue": queue, "send": {"id": name}} for name in "ab"]
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def _sources(stack: Deployment) -> set[str]:
    return {mapping.get("EventSourceArn", "") for mapping in stack.mappings.values()}


def _tables_read(stack: Deployment) -> list[str]:
    return [table for table in stack.tables if stream_arn(stack.name(table)) in _sources(stack)]


def _queues_read(stack: Deployment) -> list[str]:
    read = {last_name(source) for source in _sources(stack) if ":sqs:" in source}
    return [queue for queue in stack.queues if stack.name(queue) in read]


def _keys(stack: Deployment, table: str) -> dict[str, str]:
    """Each key's type, by its name."""
    settings = stack.tables[table]
    kinds = {
        each["AttributeName"]: each["AttributeType"] for each in settings["AttributeDefinitions"]
    }
    return {key["AttributeName"]: kinds[key["AttributeName"]] for key in settings["KeySchema"]}


def _kinds(key: Json) -> dict[str, str]:
    return {name: next(iter(typed)) for name, typed in key.items()}
