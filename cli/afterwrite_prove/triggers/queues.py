"""Lambda's mapping of an SQS queue."""

import math
from collections.abc import Callable
from typing import Any

from afterwrite_prove.names import REGION, Json
from afterwrite_prove.services.notifications import parsed_if_json
from afterwrite_prove.services.queues import Message, Queue, checksum
from afterwrite_prove.triggers.mapping import Invoke, filter_of, is_enabled, reported


class QueueMapping:
    def __init__(self, settings: Json, invoke: Invoke, queue: Queue) -> None:
        self.settings, self.invoke, self.queue = settings, invoke, queue
        self.enabled = is_enabled(settings)
        self.paused_until = 0.0
        self.batch_size: Callable[[int], int] = lambda available: available
        self.free = int(settings.get("ScalingConfig", {}).get("MaximumConcurrency", 1000))
        self._accepts = filter_of(settings)

    def due_at(self) -> float:
        if not (self.queue.messages and self.free and self.enabled):
            return math.inf
        return max(self.queue.due_at(), self.paused_until)

    def poll(self) -> None:
        most = min(int(self.settings.get("BatchSize", 10)), len(self.queue.messages))
        messages = self.queue.receive(self.batch_size(most))
        records = [record for record in map(self._record, messages) if self._keep(record)]

        def finished(response: Any, error: BaseException | None) -> None:
            self.free += 1
            names = [record["messageId"] for record in records]
            failed = None if error else reported(self.settings, response, names)
            for record in records:
                if failed is not None and record["messageId"] not in failed:
                    self.queue.delete(record["receiptHandle"])

        if records:
            self.free -= 1
            self.invoke({"Records": records}, finished, hops=max(m.hops for m in messages))

    def _keep(self, record: Json) -> bool:
        """Lambda deletes a message that the filter turns away."""
        if "FilterCriteria" not in self.settings:
            return True
        if not (kept := self._accepts(record | {"body": parsed_if_json(record["body"])})):
            self.queue.delete(record["receiptHandle"])
        return kept

    def _record(self, message: Message) -> Json:
        return {
            "messageId": message.id,
            "receiptHandle": message.handle,
            "body": message.body,
            "attributes": message.facts(),
            "messageAttributes": {
                name: {"stringValue": its.get("StringValue"), "dataType": its["DataType"]}
                for name, its in message.attributes.items()
            },
            "md5OfBody": checksum(message.body),
            "eventSource": "aws:sqs",
            "eventSourceARN": self.queue.arn,
            "awsRegion": REGION,
        }
