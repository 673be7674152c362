"""Invocations, their threads and people's commands, as tasks that pause at each AWS call."""

import asyncio
import contextvars
import math
import time
from collections.abc import Callable
from typing import Any, NoReturn

from greenlet import getcurrent, greenlet

from afterwrite_prove.errors import Broken
from afterwrite_prove.process.sandbox import Sandbox

Finished = Callable[[Any, BaseException | None], object]

_MOST_DEATHS = 100
_abandoned: list["Task"] = []  # held for good, since collecting a task would run its code


class Died(BaseException):
    """The process is gone. Code that catches this can make no further call."""


class Task(greenlet):  # type: ignore[misc]
    """`finished(result, error)` is called at its end. A thread shares its leader's fate."""

    def __init__(
        self,
        work: Callable[[], Any],
        finished: Finished,
        *,
        function: str | None = None,
        timeout: float = math.inf,
        hops: int = 0,
    ) -> None:
        super().__init__()
        self.gr_context = contextvars.Context()
        self._work, self._finished = work, finished
        self.function = function  # None for a person's command
        self.hops = hops  # what Lambda's loop detection counts
        self.leader = self
        self.sandbox: Sandbox | None = None
        self.wakes_at = 0.0
        self._times_out_at = time.time() + timeout
        self._deaths = 0
        self._broken: Broken | None = None

    @property
    def times_out_at(self) -> float:
        return self.leader._times_out_at

    @times_out_at.setter
    def times_out_at(self, moment: float) -> None:
        self.leader._times_out_at = moment

    def thread(self, work: Callable[[], Any], finished: Finished) -> "Task":
        task = Task(work, finished, function=self.function, hops=self.hops)
        task.leader, task.sandbox = self.leader, self.sandbox
        return task

    def run(self) -> None:
        try:
            result, error = self._work(), None
        except (Exception, SystemExit, Died) as raised:
            result, error = None, raised
        if self.times_out_at == -math.inf:  # whatever it made of its death
            result, error = None, Died()
        self._finished(result, error)

    def due_at(self) -> float:
        return min(self.wakes_at, self.leader._times_out_at)

    def poll(self) -> None:
        """Run until its next pause."""
        self.parent = getcurrent()
        if self.sandbox is None:
            self.switch()
        else:
            with self.sandbox:
                self.switch()
        if broken := self._broken:
            self._broken = None
            raise broken

    def pause(self, seconds: float = 0.0) -> None:
        """Let others run. Raises Died if the time is up meanwhile."""
        if self.leader._times_out_at > -math.inf:
            self.wakes_at = time.time() + seconds
            self._give_way()
        if time.time() >= self.leader._times_out_at:
            self.die()

    def wake(self) -> None:
        self.wakes_at = 0.0

    def die(self) -> NoReturn:
        self.times_out_at = -math.inf
        self._deaths += 1
        if self._deaths > _MOST_DEATHS:  # it catches everything, in a loop
            _abandoned.append(self)
            self.leader, self.wakes_at, self._times_out_at = self, math.inf, math.inf
            self._finished(None, Died())
            self._give_way()
        raise Died

    def stop_the_world(self, broken: Broken) -> NoReturn:
        """`broken` is raised where the world is being run, out of the handler's reach."""
        broken.function = self.function
        self._broken = self._broken or broken
        self.die()

    def _give_way(self) -> None:
        assert self.parent is not None
        loop = asyncio._get_running_loop()  # it belongs to the thread, which all tasks share
        asyncio._set_running_loop(None)
        self.parent.switch()
        asyncio._set_running_loop(loop)


def current_task() -> Task | None:
    return task if isinstance(task := getcurrent(), Task) else None
