"""Find jobs that have waited too long, and dead letters that are about to expire."""

import time
from collections.abc import Iterator
from itertools import islice

from afterwrite.core import aws
from afterwrite_cli.ops import metrics
from afterwrite_cli.ops.dead_letters import DeadLetters
from afterwrite_cli.report import Report
from afterwrite_cli.stack import Stack, queue_depth

_BACKLOG_SECONDS = 15 * 60
_NEAR_EXPIRY_HOURS = 4 * 24  # a long weekend
_MOST_READ = 1000


def queue_report(stack: Stack) -> Report:
    """Report each queue's depth, and any queue that needs attention."""
    depths = {name: queue_depth(url) for name, url in sorted(stack.queues.items())}
    needs_attention = []
    for name in filter(depths.get, depths):
        check = _expiry if stack.queues[name] in stack.failure_places.queues else _backlog
        needs_attention += list(check(stack, name))
    line = ", ".join(f"{name} {depth}" for name, depth in depths.items())
    return Report({"queues": depths}, {"Queues": line} if line else {}, needs_attention)


def _backlog(stack: Stack, queue: str) -> Iterator[str]:
    """Only jobs that are ready count: one that is hidden may be waiting out quiet hours."""
    url = stack.queues[queue]
    name, ready = url.rpartition("/")[2], _attribute(url, "ApproximateNumberOfMessages")
    if ready and (age := _oldest_seconds(stack, name)) > _BACKLOG_SECONDS:
        yield (
            f"{ready} jobs wait in {queue}, the oldest for {int(age / 60)} minutes: "
            "afterwrite logs; they go on once the cause is mended"
        )


def _oldest_seconds(stack: Stack, name: str) -> float:
    if not stack.emulator:
        return metrics.latest("AWS/SQS", "ApproximateAgeOfOldestMessage", QueueName=name) or 0
    mappings = stack.emulator.backlog().values()
    return max((m["seconds"] for m in mappings if m["source"].endswith(f":{name}")), default=0)


def _expiry(stack: Stack, queue: str) -> Iterator[str]:
    """A dead letter expires by when it was first sent, which CloudWatch's age does not tell."""
    url = stack.queues[queue]
    with DeadLetters() as dead_letters:
        read = islice(dead_letters.read(url), _MOST_READ)
        sent = [int(message["Attributes"]["SentTimestamp"]) / 1000 for message in read]
    if sent:
        hours = int((min(sent) + _attribute(url, "MessageRetentionPeriod") - time.time()) / 3600)
        if hours < _NEAR_EXPIRY_HOURS:
            yield (
                f"dead letters in {queue} start to expire in {max(hours, 0)} hours: "
                "afterwrite failures redrive"
            )


def _attribute(url: str, name: str) -> int:
    reply = aws.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=[name])
    return int(reply["Attributes"][name])
