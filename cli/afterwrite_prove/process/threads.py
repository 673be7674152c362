"""A task's threads become tasks, so that their calls interleave on the model's clock."""

import math
import selectors
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import wraps
from types import SimpleNamespace
from typing import Any

from afterwrite_prove.process.tasks import Task, current_task

Start = Callable[[Task], object]
Replacement = tuple[Any, str, Any]

_real_lock, _real_select = threading.Lock, selectors.DefaultSelector.select
_POLL_SECONDS = 0.005


def replacements(start: Start) -> list[Replacement]:
    """What to replace while a world runs."""

    def submit(task: Task, pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        return _Pool.of(pool).submit(task, start, lambda: work(*args, **kwargs))

    def start_thread(task: Task, thread: Any) -> None:
        thread.ended = ended = threading.Event()
        start(task.thread(thread.run, lambda *_: ended.set()))

    modelled: list[Replacement] = [
        (ThreadPoolExecutor, "shutdown", _shut_down),
        (threading.Thread, "start", start_thread),
        (threading.Thread, "join", _join),
        (threading.Condition, "wait", _wait),  # under every Future, Event, Queue and Semaphore
        (threading, "Lock", lambda task: _Lock()),
        (selectors.DefaultSelector, "select", _select),  # where asyncio waits
    ]
    return [
        (ThreadPoolExecutor, "submit", in_tasks(_submit_in_turn, submit)),
        *((owner, name, in_tasks(getattr(owner, name), new)) for owner, name, new in modelled),
    ]


def _submit_in_turn(pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
    """A test's own pool runs its work at once, so that its writes come in one order."""
    future: Future[Any] = Future()
    _fulfil(future, lambda: work(*args, **kwargs))
    return future


def _fulfil(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)


def in_tasks(real: Callable[..., Any], modelled: Callable[..., Any]) -> Callable[..., Any]:
    """`modelled(task, ...)` when a task calls it, and `real(...)` when anything else does."""

    @wraps(real, updated=())
    def either(*args: Any, **kwargs: Any) -> Any:
        task = current_task()
        return real(*args, **kwargs) if task is None else modelled(task, *args, **kwargs)

    return either


class _Pool:
    """An executor's backlog, and how many workers are at it."""

    def __init__(self, most: int) -> None:
        self.most, self.workers = most, 0
        self.backlog: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self.closer: Task | None = None

    @classmethod
    def of(cls, executor: Any) -> "_Pool":
        if "modelled" not in vars(executor):
            executor.modelled = cls(executor._max_workers)
        pool: _Pool = executor.modelled
        return pool

    def submit(self, task: Task, start: Start, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self.backlog.append((future, work))
        if self.workers < self.most:
            self.workers += 1
            start(task.thread(self._work, self._worker_ended))
        return future

    def _work(self) -> None:
        while self.backlog:
            _fulfil(*self.backlog.popleft())

    def _worker_ended(self, *_: object) -> None:
        self.workers -= 1
        if self.closer and not self.workers:
            self.closer.wake()


def _shut_down(task: Task, executor: Any, wait: bool = True, cancel_futures: bool = False) -> None:
    pool = _Pool.of(executor)
    for future, _ in pool.backlog if cancel_futures else ():
        future.cancel()
    while wait and pool.workers:
        pool.closer = task
        task.pause(math.inf)


def _join(task: Task, thread: Any, timeout: float | None = None) -> None:
    thread.ended.wait(timeout)


def _wait(task: Task, condition: Any, timeout: float | None = None) -> bool:
    waiter = SimpleNamespace(release=task.wake, task=task)
    condition._waiters.append(waiter)
    held = condition._release_save()
    try:
        task.pause(math.inf if timeout is None else timeout)
        return waiter not in condition._waiters
    finally:
        if waiter in condition._waiters:
            condition._waiters.remove(waiter)
        condition._acquire_restore(held)


def _select(task: Task, selector: Any, timeout: float | None = None) -> Any:
    if timeout != 0:
        task.pause(_POLL_SECONDS)
    return _real_select(selector, 0)


class _Lock:
    """A task that finds it taken gives way, where a real lock would stop the whole process."""

    def __init__(self) -> None:
        self._lock = lock = _real_lock()
        self.release, self.locked = lock.release, lock.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if (task := current_task()) is None or not blocking:
            return self._lock.acquire(blocking, timeout)
        until = time.time() + timeout if timeout >= 0 else math.inf
        while not self._lock.acquire(False):
            if time.time() >= until:
                return False
            task.pause(_POLL_SECONDS)
        return True

    def _at_fork_reinit(self) -> None:
        self.__init__()  # type: ignore[misc]

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()


def is_main() -> bool:
    return threading.current_thread() is threading.main_thread()
