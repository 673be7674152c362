"""What runs a stack: its clock, its scheduler, its triggers, and the path of each call."""

import io
import json
import math
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

from afterwrite_prove import meter
from afterwrite_prove.calls import Answer, Call, Fault, Reply
from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import Broken, Stalled
from afterwrite_prove.functions import Function
from afterwrite_prove.names import Json, last_name
from afterwrite_prove.process.takeover import logged, takeover
from afterwrite_prove.process.tasks import Finished, Task, current_task
from afterwrite_prove.services.services import Services
from afterwrite_prove.services.stubs import is_telemetry, read_stubs
from afterwrite_prove.spells import Spell
from afterwrite_prove.triggers.asynchronous import AsyncInvoke
from afterwrite_prove.triggers.mapping import Trigger
from afterwrite_prove.triggers.queues import QueueMapping
from afterwrite_prove.triggers.streams import StreamMapping

START = datetime(2027, 1, 4, 12, tzinfo=UTC)
CALL_SECONDS = 0.005
MOST_HOPS = 15

_MOST_STEPS = 1_000_000
_one_caller = threading.RLock()


class Engine:
    """Of all that is due, `seed` chooses what goes next, one call at a time."""

    left_out: Collection[str] = ()  # functions that nothing starts
    logs_errors = True

    def __init__(
        self,
        deployment: Deployment,
        *,
        seed: int = 0,
        start: datetime = START,
        shards: int = 1,
        stubs: Mapping[str, Json] | Path | str | None = None,
    ) -> None:
        self.stub_replies = read_stubs(stubs) if stubs else {}
        self.deployment, self.environment = deployment, deployment.environment
        self.seed, self.start, self.shards = seed, start, shards
        self.random = random.Random(seed)
        self.intercept: Fault | None = None  # stands between each call of a task and its answer
        self.spells: list[Spell] = []
        self.tasks: list[Task] = []
        self.logs = io.StringIO()
        self.calls: Counter[tuple[str | None, str]] = Counter()  # by function and operation
        self.records: defaultdict[str, list[Json]] = defaultdict(list)  # by the table's name
        self.watchers: list[Callable[[str, Json], object]] = []  # told of each, as it is written
        # Mappings, by function. A function's second goes by the mapping's own logical id.
        self.streams: dict[str, StreamMapping] = {}
        self.queue_mappings: dict[str, QueueMapping] = {}
        self._events: list[AsyncInvoke] = []
        self._functions: dict[str, Function] = {}
        self._meters: list[tuple[tuple[str, ...], bool, Counter[str]]] = []
        self._lambda_is_back_at = 0.0
        self._side_by_side = 1

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._clock = stack.enter_context(
                takeover(
                    start=self.start,
                    seed=self.seed,
                    variables=self.environment,
                    logs=self.logs,
                    send=self._send,
                    start_task=lambda task: self.tasks.append(task),
                )
            )
            self.services = Services(self.deployment, self.on_record, self, self.stub_replies)
            self._map_events()
            stack.callback(self._end_tasks)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def move_to(self, moment: datetime | float) -> None:
        """Move the clock. Nothing runs meanwhile."""
        self._clock.move_to(moment.timestamp() if isinstance(moment, datetime) else moment)

    def wait(self, seconds: float) -> None:
        self._clock.move_to(time.time() + seconds)

    def step(self, *, patience: float = math.inf) -> bool:
        """Let one task make one call, or start one. False if nothing is due within `patience`."""
        self.tasks = [task for task in self.tasks if not task.dead]
        due: list[tuple[float, Trigger]] = [(task.due_at(), task) for task in self.tasks]
        triggers: list[Trigger] = [*self.queue_mappings.values(), *self._events]
        for mapping in self.streams.values():
            triggers += mapping.busy_shards()
        due += [(max(each.due_at(), self._lambda_is_back_at), each) for each in triggers]
        soonest, now = min([at for at, _ in due], default=math.inf), time.time()
        if soonest == math.inf or soonest > now + patience:
            return False
        if soonest > now:
            self._clock.move_to(soonest)
            now = time.time()
        ready = [each for at, each in due if at <= now]
        self._side_by_side = len(ready)
        logged(self.choose(ready).poll)
        return True

    def choose(self, ready: list[Trigger]) -> Trigger:
        return self.random.choice(ready)

    def settle(self, *, patience: float = math.inf) -> None:
        """Run until nothing is left to do, or nothing within `patience` seconds."""
        for _ in range(_MOST_STEPS):
            if not self.step(patience=patience):
                return
        raise Stalled("the stack never came to rest")

    def start_function(
        self, function: str, event: Any, finished: Finished, *, hops: int = 0
    ) -> None:
        if hops > MOST_HOPS and self.deployment.functions[function].get("RecursiveLoop") != "Allow":
            raise Stalled(f"Lambda's loop detection would stop {function}")
        if function not in self._functions:
            try:
                self._functions[function] = Function(
                    self.deployment, function, logs_errors=self.logs_errors
                )
            except Broken as broken:
                broken.function = function
                raise
        self.tasks.append(self._functions[function].invocation(event, finished, hops + 1))
        self._count(function, {"invocations": 1})

    def invoke(self, function: str, event: Any) -> tuple[Any, BaseException | None]:
        """The response and the error, once that invocation has ended."""
        outcomes, caller = [], current_task()

        def finished(response: Any, error: BaseException | None) -> None:
            outcomes.append((response, error))
            if caller:
                caller.wake()

        self.start_function(function, event, finished)
        while not outcomes:
            caller.pause(math.inf) if caller else self.step()
        return outcomes[0]

    def invoke_later(self, function: str, event: Any, *, hops: int = 0) -> None:
        function = self.deployment.function_of(function) or function
        if function in self.left_out:
            return
        settings = self.deployment.async_settings.get(function, {})
        invoke = partial(self.start_function, function, hops=hops)
        self._events = [each for each in self._events if each.pending]
        self._events.append(AsyncInvoke(settings, invoke, partial(self._drop, function), event))

    def on_record(self, table: str, record: Json) -> None:
        self.records[table].append(record)
        for watcher in self.watchers:
            watcher(table, record)
        for mapping in self.streams.values():
            if mapping.table == table:
                mapping.offer(record)

    def on_giving_up(self, function: str, destination: str | None, failure: Json) -> None:
        """Lambda has given up on a batch or an event. Only a bucket gets a batch's records."""
        if destination and destination.startswith("arn:aws:s3:"):
            key = f"aws/lambda/{function}/{self.random.getrandbits(64):x}"
            needed = {("s3:PutObject", f"{destination}/{key}"), ("s3:ListBucket", destination)}
            self._authorize(function, needed)
            self.services.buckets[last_name(destination)][key] = json.dumps(failure)
        elif destination:
            pointer = {name: value for name, value in failure.items() if name != "payload"}
            self.services.deliver(destination, pointer)

    def _drop(self, function: str, failure: Json) -> None:
        destination = on_failure(self.deployment.async_settings.get(function, {}))
        dead_letters = self.deployment.functions[function].get("DeadLetterConfig", {})
        if not destination and dead_letters:
            destination, failure = dead_letters["TargetArn"], failure["requestPayload"]
        self.on_giving_up(function, destination, failure)

    def _map_events(self) -> None:
        for logical_id, settings in self.deployment.mappings.items():
            function = self.deployment.reader_of(settings)
            if function is None or function in self.left_out:
                continue
            source, invoke = (
                settings.get("EventSourceArn", ""),
                partial(self.start_function, function),
            )
            if ":dynamodb:" in source:
                self.streams[logical_id if function in self.streams else function] = StreamMapping(
                    settings,
                    invoke,
                    partial(self.on_giving_up, function, on_failure(settings)),
                    function_arn=self.deployment.function_arn(function),
                    shards=self.shards,
                )
            elif ":sqs:" in source:
                mapping = QueueMapping(settings, invoke, self.services.queue(last_name(source)))
                name = logical_id if function in self.queue_mappings else function
                self.queue_mappings[name] = mapping

    def _send(self, call: Call) -> Reply:
        if (task := current_task()) is None:
            with _one_caller:  # a test may have real threads
                return self._answer(call, None)
        task.pause()
        try:
            return self._answer(call, task)
        except Broken as broken:
            task.stop_the_world(broken)

    def _answer(self, call: Call, task: Task | None) -> Reply:
        function = task.function if task else None
        if is_telemetry(call):
            return self.services.answer(call)
        self.calls[function, call.operation] += 1
        self.wait(CALL_SECONDS / self._side_by_side if task else CALL_SECONDS)
        answer: Answer = partial(self.services.answer, hops=task.hops if task else 0)
        if self._meters:
            self._count(function, {"requests": 1})
            answer = partial(self._metered, function, answer)
        if task and self.intercept:
            answer = _through(self.intercept, answer)
        if function:
            # What a role that it has assumed allows is not known.
            if self.services.is_modelled(call) and not self.calls[function, "AssumeRole"]:
                self._authorize(function, call.permissions())
            self.spells = [spell for spell in self.spells if not spell.is_over()]
            for spell in self.spells:
                if spell.strikes(call, function):
                    answer = _through(spell.fault, answer)
        return answer(call)

    def _authorize(self, function: str, permissions: set[tuple[str, str]]) -> None:
        for action, resource in permissions:
            if not self.deployment.allows(function, action, resource):
                raise Broken(f"{function}'s role does not allow {action} on {resource}")

    def _metered(self, function: str | None, answer: Answer, call: Call) -> Reply:
        reply, used = meter.measured(self.services.tables, call, answer)
        self._count(function, used)
        return reply

    def _count(self, function: str | None, used: dict[str, int]) -> None:
        for functions, everyone, totals in self._meters:
            if everyone or (function in functions if functions else function):
                totals.update(used)

    def _end_tasks(self) -> None:
        """Unwind what is still running while its calls still cannot leave."""
        for task in self.tasks:
            if task:  # it has started, and not ended
                task.times_out_at = -math.inf
                with suppress(Broken):
                    logged(task.poll)


def on_failure(settings: Json) -> str | None:
    """The ARN of a mapping's or an asynchronous invoke's failure destination."""
    destination = settings.get("DestinationConfig", {}).get("OnFailure", {}).get("Destination")
    return str(destination) if destination else None


def _through(fault: Fault, answer: Answer) -> Answer:
    return lambda call: fault(call, answer)
