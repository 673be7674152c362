"""Lambda's event source mappings and its asynchronous invoke, as AWS documents them.

Each has `due_at()`, when it next has work, and `poll()`, which starts one invocation.
"""

import json
import math
import time
import zlib
from collections import deque
from dataclasses import dataclass, field

from tests.world.filters import compile_pattern

STREAM_DEFAULTS = {
    "BatchSize": 100,
    "BisectBatchOnFunctionError": False,
    "FunctionResponseTypes": [],
    "MaximumRecordAgeInSeconds": -1,
    "MaximumRetryAttempts": -1,
}


def reported(response, known):
    """The identifiers that failed, or None if the response fails the whole batch."""
    failures = response.get("batchItemFailures") if isinstance(response, dict) else None
    names = [failure.get("itemIdentifier") for failure in failures or []]
    return names if all(name in known for name in names) else None


@dataclass
class Batch:
    records: list
    invocations: int = 0


@dataclass
class Shard:
    mapping: "StreamMapping"
    name: str
    unread: deque = field(default_factory=deque)
    retrying: deque = field(default_factory=deque)
    free_at: float = 0.0
    ages: bool = True  # False for a replay, whose records are old on purpose

    def due_at(self):
        return self.free_at if self.unread or self.retrying else math.inf

    def poll(self):
        settings = self.mapping.settings
        if not self.retrying:
            size = self.mapping.batch_size(min(settings["BatchSize"], len(self.unread)))
            self.retrying.append(Batch([self.unread.popleft() for _ in range(size)]))
        batch = self.retrying[0]
        age = time.time() - batch.records[0]["dynamodb"]["ApproximateCreationDateTime"]
        if self.ages and 0 <= settings["MaximumRecordAgeInSeconds"] < age:
            self._give_up("RecordAgeExceeded", {})
            return
        self.free_at = math.inf
        batch.invocations += 1
        self.mapping.invoke({"Records": batch.records}, self._finished)

    def _finished(self, response, error):
        settings, batch = self.mapping.settings, self.retrying[0]
        numbers = [record["dynamodb"]["SequenceNumber"] for record in batch.records]
        partial = "ReportBatchItemFailures" in settings["FunctionResponseTypes"]
        failed = None if error else reported(response, numbers) if partial else []
        self.free_at = 0.0
        if failed == []:
            self.retrying.popleft()
        elif failed and (checkpoint := numbers.index(min(failed, key=int))):
            self.retrying[0] = Batch(batch.records[checkpoint:])
        elif failed is None and settings["BisectBatchOnFunctionError"] and len(numbers) > 1:
            half = len(numbers) // 2
            self.retrying[0] = Batch(batch.records[half:])
            self.retrying.appendleft(Batch(batch.records[:half]))
        elif 0 <= settings["MaximumRetryAttempts"] < batch.invocations:
            context = {"statusCode": 200, "executedVersion": "$LATEST"}
            context["functionError"] = "Unhandled" if error else None
            self._give_up("RetryAttemptsExhausted", {"responseContext": context})
        else:
            self.free_at = time.time() + min(0.1 * 2**batch.invocations, 10)

    def _give_up(self, condition, context):
        batch = self.retrying.popleft()
        self.mapping.on_failure(
            context
            | {
                "version": "1.0",
                "requestContext": {
                    "functionArn": self.mapping.function_arn,
                    "condition": condition,
                    "approximateInvokeCount": batch.invocations,
                },
                "DDBStreamBatchInfo": {
                    "shardId": self.name,
                    "startSequenceNumber": batch.records[0]["dynamodb"]["SequenceNumber"],
                    "endSequenceNumber": batch.records[-1]["dynamodb"]["SequenceNumber"],
                    "batchSize": len(batch.records),
                },
                "payload": json.dumps({"Records": batch.records}),
            }
        )


class StreamMapping:
    """Order holds for one item only: AWS promises no more, so shards go by the whole key."""

    def __init__(self, settings, invoke, on_failure, *, function_arn="", shards=1):
        self.settings = STREAM_DEFAULTS | settings
        self.invoke, self.on_failure, self.function_arn = invoke, on_failure, function_arn
        filters = settings.get("FilterCriteria", {}).get("Filters", [])
        self.filters = [compile_pattern(each["Pattern"]) for each in filters]
        self.shards = [Shard(self, f"shard-{n}") for n in range(shards)]
        self.replays = []
        self.history = []
        self.batch_size = lambda available: available

    def accepts(self, record):
        return not self.filters or any(matches(record) for matches in self.filters)

    def offer(self, record):
        if self.accepts(record):
            key = json.dumps(record["dynamodb"]["Keys"], sort_keys=True).encode()
            self.shards[zlib.crc32(key) % len(self.shards)].unread.append(record)
            self.history.append(record)

    def replay(self, records):
        self.replays = [shard for shard in self.replays if shard.unread or shard.retrying]
        self.replays.append(Shard(self, "replay", deque(records), ages=False))

    def pollers(self):
        return self.shards + self.replays


class QueueMapping:
    def __init__(self, settings, invoke, queue):
        self.settings, self.invoke, self.queue = settings, invoke, queue

    def due_at(self):
        return min((message.visible_at for message in self.queue.messages), default=math.inf)

    def poll(self):
        messages = self.queue.receive(self.settings["BatchSize"])
        records = [
            {
                "messageId": message.id,
                "receiptHandle": message.handle,
                "body": message.body,
                "attributes": {"ApproximateReceiveCount": str(message.receives)},
                "eventSource": "aws:sqs",
            }
            for message in messages
        ]

        def finished(response, error):
            failed = None if error else reported(response, [message.id for message in messages])
            for record in records if failed is not None else []:
                if record["messageId"] not in failed:
                    self.queue.delete(record["receiptHandle"])

        if records:
            self.invoke({"Records": records}, finished, hops=max(m.hops for m in messages))


class AsyncInvoke:
    def __init__(self, config, invoke, on_failure, event):
        self.config, self.invoke, self.on_failure, self.event = config, invoke, on_failure, event
        self.invocations, self.next_at, self.pending = 0, 0.0, True

    def due_at(self):
        return self.next_at

    def poll(self):
        self.invocations, self.next_at = self.invocations + 1, math.inf
        self.invoke(self.event, self._finished)

    def _finished(self, response, error):
        if error and self.invocations <= self.config["MaximumRetryAttempts"]:
            self.next_at = time.time() + 60 * self.invocations
            return
        self.pending = False
        if error:
            failure = {"errorMessage": str(error) or "Task timed out"}
            self.on_failure({"requestPayload": self.event, "responsePayload": failure})
