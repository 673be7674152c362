"""Everything that goes wrong while a history is lived."""

import random
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from botocore.exceptions import BotoCoreError, ClientError

from afterwrite.core.errors import TryAgain
from afterwrite_prove.random_faults import ANY_CALL, RandomFaults
from tests.world import faults
from tests.world.ops import Operator
from tests.world.tasks import Died, Task

_RATES = (0.1, 0.3, 0.4, 0.4)
_PUBLISH_RATE = 0.4  # the one call that cannot be made safe to repeat
_SERVICES = ("dynamodb", "dynamodb", "sqs", "sns", "s3", "lambda")
_MOST_STEPS = 3000
_GIVING_UP = "functions denied, with retries cut to two, until Lambda or SQS gives up"
_LONG_UPSETS_END = 6 * 3600  # into the day, so that the stack is at rest before the next


class Calm:
    """No faults: each write has its whole effect before the next is made."""

    def __init__(self, world):
        self.world = world
        self.injected, self.counts = Counter(), Counter()

    def before_writes(self):
        """After the day's calm writes."""

    def gust(self, day):
        """After each write."""
        self.world.settle()

    def blow_out(self, day):
        """After the day's last write."""
        self.world.settle()

    def struck(self, function):
        """How many of its calls may have gone wrong."""
        return self.injected.total()

    def excuse(self):
        """Why work may rightly be waiting for a redrive, if it may."""


class Storm(Calm):
    """Faults in calls, and around them replays, slowness, outages and an impatient operator."""

    def __init__(self, world, functions):
        super().__init__(world)
        self.functions = functions
        self.random = random.Random(f"storm {world.seed}")
        self.faults = RandomFaults(
            world,
            world.seed,
            self.random.choice(_RATES),
            rates={"Publish": _PUBLISH_RATE},
            any_call=(*ANY_CALL, faults.deadline),
        )
        self.injected, self.spells = self.faults.injected, []
        for mapping in world.streams.values():
            mapping.batch_size = partial(self.random.randint, 1)
            mapping.longest_pause = 900  # AWS gives no figure, and each retry costs CPU

    def gust(self, day):
        world, operator = self.world, Operator(self.world)
        world.intercept = self.faults
        upsets = {
            "replays": (0.2, self._replay),
            "spells of slow calls": (0.05, self._slowness),
            "spells of throttling": (0.05, self._throttling),
            "redrives during traffic": (0.05, partial(self._command, operator.redrive)),
            "repairs during traffic": (0.04, partial(self._command, self._repair)),
        }
        if time.time() < day.start.timestamp() + _LONG_UPSETS_END:
            upsets["outages of a service"] = (0.02, self._outage)
            upsets[_GIVING_UP] = (0.04, self._give_up)
        for name, (chance, upset) in upsets.items():
            if self.random.random() < chance:
                self.counts[name] += 1
                upset()
        self._steps(self.random.choice([0, 0, 3, 10, 40]), patience=20)

    def blow_out(self, day):
        self._replay()
        self._steps(_MOST_STEPS, patience=1000)
        self.world.intercept = None
        self.world.settle()
        for spell in self.world.spells:
            spell.end()
        self.counts["calls slowed or refused in those spells"] = sum(s.struck for s in self.spells)

    def struck(self, function):
        return self.faults.struck[function] + sum(spell.struck for spell in self.spells)

    def excuse(self):
        return "after retries were cut" if self.counts[_GIVING_UP] else None

    def _steps(self, count, patience):
        for _ in range(count):
            if not self.world.step(patience=patience):
                return

    def _replay(self):
        """Any old records, in any order."""
        for function, mapping in self.world.streams.items():
            if function in self.functions and mapping.history:
                mapping.replay(self.random.choices(mapping.history, k=self.random.randint(1, 3)))
        for mapping in self.world.queue_mappings.values():
            if mapping.queue.sent:
                mapping.queue.send(self.random.choice(mapping.queue.sent).body)

    def _slowness(self):
        self.spells.append(self.world.slow(self.random.choice([0.5, 1, 3, 7])))
        self.spells[-1].until = time.time() + self.random.choice([60, 600])

    def _throttling(self):
        target = self.random.choice(["dynamodb", "sqs", "sns", *self.world.deployment.tables])
        seconds = self.random.choice([2, 30, 180])
        self.spells.append(self.world.throttle(target, seconds=seconds))
        if seconds > 2:  # the SDK's own retries would only cost CPU
            self.spells[-1].fault = faults.past_retries(faults.throttled)

    def _outage(self):
        """Writes go on meanwhile, unless this waits it out."""
        hours = self.random.choice([0.1, 1, 4])
        self.spells.append(self.world.outage(self.random.choice(_SERVICES), hours=hours))
        self.spells[-1].fault = faults.past_retries(faults.unavailable)  # a third of the calls
        if self.random.random() < 0.5:
            self.world.run_for(hours * 3600)

    def _give_up(self):
        """With few retries allowed, a function's work soon waits for a redrive."""
        function, world = self.random.choice(self.functions), self.world
        with ExitStack() as limits:
            if stream := world.streams.get(function):
                limits.enter_context(patch.dict(stream.settings, MaximumRetryAttempts=2))
            if mapping := world.queue_mappings.get(function):
                few = mapping.queue.settings["RedrivePolicy"] | {"maxReceiveCount": 3}
                limits.enter_context(patch.dict(mapping.queue.settings, RedrivePolicy=few))
            self.spells.append(world.fail(None, faults.denied, times=1e9, function=function))
            limits.callback(self.spells[-1].end)
            world.run_for(1200)

    def _repair(self):
        Operator(self.world).verify(repair=True)

    def _command(self, work):
        def finished(_, error):
            if error and not isinstance(error, Died | ClientError | BotoCoreError | TryAgain):
                raise error

        self.world.tasks.append(Task(work, finished))
