"""Invocations and commands as tasks that pause at each AWS call, on a clock that we move."""

import contextvars
import math
import time

from greenlet import getcurrent, greenlet


class Died(BaseException):
    """The process is gone. Not an Exception, so no handler can catch it."""


class Task(greenlet):
    def __init__(self, work, finished, *, function=None, timeout=math.inf, hops=0):
        super().__init__()
        self.gr_context = contextvars.Context()
        self.work, self.finished = work, finished
        self.function = function  # None for an operator's command
        self.hops = hops  # what Lambda's loop detection counts
        self.times_out_at = time.time() + timeout
        self.wakes_at = 0.0
        self.killed = False

    def run(self):
        try:
            result, error = self.work(), None
        except (Exception, Died) as raised:
            result, error = None, raised
        self.finished(result, error)

    def resume(self):
        self.parent = getcurrent()
        self.switch()

    def pause(self, seconds=0.0):
        """Let others run. Raises Died if the time is up meanwhile."""
        if not self.killed:
            self.wakes_at = min(time.time() + seconds, self.times_out_at)
            self.parent.switch()
        if self.killed or time.time() >= self.times_out_at:
            self.die()

    def die(self):
        self.killed = True
        raise Died


def current_task():
    return task if isinstance(task := getcurrent(), Task) else None
