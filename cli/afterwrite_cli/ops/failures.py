"""One view of everything that failed, wherever it landed."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from afterwrite.core import aws, set_aside
from afterwrite.core.batching import chunked, in_parallel
from afterwrite.core.changes import Change
from afterwrite.core.items import Item, digest
from afterwrite.core.runner import keys_of
from afterwrite.core.table import Table
from afterwrite_cli.stack import Stack, queue_depth

DEAD_LETTERS = {
    "SmsDeadLetters": "SendSms",
    "FanOutDeadLetters": "ContinueFanOut",
    "ScheduleDeadLetters": "SendPaymentReminder",
}
_LAMBDA_PREFIX = "aws/lambda/"
HOLD_SECONDS = 900


@dataclass(frozen=True)
class Failure:
    id: str
    function: str
    keys: Any
    reason: str
    event: Item | None  # what redrives it
    remove: Callable[[], object] = field(repr=False)

    def summary(self) -> Item:
        return {"id": self.id, "function": self.function, "keys": self.keys, "reason": self.reason}


class Redriven(NamedTuple):
    cleared: bool
    outcome: str
    set_aside: Sequence[str] = ()  # new entries, for the bad records that it held


def count(stack: Stack) -> int:
    dead_letters = sum(queue_depth(stack.queues[name]) for name in DEAD_LETTERS)
    return dead_letters + sum(1 for _ in _object_keys(stack))


@contextmanager
def opened(stack: Stack) -> Iterator[Iterator[Failure]]:
    """SQS can list only by receiving, so dead letters are hidden from others until this ends."""
    held: dict[str, dict[str, str]] = {}
    try:
        yield _failures(stack, held)
    finally:
        for url, handles in held.items():
            for chunk in chunked(handles.values(), 10):
                entries = [
                    {"Id": str(n), "ReceiptHandle": handle, "VisibilityTimeout": 0}
                    for n, handle in enumerate(chunk)
                ]
                aws.client("sqs").change_message_visibility_batch(QueueUrl=url, Entries=entries)


def redrive(stack: Stack, failure: Failure) -> Redriven:
    if failure.event is None or failure.function not in stack.functions:
        return Redriven(False, "it cannot be run again; run verify --repair, then discard it")
    result = stack.invoke(failure.function, failure.event | {"redrive": True})
    if result.failed or result.response.get("batchItemFailures"):
        return Redriven(False, f"it did not finish; see the logs of {failure.function}")
    bad = result.response.get("setAside", [])
    still_bad = failure.id in bad
    if still_bad and not _superseded(stack, failure):
        return Redriven(False, "it failed again; correct the item, or discard the entry")
    failure.remove()
    if still_bad:
        return Redriven(True, "a later write has superseded it")
    return Redriven(
        True, f"it ran, and {len(bad)} bad records are now listed" if bad else "it succeeded", bad
    )


def _failures(stack: Stack, held: dict[str, dict[str, str]]) -> Iterator[Failure]:
    for keys in chunked(_object_keys(stack), 16):
        yield from filter(None, in_parallel(partial(_stored, stack), keys))
    for queue, function in DEAD_LETTERS.items():
        url = stack.queues[queue]
        handles = held.setdefault(url, {})
        for message in _receive_all(url, handles):
            remove = partial(_delete_message, url, handles, message["MessageId"])
            yield Failure(message["MessageId"], function, *_dead_letter(function, message), remove)


def _object_keys(stack: Stack) -> Iterator[str]:
    pages = aws.client("s3").get_paginator("list_objects_v2")
    for prefix in (_LAMBDA_PREFIX, set_aside.PREFIX):
        for page in pages.paginate(Bucket=stack.settings["FAILURE_BUCKET"], Prefix=prefix):
            yield from (entry["Key"] for entry in page.get("Contents", []))


def _stored(stack: Stack, key: str) -> Failure | None:
    s3, place = aws.client("s3"), {"Bucket": stack.settings["FAILURE_BUCKET"], "Key": key}
    try:
        entry = json.load(s3.get_object(**place)["Body"])
    except s3.exceptions.NoSuchKey:
        return None  # someone else has just dealt with it
    remove = partial(s3.delete_object, **place)
    logical = {name: logical_id for logical_id, name in stack.functions.items()}
    if key.startswith(set_aside.PREFIX):
        failure_id = key.removeprefix(set_aside.PREFIX).removesuffix(".json")
        function = logical.get(entry["function"], entry["function"])
        return Failure(failure_id, function, entry["keys"], entry["reason"], entry["event"], remove)
    name = entry["requestContext"]["functionArn"].split(":")[6]
    return Failure(digest(key), logical.get(name, name), *abandoned_batch(entry), remove)


def abandoned_batch(entry: Item) -> tuple[Any, str, Item | None]:
    """The keys, reason and event in what Lambda wrote when it gave up on a batch."""
    payload = entry.get("payload")
    event = json.loads(payload) if isinstance(payload, str) else payload
    size = entry.get("DDBStreamBatchInfo", {}).get("batchSize")
    reason = f"Lambda gave up on {size} records ({entry['requestContext']['condition']}). "
    if not event:
        return (
            entry.get("DDBStreamBatchInfo"),
            reason + "They were not kept: run verify --repair.",
            None,
        )
    keys = [keys_of(record) for record in event["Records"]]
    return keys, reason + "Mend the cause in the function's logs, then redrive.", event


def _receive_all(url: str, handles: dict[str, str]) -> Iterator[Item]:
    while queue_depth(url) > len(handles):
        reply = aws.client("sqs").receive_message(
            QueueUrl=url, MaxNumberOfMessages=10, VisibilityTimeout=HOLD_SECONDS, WaitTimeSeconds=2
        )
        new = [
            message for message in reply.get("Messages", []) if message["MessageId"] not in handles
        ]
        handles |= {
            message["MessageId"]: message["ReceiptHandle"] for message in reply.get("Messages", [])
        }
        if not new:
            return
        yield from new


def _delete_message(url: str, handles: dict[str, str], message_id: str) -> None:
    aws.client("sqs").delete_message(QueueUrl=url, ReceiptHandle=handles.pop(message_id))


def _dead_letter(function: str, message: Item) -> tuple[Any, str, Item | None]:
    body: Item = {}
    with suppress(ValueError, TypeError):
        body = dict(json.loads(message["Body"]))
    if function == "SendPaymentReminder":
        # Lambda wraps the event that it gave up on. The scheduler passes on its own as it was.
        run = body.get("requestPayload", body)
        cause = (body.get("responsePayload") or {}).get("errorMessage", "the run never started")
        return run, f"A reminder run gave up: {cause}. Redrive runs it for today.", run
    record = {"messageId": message["MessageId"], "body": message["Body"]}
    what = "text (its reason is in sms list)" if function == "SendSms" else "fan-out job"
    reason = f"A {what} used up its retries. Mend the cause in the function's logs, then redrive."
    keys = {name: value for name, value in body.items() if name != "text"}
    return keys, reason, {"Records": [record]}


def _superseded(stack: Stack, failure: Failure) -> bool:
    """The item is no longer what the bad record made it."""
    records: Sequence[Item] = (failure.event or {}).get("Records", [])
    if not records or "dynamodb" not in records[0]:
        return False
    with suppress(KeyError, IndexError, ValueError):  # a record too malformed to name an item
        change = Change.from_record(records[0])
        table = stack.mappings(failure.function)[0]["EventSourceArn"].split("/")[1]
        return Table(table).get(change.keys) != change.new
    return False
