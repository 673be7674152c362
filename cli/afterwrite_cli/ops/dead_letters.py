"""Read dead-letter queues. SQS can list only by receiving, which hides a message from others."""

from collections import defaultdict
from collections.abc import Iterator
from types import TracebackType
from typing import Self

from afterwrite.core import aws
from afterwrite.core.batching import chunked
from afterwrite.core.items import Item
from afterwrite_cli.stack import queue_depth

HOLD_SECONDS = 900


class DeadLetters:
    """Holds each message that it reads, and on leaving shows again those not deleted."""

    def __init__(self) -> None:
        self._handles: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        for url, handles in self._handles.items():
            for chunk in chunked(handles.values(), 10):
                entries = [
                    {"Id": str(n), "ReceiptHandle": handle, "VisibilityTimeout": 0}
                    for n, handle in enumerate(chunk)
                ]
                aws.client("sqs").change_message_visibility_batch(QueueUrl=url, Entries=entries)

    def read(self, url: str) -> Iterator[Item]:
        """Give each of a queue's messages once, and keep it hidden meanwhile."""
        handles = self._handles[url]
        while queue_depth(url) > len(handles):
            received = (
                aws.client("sqs")
                .receive_message(
                    QueueUrl=url,
                    MaxNumberOfMessages=10,
                    VisibilityTimeout=HOLD_SECONDS,
                    WaitTimeSeconds=2,
                    MessageSystemAttributeNames=["All"],
                    MessageAttributeNames=["All"],
                )
                .get("Messages", [])
            )
            new = [message for message in received if message["MessageId"] not in handles]
            handles |= {message["MessageId"]: message["ReceiptHandle"] for message in received}
            if not new:
                return
            yield from new

    def delete(self, url: str, message_id: str) -> None:
        """Delete a message that `read` has given."""
        handle = self._handles[url].pop(message_id)
        aws.client("sqs").delete_message(QueueUrl=url, ReceiptHandle=handle)
