"""List everything that failed in one form, whether it is in a bucket or a dead-letter queue."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from afterwrite.core import aws, set_aside
from afterwrite.core.batch import keys_of
from afterwrite.core.batching import chunked, in_parallel
from afterwrite.core.items import Item, digest
from afterwrite_cli.local.streams import as_in_an_event
from afterwrite_cli.ops.dead_letters import HOLD_SECONDS as HOLD_SECONDS
from afterwrite_cli.ops.dead_letters import DeadLetters
from afterwrite_cli.places import Route
from afterwrite_cli.stack import Stack, queue_depth

_CURE = "Mend the cause that afterwrite logs shows, then redrive."
_MOST_COMPARED = 200


class Content(NamedTuple):
    keys: Any
    reason: str
    event: Item | None  # what redrives it


@dataclass(frozen=True)
class Failure:
    """Work that did not happen. Invoking `function` with `event` runs it again."""

    id: str
    function: str
    keys: Any
    reason: str
    event: Item | None
    remove: Callable[[], object] = field(repr=False)
    kind: set_aside.Kind | None = "gave up"  # None if it was stored without one
    trace: Sequence[str] = ()

    def summary(self) -> Item:
        """Give the fields that a list of failures shows."""
        about = {"id": self.id, "function": self.function, "kind": self.kind}
        return about | {"keys": self.keys, "reason": self.reason}


def count(stack: Stack) -> int:
    """Count the failures without reading them, so that no dead letter is hidden."""
    places = stack.failure_places
    stored = sum(1 for bucket in places.buckets for _ in set_aside.stored_keys(bucket))
    return stored + sum(map(queue_depth, places.queues))


def count_repeats(stack: Stack) -> int:
    """Count the stored failures that are about the same item as another one.

    A bad payment is stored once by each function that read it. Only the first few are compared.
    """
    about = [
        json.dumps(failure.keys, sort_keys=True, default=str)
        for bucket in stack.failure_places.buckets
        for failure in in_parallel(
            partial(_stored, stack, bucket), islice(set_aside.stored_keys(bucket), _MOST_COMPARED)
        )
        if failure and failure.keys
    ]
    return len(about) - len(set(about))


@contextmanager
def opened(stack: Stack) -> Iterator[Iterator[Failure]]:
    """Give every failure in turn. Dead letters that were read stay hidden until this ends."""
    with DeadLetters() as dead_letters:
        yield _failures(stack, dead_letters)


def _failures(stack: Stack, dead_letters: DeadLetters) -> Iterator[Failure]:
    for bucket in stack.failure_places.buckets:
        # Listed first, so that what a redrive stores meanwhile is not run again at once.
        for keys in chunked(list(set_aside.stored_keys(bucket)), 16):
            yield from filter(None, in_parallel(partial(_stored, stack, bucket), keys))
    for url, routes in stack.failure_places.queues.items():
        for message in dead_letters.read(url):
            function, content = _dead_letter(stack, routes, message)
            remove = partial(dead_letters.delete, url, message["MessageId"])
            yield Failure(message["MessageId"], function, *content, remove)


def _stored(stack: Stack, bucket: str, key: str) -> Failure | None:
    """Read one stored failure. An unreadable one is listed too, so that it hides no others."""
    remove = partial(aws.client("s3").delete_object, Bucket=bucket, Key=key)
    is_ours = key.startswith(set_aside.PREFIX)
    failure_id = (
        key.removeprefix(set_aside.PREFIX).removesuffix(".json") if is_ours else digest(key)
    )
    try:
        if (stored := set_aside.read_stored(bucket, key)) is None:
            return None
        if not is_ours:
            function = _logical_id(stack, stored["requestContext"]["functionArn"])
            return Failure(failure_id, function, *abandoned_batch(stored), remove)
        content = Content(stored["keys"], stored["reason"], stored["event"])
        kind, trace = stored.get("kind"), stored.get("trace", ())
        function = _logical_id(stack, stored["function"])
        return Failure(failure_id, function, *content, remove, kind, trace)
    except (ValueError, KeyError, TypeError):
        reason = f"s3://{bucket}/{key} cannot be read as a failure. Look at it, then discard it."
        return Failure(failure_id, "", {}, reason, None, remove, None)


def abandoned_batch(report: Item) -> Content:
    """Read the report that Lambda writes when it gives up on a batch or an asynchronous event."""
    condition = report["requestContext"]["condition"]
    if "requestPayload" in report:
        answer = report.get("responsePayload")
        cause = answer.get("errorMessage", condition) if isinstance(answer, dict) else condition
        return _asynchronous(report["requestPayload"], cause)
    payload, batch = report.get("payload"), report.get("DDBStreamBatchInfo", {})
    event = json.loads(payload) if isinstance(payload, str) else payload
    reason = f"Lambda gave up on {batch.get('batchSize', 'some')} records ({condition}). "
    if not event:
        return Content(batch, reason + "They were not kept: run verify --repair.", None)
    return Content([keys_of(record) for record in event["Records"]], reason + _CURE, event)


def _dead_letter(stack: Stack, routes: Sequence[Route], message: Item) -> tuple[str, Content]:
    """Read a dead letter, and find its function, since several may share the queue."""
    body: Item = {}
    with suppress(ValueError, TypeError):
        body = dict(json.loads(message["Body"]))
    if any(not route.source_queue for route in routes):
        with suppress(KeyError, TypeError):
            return _logical_id(stack, body["requestContext"]["functionArn"]), abandoned_batch(body)
    source = message.get("Attributes", {}).get("DeadLetterQueueSourceArn")
    route, *others = {route for route in routes if route.source_queue == source} or set(routes)
    keys = {k: v for k, v in body.items() if k != "text" and not isinstance(v, dict | list)}
    if others:
        return "", Content(keys, "It does not say which of several functions it was for.", None)
    if not route.source_queue:
        return route.function, _asynchronous(body, "it failed, or never started")
    event = {"Records": [_as_record(message, route.source_queue)]}
    return route.function, Content(keys, f"A job used up its retries. {_CURE}", event)


def _asynchronous(event: Any, cause: str) -> Content:
    return Content(event, f"A run gave up: {cause}. {_CURE}", event)


def _as_record(message: Item, source_queue: str) -> Item:
    attributes = {
        name: {key[0].lower() + key[1:]: value for key, value in attribute.items()}
        for name, attribute in as_in_an_event(message.get("MessageAttributes", {})).items()
    }
    return {
        "messageId": message["MessageId"],
        "body": message["Body"],
        "attributes": message.get("Attributes", {}),
        "messageAttributes": attributes,
        "eventSource": "aws:sqs",
        "eventSourceARN": source_queue,
    }


def _logical_id(stack: Stack, name_or_arn: str) -> str:
    name = name_or_arn.rpartition(":function:")[2].partition(":")[0]
    return next((logical for logical, its in stack.functions.items() if its == name), name)
