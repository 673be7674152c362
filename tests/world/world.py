"""One deployed stack, its clock and its scheduler. Calls are caught just before the socket."""

import importlib.util
import io
import json
import logging
import math
import os
import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, redirect_stdout
from datetime import UTC, datetime
from functools import cache, partial
from types import SimpleNamespace
from unittest.mock import patch

import boto3
import time_machine
from botocore import UNSIGNED
from botocore.retries.quota import RetryQuota
from ministack.services import dynamodb

from afterwrite.core import aws
from afterwrite.core.table import Table
from afterwrite.core.telemetry import logger
from afterwrite_cli import project
from tests.world import privacy, wire
from tests.world.deployment import STACK, arn, deployed
from tests.world.mappings import AsyncInvoke, QueueMapping, StreamMapping
from tests.world.services import Services
from tests.world.tasks import Task, current_task

START = datetime(2027, 1, 4, 12, tzinfo=UTC)
CALL_SECONDS = 0.005
MOST_HOPS = 15

_real_sleep = time.sleep
_active = SimpleNamespace(world=None, session=None)


class Broken(BaseException):
    """A rule of AWS or of ours was broken. Not an Exception, so no handler can hide it."""


class World:
    """`intercept(call, answer)` may stand between each call of a task and its answer."""

    def __init__(self, *, seed=0, start=START, shards=1, **parameters):
        self.deployment = deployed(**parameters)
        self.environment = self.deployment.environment
        self.random = random.Random(seed)
        self.seed, self.start, self.shards = seed, start, shards
        self.intercept = None
        self.tasks, self.calls, self.logs = [], Counter(), io.StringIO()
        self.records = defaultdict(list)
        self.streams, self._pollers = {}, []

    def __enter__(self):
        self._exit = ExitStack()
        enter = self._exit.enter_context
        self._clock = enter(time_machine.travel(self.start.timestamp(), tick=False))
        self.services = Services(self.deployment, self._on_record, self.invoke_later)
        enter(patch.dict(os.environ, self.environment | _OFFLINE))
        enter(patch.object(time, "sleep", self._sleep))
        enter(patch.object(aws, "IN_FLIGHT", 1))
        enter(patch.object(dynamodb, "_emit_stream_event", self.services.tables.changed))
        # The quota outlives a world, and a seed must replay alone.
        enter(patch.object(RetryQuota, "acquire", return_value=True))
        enter(patch.object(logger.registered_handler, "stream", self.logs))
        enter(patch.object(logging.getLogger(logger.name), "propagate", False))
        random.seed(self.seed)  # for the jitter of retries
        self._connect()
        self._map_events()
        return self

    def __exit__(self, kind, *_):
        _active.world = None
        self._exit.close()
        if kind is None:
            privacy.check(self.logs.getvalue(), self.records, self.services.texts)

    def items(self, table):
        return self.services.tables.items(table)

    def expire_items(self):
        """DynamoDB's TTL, which may come at any time after an item's moment."""
        for name, table in self.deployment.tables.items():
            attribute = table.get("TimeToLiveSpecification", {}).get("AttributeName")
            keys = [key["AttributeName"] for key in table["KeySchema"]]
            for item in self.items(name):
                if item.get(attribute, math.inf) < time.time():
                    Table(name).delete({key: item[key] for key in keys})

    def move_to(self, moment):
        seconds = moment.timestamp() if isinstance(moment, datetime) else moment
        if seconds > time.time():
            self._clock.move_to(seconds + 1e-6)

    def wait(self, seconds):
        self.move_to(time.time() + seconds)

    def step(self, *, patience=math.inf):
        """Let one task make one call, or start one. False if nothing is due within `patience`."""
        self.tasks = [task for task in self.tasks if not task.dead]
        pollers = self._pollers + [p for m in self.streams.values() for p in m.pollers()]
        due = [(task.wakes_at, task.resume) for task in self.tasks]
        due += [(poller.due_at(), poller.poll) for poller in pollers]
        soonest = min(at for at, _ in due)
        if soonest == math.inf or soonest > time.time() + patience:
            return False
        self.move_to(soonest)
        with redirect_stdout(self.logs):
            self.random.choice([act for at, act in due if at <= time.time()])()
        return True

    def settle(self, *, patience=math.inf):
        for _ in range(1_000_000):
            if not self.step(patience=patience):
                return
        raise Broken("the stack never came to rest")

    def start_function(self, function, event, finished, *, hops=0):
        settings = self.deployment.functions[function]
        if hops > MOST_HOPS and settings.get("RecursiveLoop") != "Allow":
            raise Broken(f"Lambda's loop detection would stop {function}")

        def work():
            context = SimpleNamespace(
                function_name=f"{STACK}-{function}",
                aws_request_id="request",
                get_remaining_time_in_millis=lambda: (task.times_out_at - time.time()) * 1000,
            )
            try:
                response = _handler(settings["CodeUri"])(json.loads(json.dumps(event)), context)
            except Exception as error:
                print(logging.Formatter().formatException((type(error), error, None)))
                raise
            return json.loads(json.dumps(response))

        task = Task(work, finished, function=function, timeout=settings["Timeout"], hops=hops + 1)
        self.tasks.append(task)

    def invoke(self, function, event):
        """The response and the error, once that invocation has ended."""
        outcome = []
        self.start_function(function, event, lambda *result: outcome.extend(result))
        while not outcome:
            task.pause(0.05) if (task := current_task()) else self.step()
        return outcome

    def invoke_later(self, name, event):
        function = name.removeprefix(f"{STACK}-")
        config = self.deployment.functions[function]["EventInvokeConfig"]
        queue = self._queue(config["DestinationConfig"]["OnFailure"]["Destination"])
        invoke = partial(self.start_function, function)
        self._pollers = [p for p in self._pollers if not isinstance(p, AsyncInvoke) or p.pending]
        self._pollers.append(
            AsyncInvoke(config, invoke, lambda f: queue.send(json.dumps(f)), event)
        )

    def fire_schedule(self):
        ((function, schedule),) = self.deployment.events("ScheduleV2")
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        event = schedule["Input"].replace("<aws.scheduler.scheduled-time>", now)
        self.invoke_later(function, json.loads(event))

    def metric(self, name):
        """The total that the functions have reported."""
        lines = [json.loads(line) for line in self.logs.getvalue().splitlines() if '"_aws"' in line]
        values = [line.get(name, 0) for line in lines]
        return sum(sum(value) if isinstance(value, list) else value for value in values)

    def _map_events(self):
        for function, settings in self.deployment.events("DynamoDB"):
            self.streams[function] = StreamMapping(
                settings,
                partial(self.start_function, function),
                partial(self._store_failure, function),
                function_arn=arn("lambda", f"function:{STACK}-{function}"),
                shards=self.shards,
            )
        for function, settings in self.deployment.events("SQS"):
            invoke = partial(self.start_function, function)
            self._pollers.append(QueueMapping(settings, invoke, self._queue(settings["Queue"])))

    def _queue(self, queue_arn):
        return self.services.queues[queue_arn.split(":")[-1]]

    def _store_failure(self, function, entry):
        bucket = self.streams[function].settings["DestinationConfig"]["OnFailure"]["Destination"]
        key = f"aws/lambda/{function}/{self.random.getrandbits(64):x}"
        self._authorize(function, [("s3:PutObject", f"{bucket}/{key}"), ("s3:ListBucket", bucket)])
        self.services.bucket[key] = json.dumps(entry)

    def _on_record(self, table, record):
        self.records[table].append(record)
        writer = task.function if (task := current_task()) else None
        for function, mapping in self.streams.items():
            if mapping.settings["Stream"].split("/")[1] == table:
                if function == writer and mapping.accepts(record):
                    raise Broken(f"a write of {function} passes its own filter")
                mapping.offer(record)

    def _authorize(self, function, permissions):
        for action, resource in permissions:
            if not self.deployment.allows(function, action, resource):
                raise Broken(f"{function}'s role does not allow {action} on {resource}")

    def _connect(self):
        _active.world = self
        if _active.session is None or _active.session is not boto3.DEFAULT_SESSION:
            aws.reconnect()
            _active.session = boto3.DEFAULT_SESSION
            _active.session.events.register("choose-signer", lambda **_: UNSIGNED)
            _active.session.events.register("before-send", lambda **e: _active.world._send(**e))

    def _send(self, request, event_name, **_):
        call, task = wire.Call.read(event_name, request), current_task()
        if task:
            task.pause()
        if task and task.function:
            self._authorize(task.function, call.permissions())
        self.calls[task and task.function, call.operation] += 1
        self.wait(CALL_SECONDS)
        answer = partial(self.services.answer, hops=task.hops if task else 0)
        reply = self.intercept(call, answer) if task and self.intercept else answer(call)
        return wire.response(*reply)

    def _sleep(self, seconds):
        if threading.current_thread() is not threading.main_thread():
            _real_sleep(seconds)
        elif task := current_task():
            task.pause(seconds)
        else:
            self.wait(seconds)


_OFFLINE = {
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_CONFIG_FILE": os.devnull,
}


@cache
def _handler(folder):
    spec = importlib.util.spec_from_file_location("app", project.ROOT / folder / "app.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.handler
