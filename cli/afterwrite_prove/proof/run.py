"""One run of a script: its writes are made, its faults strike, and an account is kept."""

import json
import random
import time
import traceback
import uuid
from collections import Counter, defaultdict
from datetime import timedelta
from functools import partial
from typing import Any

from botocore.exceptions import BotoCoreError

from afterwrite_prove.calls import Answer, Call, Reply
from afterwrite_prove.engine import START, on_failure
from afterwrite_prove.errors import NotModelled, Stalled
from afterwrite_prove.names import Json
from afterwrite_prove.process.tasks import Finished, Task, current_task
from afterwrite_prove.proof import effects
from afterwrite_prove.proof.account import Blow, Change, Changes, Dropped, Invocation
from afterwrite_prove.proof.redrive import redrive
from afterwrite_prove.proof.scope import Scope
from afterwrite_prove.proof.script import (
    IN_STEP,
    LATE,
    NEWEST_FIRST,
    OUTAGE,
    SLOW,
    STALE_READ,
    TWICE,
    Script,
    Upset,
)
from afterwrite_prove.proof.strikes import OUTAGE_SECONDS, lasting_strikes, strikes_for
from afterwrite_prove.proof.writes import make
from afterwrite_prove.services import values
from afterwrite_prove.spells import Spell
from afterwrite_prove.triggers.mapping import Trigger
from afterwrite_prove.triggers.streams import Shard
from afterwrite_prove.world import World

STALL_SECONDS = 3600

_STALL_ATTEMPTS = 20
_LONGEST_CHAIN = 50  # of invocations, each started by what the one before did
_SEQUENCE_GAP = 10**9
_OTHER_START = START + timedelta(hours=1, minutes=1, seconds=1.111111)
_OTHER_LAG_SECONDS = 2
_MOST_SCHEDULED_CALLS = 25  # for each write
_TURN_SECONDS = 0.00001  # so that no two invocations read the very same time
_MOST_LOOKS = 3  # at whether a run has rejoined the clean one


