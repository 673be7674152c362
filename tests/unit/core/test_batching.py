import threading
from itertools import chain, count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.core import aws, batching
from afterwrite.core.batching import (
    Unfinished,
    chunked,
    in_parallel,
    packed,
    sharing_threads,
    until_done,
)
from afterwrite.core.deadline import check_deadline, deadline
from afterwrite.core.errors import OutOfTime

weights = st.lists(st.integers(0, 20))


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(batching, "pause", lambda seconds: None)


@given(weights, st.integers(1, 5))
def test_chunks_are_full_and_keep_the_order(things, size):
    chunks = list(chunked(things, size))
    assert list(chain(*chunks)) == things
    assert all(len(chunk) == size for chunk in chunks[:-1])


@given(weights, st.integers(1, 5), st.integers(1, 30))
def test_only_a_lone_thing_may_pass_the_capacity(things, size, capacity):
    chunks = list(packed(things, size, int, capacity))
    assert list(chain(*chunks)) == things
    assert all(0 < len(chunk) <= size for chunk in chunks)
    assert all(len(chunk) == 1 or sum(chunk) <= capacity for chunk in chunks)


def test_parallel_results_keep_the_order():
    assert in_parallel(str, range(100)) == [str(n) for n in range(100)]


def test_several_requests_are_in_flight_at_once():
    everyone = threading.Barrier(aws.IN_FLIGHT, timeout=60)
    turns = in_parallel(lambda _: everyone.wait(), range(aws.IN_FLIGHT))
    assert sorted(turns) == list(range(aws.IN_FLIGHT))


def test_an_error_stops_the_reading_of_an_endless_source():
    source = count()
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda n: 1 / n, source)
    assert next(source) <= 3 * aws.IN_FLIGHT


def test_workers_see_the_deadline():
    with deadline(lambda: 0), pytest.raises(OutOfTime):
        in_parallel(lambda _: check_deadline(), range(4))


def test_only_what_is_left_is_sent_again(no_waiting):
    sent = []
    until_done(lambda pending: sent.append(pending) or pending[1:], [1, 2, 3])
    assert sent == [[1, 2, 3], [2, 3], [3]]


def test_work_that_never_finishes_is_reported(no_waiting):
    with pytest.raises(Unfinished):
        until_done(lambda pending: pending, [1])


def test_backing_off_ends_at_the_deadline():
    with deadline(lambda: 0), pytest.raises(OutOfTime):
        until_done(lambda pending: pending, [1])


def test_calls_that_share_threads_start_no_more_than_one_call_would():
    with sharing_threads():
        used = {
            t for _ in range(20) for t in in_parallel(lambda _: threading.current_thread(), "ab")
        }
    assert len(used) <= aws.IN_FLIGHT
    assert not any(thread.is_alive() for thread in used)
