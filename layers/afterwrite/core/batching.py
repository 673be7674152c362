"""Many small pieces of work as few requests, several in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import chain, islice
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from afterwrite.core import aws
from afterwrite.core.deadline import pause
from afterwrite.core.errors import TryAgain, is_throttle

T = TypeVar("T")
R = TypeVar("R")

_in_worker = ContextVar("in_worker", default=False)
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


class Unfinished(TryAgain):
    """Part of the work is left: a batch was partly applied, or another writer came between."""


def chunked(things: Iterable[T], size: int) -> Iterator[list[T]]:
    source = iter(things)
    while chunk := list(islice(source, size)):
        yield chunk


def packed(
    things: Iterable[T], size: int, weigh: Callable[[T], int], capacity: int
) -> Iterator[list[T]]:
    """Like `chunked`, but a chunk of more than one thing also stays within `capacity`."""
    chunk: list[T] = []
    load = 0
    for thing in things:
        weight = weigh(thing)
        if chunk and (len(chunk) == size or load + weight > capacity):
            yield chunk
            chunk, load = [], 0
        chunk.append(thing)
        load += weight
    if chunk:
        yield chunk


def in_parallel(work: Callable[[T], R], things: Iterable[T]) -> list[R]:
    """`map` on threads. `things` is read lazily, and no work outlives the call, even on error."""
    source = iter(things)
    first = list(islice(source, 2))
    if len(first) < 2 or aws.IN_FLIGHT == 1 or _in_worker.get():
        return [work(thing) for thing in chain(first, source)]

    def as_worker(thing: T) -> R:
        _in_worker.set(True)
        return work(thing)

    results: list[R] = []
    running: deque[Future[R]] = deque()
    with sharing_threads() as pool:
        try:
            for thing in chain(first, source):
                if len(running) == 2 * aws.IN_FLIGHT:
                    results.append(running.popleft().result())
                running.append(pool.submit(copy_context().run, as_worker, thing))
        finally:
            wait(running)
        return results + [future.result() for future in running]


@contextmanager
def sharing_threads() -> Iterator[ThreadPoolExecutor]:
    """Have each `in_parallel` in the block use the same threads, as starting them costs CPU."""
    if pool := _pool.get():
        yield pool
        return
    with ThreadPoolExecutor(aws.IN_FLIGHT) as pool:
        token = _pool.set(pool)
        try:
            yield pool
        finally:
            _pool.reset(token)


def until_done(send: Callable[[Sequence[T]], Sequence[T]], pending: Sequence[T]) -> None:
    """Call `send`, which returns what is left, with backoff until nothing is."""

    def attempt() -> None:
        nonlocal pending
        pending = send(pending)
        if pending:
            raise Unfinished(f"{len(pending)} requests were still unfinished after backing off")

    if pending:
        with_backoff(attempt)


def with_backoff(attempt: Callable[[], R]) -> R:
    """Repeat `attempt` while it is throttled or raises Unfinished, up to ten times."""
    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, Unfinished) or is_throttle(error)),
        wait=wait_random_exponential(multiplier=0.025, max=2),
        stop=stop_after_attempt(10),
        sleep=pause,
        reraise=True,
    )(attempt)
