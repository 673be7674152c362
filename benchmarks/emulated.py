"""Measure an effect's CPU: the real SDK, over HTTP, against the emulator in another process."""

import gc
import math
import os
import runpy
import time
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from afterwrite.chat.fan_out import effort
from afterwrite.core import aws
from afterwrite.core.batching import chunked
from afterwrite.core.items import to_wire
from afterwrite.core.table import Table
from afterwrite.core.telemetry import logger
from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import Home
from afterwrite_prove.names import stream_arn
from afterwrite_prove.triggers.mapping import filter_of
from benchmarks.effects import expect
from benchmarks.sides import OURS, deployment_of

_TABLES = ("Tenants", "Ledger", "Sms", "Chats", "Users", "Inbox", "Deliveries")
_QUEUES = {"SmsQueue": "SendSms", "FanOutQueue": "ContinueFanOut"}
_CONTEXT = SimpleNamespace(
    function_name="bench", aws_request_id="bench", get_remaining_time_in_millis=lambda: 900_000
)
_sequence = count(10**20)


@cache
def _emulator():
    """Started when it is first needed. It ends with this process."""
    folder = TemporaryDirectory(prefix="afterwrite-")
    emulator = Emulator(Home(Path(folder.name).resolve()))
    emulator.start(outlive_us=False)
    emulator.capture_this_process()  # only once, or we would pay for new clients and no peer would
    return emulator, folder


class Emulated:
    """Empty tables and queues. It calls the handlers itself, one at a time, as Lambda would."""

    def __init__(self, side):
        self.side, self.deployment, self.cpu = side, deployment_of(side), Counter()
        self.emulator, _ = _emulator()
        self.urls = {queue: _empty_queue(queue) for queue in _QUEUES}
        urls = {"SMS_QUEUE": self.urls["SmsQueue"], "FAN_OUT_QUEUE": self.urls["FanOutQueue"]}
        os.environ.update(self.deployment.environment | urls | self.emulator.variables())
        self._earlier_texts, self._written = len(self.emulator.texts()), {}
        _empty_tables({f"{name}Table": self.deployment.tables[f"{name}Table"] for name in _TABLES})

    def put(self, table, item):
        self._written.setdefault(table, []).append(item)

    def items(self, table):
        return list(Table(table).items())

    def texts(self):
        return [text["Message"] for text in self.emulator.texts()[self._earlier_texts :]]

    def fire_schedule(self):
        self.invoke("SendPaymentReminder", {})

    def settle(self):
        for function, event in self.stream_events():
            self.invoke(function, event)
        sqs = aws.client("sqs")
        for queue, function in _QUEUES.items() if self.side == OURS else ():
            url, size = self.urls[queue], self.deployment.mappings[f"{function}Queue"]["BatchSize"]
            while jobs := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=size).get(
                "Messages"
            ):
                left = self.invoke(function, {"Records": list(map(_queue_record, jobs))})
                for job in (job for job in jobs if job["MessageId"] not in left):
                    sqs.delete_message(QueueUrl=url, ReceiptHandle=job["ReceiptHandle"])

    def stream_events(self):
        """Writes what was put, and gives each function's batches."""
        written, self._written = self._written, {}
        for table, items in written.items():
            Table(table).put_many(items)
            keys = [key["AttributeName"] for key in self.deployment.tables[table]["KeySchema"]]
            records = [_stream_record(table, keys, item) for item in items]
            for mapping in self.deployment.mappings.values():
                if mapping["EventSourceArn"] == stream_arn(table):
                    function = self.deployment.function_of(mapping["FunctionName"])
                    for batch in chunked(filter(filter_of(mapping), records), mapping["BatchSize"]):
                        yield function, {"Records": batch}

    def invoke(self, function, event):
        """Call a handler and time it. Return the ids of the jobs that are to come back."""
        handler = _handler(self.side, function)
        with _as_on_lambda():
            start = time.process_time()
            response = handler(event, _CONTEXT) or {}
            self.cpu[function] += time.process_time() - start
        left = [failure["itemIdentifier"] for failure in response.get("batchItemFailures", [])]
        if function not in _QUEUES.values():
            expect(f"records that {function} left", left, [])
        return left


def cpu_seconds(side, effect):
    """Measure an effect's CPU by function. A first use includes the cold start."""
    stack = Emulated(side)
    effect.prepare(stack)
    stack.settle()
    stack.cpu.clear()
    effect.act(stack)
    stack.settle()
    effect.check(stack)
    return stack.cpu


@contextmanager
def _as_on_lambda():
    """Logs are written but not shown, and the collector does not walk the benchmark's own heap."""
    with (
        Path(os.devnull).open("w") as nowhere,
        redirect_stdout(nowhere),
        patch.object(logger.registered_handler, "stream", nowhere),
        patch.object(effort, "JOB_UNITS_A_SECOND", math.inf),  # resting takes no CPU
    ):
        gc.freeze()
        try:
            yield
        finally:
            gc.unfreeze()


@cache
def _handler(side, function):
    code = deployment_of(side).code(function)
    module, _, name = code.handler.partition(".")
    return runpy.run_path(str(code.folder / f"{module}.py"))[name]


def _empty_tables(definitions):
    dynamodb = aws.client("dynamodb")
    for name in dynamodb.list_tables()["TableNames"]:
        dynamodb.delete_table(TableName=name)
    for name, table in definitions.items():
        fields = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")
        dynamodb.create_table(TableName=name, **{f: table[f] for f in fields if f in table})


def _empty_queue(name):
    """Every measurement drains it."""
    return aws.client("sqs").create_queue(QueueName=name)["QueueUrl"]


def _stream_record(table, keys, item):
    change = {
        "Keys": to_wire({name: item[name] for name in keys}),
        "NewImage": to_wire(item),
        "SequenceNumber": str(next(_sequence)),
        "ApproximateCreationDateTime": int(time.time()),
    }
    return {"eventName": "INSERT", "eventSourceARN": stream_arn(table), "dynamodb": change}


def _queue_record(job):
    return {
        "messageId": job["MessageId"],
        "receiptHandle": job["ReceiptHandle"],
        "body": job["Body"],
    }
