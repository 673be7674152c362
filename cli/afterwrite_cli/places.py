"""Find the buckets and dead-letter queues in which a stack's failures land."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from afterwrite.core import aws


class Deployed(Protocol):
    """What this module reads of a stack."""

    @property
    def functions(self) -> dict[str, str]: ...
    @property
    def queues(self) -> dict[str, str]: ...
    @property
    def configurations(self) -> dict[str, dict[str, Any]]: ...
    def resources(self, kind: str) -> dict[str, str]: ...
    def environment(self, function: str) -> dict[str, str]: ...
    def mappings(self, function: str) -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class Route:
    """One way into a dead-letter queue or a bucket."""

    function: str
    source_queue: str | None = None  # its ARN; None for a stream batch or an asynchronous event


@dataclass(frozen=True)
class FailurePlaces:
    buckets: list[str]
    queues: dict[str, list[Route]]  # by URL


def queue_urls_by_name(stack: Deployed) -> dict[str, str]:
    """Give the stack's queues by their names, which a queue's ARN and its URL share."""
    return {url.rpartition("/")[2]: url for url in stack.queues.values()}


def find_failure_places(stack: Deployed) -> FailurePlaces:
    """Find the stack's own failure places. One from elsewhere may hold other stacks' failures."""
    own_buckets = stack.resources("AWS::S3::Bucket").values()
    own_queues = queue_urls_by_name(stack)
    buckets = {stack.environment(function).get("FAILURE_BUCKET") for function in stack.functions}
    # A failure that is sent to a queue which a function reads is a job, and is tried again.
    read = {m.get("EventSourceArn") for name in stack.functions for m in stack.mappings(name)}
    queues: dict[str, list[Route]] = {}
    for destination, route in _routes(stack, own_queues):
        service, name = destination.split(":")[2], destination.rpartition(":")[2]
        if service == "s3" and name in own_buckets:
            buckets.add(name)
        elif service == "sqs" and name in own_queues and destination not in read:
            queues.setdefault(own_queues[name], []).append(route)
    return FailurePlaces(sorted(filter(None, buckets)), queues)


def _routes(stack: Deployed, own_queues: dict[str, str]) -> Iterator[tuple[str, Route]]:
    """Give each way in which a function's work can fail, with the ARN of where it leads."""
    has_destinations = bool(stack.resources("AWS::Lambda::EventInvokeConfig"))
    for function, name in stack.functions.items():
        senders = stack.mappings(function)
        for source in (mapping.get("EventSourceArn", "") for mapping in senders):
            url = own_queues.get(source.rpartition(":")[2])
            if url and (dead_letters := _dead_letter_queue(url)):
                yield dead_letters, Route(function, source)
        if has_destinations:
            listed = aws.client("lambda").list_function_event_invoke_configs(FunctionName=name)
            senders += listed["FunctionEventInvokeConfigs"]
        for sender in senders:
            if arn := sender.get("DestinationConfig", {}).get("OnFailure", {}).get("Destination"):
                yield arn, Route(function)
        if arn := stack.configurations[function].get("DeadLetterConfig", {}).get("TargetArn"):
            yield arn, Route(function)


def _dead_letter_queue(url: str) -> str | None:
    reply = aws.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["RedrivePolicy"])
    policy: dict[str, str] = json.loads(reply.get("Attributes", {}).get("RedrivePolicy") or "{}")
    return policy.get("deadLetterTargetArn")