class Run(World):
    """Each `variant` has its own random numbers and ids. An odd one has another clock and lag.

    The run stops early once it has rejoined `clean`. No function gets the write on line `unsent`.
    """

    logs_errors = False

    def __init__(
        self,
        scope: Scope,
        script: Script,
        variant: int = 0,
        *,
        clean: "Run | None" = None,
        unsent: int | None = None,
    ) -> None:
        chance = random.Random(script.shuffle)
        shards = {0: 1, IN_STEP: 101, NEWEST_FIRST: 101}.get(script.shuffle, chance.randint(2, 5))
        start = _OTHER_START if variant % 2 else START
        super().__init__(scope.deployment, seed=variant, start=start, shards=shards)
        self.random, self.intercept = chance, self._strike
        self.left_out, self.stub_replies = scope.left_out, dict(scope.stubs)
        self.scope, self.script, self._variant = scope, script, variant
        self._clean, self._unsent = clean, unsent
        self.journal: list[int | Invocation] = []  # a write's line, or an invocation
        self.invocations: list[Invocation] = []
        self.landed: list[Upset] = []
        self.possible: list[Upset] = []
        self.lines: dict[str, int] = {}  # of the writes, by their records' numbers or message ids
        self.changes = Changes()
        self.dropped: list[Dropped] = []
        self.stall: str | None = None
        self.waiting = 0  # records, messages and events that were whole in a failure destination
        self.still_waiting = 0  # after a redrive, which only a run with faults has
        self.states: dict[int, object] = {}  # after each write, by line
        self.has_rejoined = False
        self._items: dict[tuple[str, str], Json] = {}
        self._given_up: list[tuple[str, Json]] = []
        self._is_redriving = False
        self._copies_left = 0  # in failure destinations, of what has been redriven
        self._made: Counter[tuple[str, str]] = Counter()
        self._running: dict[Task, Invocation] = {}
        self._attempts: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self._depths: dict[str, int] = {}  # by subject, or by the id() of an event
        self._replaying: Upset | None = None

    def play(self) -> "Run":
        with self:
            readers: dict[str, Any] = self.streams | self.queue_mappings
            for name, reader in readers.items():
                reader.enabled |= name in self.scope.turned_on
                if self.script.shuffle:
                    reader.batch_size = self._batch_size
            for mapping in self.streams.values():
                mapping.longest_pause = 300  # so that a stall is quick to see
            for queued in self.queue_mappings.values():
                function = self.deployment.functions[
                    self.deployment.reader_of(queued.settings) or ""
                ]
                if str(function.get("ReservedConcurrentExecutions")) == "1":
                    queued.free = 1
            try:
                self._live()
            except Stalled as stall:
                self.stall = str(stall)
            self.possible = list(filter(self._is_worth_trying, self.possible))
            found = {} if self.has_rejoined else effects.effects_of(self)
            began = self.start.timestamp()
            self.outcome = effects.Outcome(found, began, time.time() - began)
        return self

    @property
    def batch_sizes(self) -> set[tuple[str, int]]:
        return {(each.function, len(each.subjects)) for each in self.invocations}

    def choose(self, ready: list[Trigger]) -> Trigger:
        if self.script.shuffle:
            self.wait(_TURN_SECONDS)
        tasks = [each for each in ready if isinstance(each, Task)]
        if self.script.shuffle == IN_STEP:
            idle = [each for each in ready if each not in tasks]
            return idle[0] if idle else min(tasks, key=Task.due_at)
        shards = [each for each in ready if isinstance(each, Shard) and each.unread]
        if self.script.shuffle == NEWEST_FIRST and (tasks or shards):
            return tasks[0] if tasks else max(shards, key=_next_in)
        return super().choose(ready)

    def _is_worth_trying(self, upset: Upset) -> bool:
        if upset.kind == SLOW:  # to one that never asks how long it has, this is just a death
            return self._functions[upset.function].watches_its_time
        # A write that a scheduled job does not see might as well have come just after it.
        return upset.kind != STALE_READ or upset.function not in self.scope.scheduled

    def _batch_size(self, available: int) -> int:
        is_alone = self.script.shuffle in (IN_STEP, NEWEST_FIRST)
        return 1 if is_alone else self.random.randint(1, available)

    def _live(self) -> None:
        for line in self.script.lines:
            was_struck, before = len(self.landed) == len(self.script.upsets), len(self.invocations)
            self._make(line)
            if self.script.together:
                continue
            self.settle()
            self.wait(1)
            if self.script == Script(self.script.lines) and not self._variant:
                self.states[line] = self._state()
            elif was_struck and self._is_as_clean(line, self.invocations[before:]):
                self.has_rejoined = True
                return
        for queue in self.services.queues.values():
            if self.script.shuffle == NEWEST_FIRST and not queue.is_fifo:
                queue.messages.reverse()
        self.settle()
        self._replay_late()
        self._redrive()  # first, so that what a schedule starts sees all the work
        self.fire_schedule()
        self.settle()
        self._redrive()
        for name, mapping in self.queue_mappings.items():
            if expired := [message.id for message in mapping.queue.expired]:
                function = self.deployment.reader_of(mapping.settings) or name
                self.dropped.append(Dropped(function, expired, "nothing"))

    def _state(self) -> object:
        left = len(self.dropped), effects.waiting_whole(self)
        return left, dict(self._items), effects.outside_tables(self)

    def _is_as_clean(self, line: int, latest: list[Invocation]) -> bool:
        """A fault may leave something in a warm function's memory, so that must run again first."""
        struck = {upset.function for upset in self.landed}
        if not self._clean or self.spells or len(self.states) == _MOST_LOOKS:
            return False
        if not struck <= {each.function for each in latest}:
            return False
        self.states[line] = self._state()
        return self.states[line] == self._clean.states.get(line)

    def _replay_late(self) -> None:
        """Only a failure destination gives anyone an old record to send again."""
        for name, mapping in self.streams.items():
            function = self.deployment.function_of(mapping.function_arn) or name
            for record in list(mapping.history) if on_failure(mapping.settings) else ():
                if late := self.lines.get(record["dynamodb"]["SequenceNumber"]):
                    self._replaying = self._upset(Upset(function, late, LATE))
                    if self._replaying:
                        mapping.replay([record])
                        self.settle()

    def _redrive(self) -> None:
        """A record that is kept is lost all the same, if the handler would now skip it."""
        waiting = effects.waiting_whole(self) - self._copies_left
        self.waiting = max(self.waiting, waiting)
        if waiting and self.landed:
            self._is_redriving, self.spells = True, []
            self._attempts.clear()
            given_up, self._given_up = self._given_up, []
            self._copies_left += redrive(self, given_up)
            self._is_redriving = False
        self.still_waiting = effects.waiting_whole(self) - self._copies_left

    def _make(self, line: int) -> None:
        """A write's record or message has the same sequence number and id in every run."""
        write, tables = self.scope.writes[line], self.services.tables
        tables.sequence = 10**20 + line * _SEQUENCE_GAP
        self._line = line
        if write.is_to_a_table or line != self._unsent:
            queue = self.services.queues.get(write.target)
            sent = len(queue.sent) if queue else 0
            make(self, write, line)
            for message in queue.sent[sent:] if queue else ():
                message.id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"write {line}"))
                self.lines[message.id] = line
        self.lines[str(tables.sequence)] = line
        self.journal.append(line)
        tables.sequence += self._variant
        self.wait(_OTHER_LAG_SECONDS if self._variant % 2 else 0)

    def _upset(self, upset: Upset) -> Upset | None:
        """Note that this could go wrong here, and say whether it does."""
        if self._is_redriving:
            return None
        self.possible.append(upset)
        if upset not in self.script.upsets:
            return None
        self.landed.append(upset)
        return upset

    def start_function(
        self, function: str, event: Any, finished: Finished, *, hops: int = 0
    ) -> None:
        self._made[function, "invocations"] += 1
        twice = Upset(function, self._made[function, "invocations"], TWICE)
        cause, self._replaying = self._replaying, None

        def first_ended(response: Any, error: BaseException | None) -> None:
            if error is None and self._upset(twice):
                self._start(function, event, finished, hops, twice)
            else:
                finished(response, error)

        self._start(function, event, first_ended, hops, cause)

    def invoke_later(self, function: str, event: Any, *, hops: int = 0) -> None:
        task = current_task()
        self._depths[str(id(event))] = self._running[task.leader].depth + 1 if task else 0
        super().invoke_later(function, event, hops=hops)

    def _start(
        self, function: str, event: Any, finished: Finished, hops: int, cause: Upset | None
    ) -> None:
        subjects = _subjects(event)
        attempts = self._attempts[function, subjects[0]] if subjects else []
        depth = max(self._depths.get(each, 0) for each in subjects or [str(id(event))])
        if len(attempts) >= _STALL_ATTEMPTS and time.time() - attempts[0] > STALL_SECONDS:
            raise Stalled(f"{function} is still failing after {len(attempts)} tries and an hour.")
        if depth > _LONGEST_CHAIN:
            raise Stalled(f"{function} is set going by what it caused, and nothing would stop it.")
        invocation = Invocation(function, event, subjects, bool(attempts), cause, depth)
        invocation.is_redrive = self._is_redriving and not attempts
        running = (self._running[task] for task in self.tasks if task in self._running)
        invocation.is_alongside = any(e.function == function and not e.site for e in running)
        for subject in subjects:
            self._attempts[function, subject].append(time.time())

        def ended(response: Any, error: BaseException | None) -> None:
            assert task.sandbox
            frames = reversed(list(traceback.walk_tb(error.__traceback__))) if error else []
            invocation.response, invocation.error = response, error
            invocation.site = task.sandbox.site(frames)
            finished(response, error)

        super().start_function(function, event, ended, hops=hops)
        task = self.tasks[-1]
        self._running[task] = invocation
        self.journal.append(invocation)
        self.invocations.append(invocation)

    def _answer(self, call: Call, task: Task | None) -> Reply:
        try:
            return super()._answer(call, task)
        except BotoCoreError:
            raise
        except Exception as error:  # the model's own, which must not become a finding
            raise NotModelled(f"The model failed on {call.operation}: {error!r}") from error

    def _strike(self, call: Call, answer: Answer) -> Reply:
        task = current_task()
        assert task and task.function and task.sandbox
        invocation, function = self._running[task.leader], task.function
        site, names = task.sandbox.site(traceback.walk_stack(None)), effects.receivers(self, call)
        self._check_tables(call, function)
        chosen = None
        invocation.sdk_retried |= call.attempt > 1
        if call.attempt == 1:
            self._count_call(function)
            strikes = strikes_for(call, self.services.tables) | lasting_strikes(call)
            for kind, strike in strikes.items():
                upset = Upset(function, self._made[function, "calls"], kind)
                if chosen is None and self._upset(upset):
                    chosen, name = strike, f"{call.operation} on {' and '.join(names)}"
                    invocation.blows.append(Blow(upset, name, call.service, strike.words, site))
                    if kind == OUTAGE:
                        until = time.time() + OUTAGE_SECONDS
                        self.spells.append(Spell(strike.fault, until, on=call.receiver))
        noted = partial(self._noted, Change(invocation, site, call, bool(chosen)), names, answer)
        return chosen.fault(call, noted) if chosen else noted(call)

    def _count_call(self, function: str) -> None:
        """A schedule's job may be far bigger than the writes, as a load generator is."""
        self._made[function, "calls"] += 1
        most = _MOST_SCHEDULED_CALLS * (len(self.scope.writes) + 4)
        is_over = self._made[function, "calls"] > most and not self.script.upsets
        if is_over and function in self.scope.scheduled:
            raise NotModelled(f"it made over {most} calls, too many to try faults at each.")

    def _noted(self, change: Change, names: list[str], answer: Answer, call: Call) -> Reply:
        """Answer the call, and note what it read or changed. `on_record` notes a table's items."""
        self._change = change
        reply = answer(call)
        if effects.is_read(self, call):
            change.invocation.read.update(names)
        elif call.service != "dynamodb" and reply[0] < 300:
            self.changes.note(change, *((name, None, None) for name in names))
            for queue in self.services.queues.values():
                for message in queue.messages:
                    if not message.receives and message.id not in self.lines:
                        self._depths.setdefault(message.id, change.invocation.depth + 1)
        return reply

    def _check_tables(self, call: Call, function: str) -> None:
        for table in call.targets() if call.service == "dynamodb" else ():
            if table not in self.services.tables.definitions:
                raise NotModelled(
                    f"{function} used the table {table}, which the template lacks. "
                    f"Declare it: --table {table}=KEY[,SORT]"
                )

    def on_record(self, table: str, record: Json) -> None:
        resource = self.deployment.resource_named(table) or table
        key = effects.shown(values.plain(record["dynamodb"]["Keys"]))
        _, old, new = self.services.tables.changes[table][-1]
        old, new = old or {}, new or {}
        self._items[resource, key] = new
        if not new:
            self.changes.deleted.add((resource, key, None))
        if current_task():
            names = [None, *(name for name in old | new if old.get(name) != new.get(name))]
            places = [(resource, key, name) for name in names]
            self.changes.note(self._change, (resource, None, None), *places)
            self._depths[record["dynamodb"]["SequenceNumber"]] = self._change.invocation.depth + 1
        elif self._line == self._unsent:
            return
        super().on_record(table, record)

    def on_giving_up(self, function: str, destination: str | None, failure: Json) -> None:
        is_pointer = "payload" in failure and not (destination or "").startswith("arn:aws:s3:")
        kept = "nothing" if not destination else "a pointer" if is_pointer else "everything"
        if kept == "everything":
            self._given_up.append((function, failure))
        elif "payload" in failure:
            self.dropped.append(Dropped(function, _subjects(json.loads(failure["payload"])), kept))
        task = current_task()
        latest = [each for each in self.invocations if each.function == function][-1:]
        for invocation in [self._running[task]] if task else latest:
            invocation.given_up = kept
        super().on_giving_up(function, destination, failure)


def _next_in(shard: Shard) -> int:
    return int(shard.unread[0]["dynamodb"]["SequenceNumber"])


def _subjects(event: Any) -> list[str]:
    records = event.get("Records", []) if isinstance(event, dict) else []
    names = (r.get("dynamodb", {}).get("SequenceNumber") or r.get("messageId") for r in records)
    return [name for name in names if name]
