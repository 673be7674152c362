"""Count an effect's requests, round trips and units on the model of Lambda."""

import time
from collections import Counter
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from afterwrite_prove import engine
from afterwrite_prove.process.tasks import current_task
from benchmarks.sides import deployment_of
from tests.world.world import World

REQUEST_SECONDS = 0.005
_BETWEEN_WRITES = 3600


class Model(World):
    """Every request takes `request_seconds`, and nothing else takes any time."""

    def __init__(self, side, request_seconds=REQUEST_SECONDS):
        super().__init__()
        self.deployment = deployment_of(side)
        self.request_seconds, self.used, self._busy_until = request_seconds, Counter(), 0.0
        self.intercept = self._timed
        self.watchers.append(self._note_status)

    def texts(self):
        return [sms.text for sms in self.services.texts]

    def measure(self, act):
        """Count what `act` sets off, until the stack is at rest."""
        self.settle()
        self.wait(_BETWEEN_WRITES)
        self.used = used = self.meter()
        began = time.time()
        act()
        self.settle()
        used["seconds"] = time.time() - began
        return Counter(used)

    def start_function(self, function, event, finished, *, hops=0):
        started = time.time()

        def ended(response, error):
            self.used[f"seconds in {function}"] += time.time() - started
            self.used["GB-seconds"] += (time.time() - started) * gigabytes(function)
            finished(response, error)

        if function in self.queue_mappings:
            self.used["queue requests"] += 2  # Lambda's receive and delete
        super().start_function(function, event, ended, hops=hops)

    def _note_status(self, table, _):
        if table == "TenantsTable":  # the last write there is the later of the two statuses
            self.used["round trips to statuses"] = self.used["round trips"]

    def _timed(self, call, answer):
        # Requests that are in flight together make one round trip.
        start, end = max(time.time(), self._busy_until), time.time() + self.request_seconds
        self.used["round trips"] += (end - start) / self.request_seconds
        self.used["queue requests"] += call.service == "sqs"
        self._busy_until = end
        current_task().pause(self.request_seconds)
        return answer(call)


def gigabytes(function):
    return int(deployment_of("ours").functions[function]["MemorySize"]) / 1024


def stream_readers(side):
    stack = deployment_of(side)
    streams = (its for its in stack.mappings.values() if ":dynamodb:" in its["EventSourceArn"])
    return {stack.function_of(mapping["FunctionName"]) for mapping in streams}


@contextmanager
def prepared(side, effect, request_seconds=REQUEST_SECONDS):
    with patch.object(engine, "CALL_SECONDS", 0), Model(side, request_seconds) as model:
        effect.prepare(model)
        yield model


@cache
def counts(side, effect):
    with prepared(side, effect) as model:
        used = model.measure(lambda: effect.act(model))
        effect.check(model)
    return used


def counts_of_a_retry(side, effect):
    """Count what is used when Lambda sends a finished batch again."""
    with prepared(side, effect) as model:
        model.settle()
        stream = model.streams["FanOutMessage"]
        earlier = len(stream.history)
        model.measure(lambda: effect.act(model))
        used = model.measure(lambda: stream.replay(stream.history[earlier:]))
        effect.check(model)
    return used
