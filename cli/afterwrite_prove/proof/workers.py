"""Runs many scripts, on every core if there are enough of them to repay that."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from afterwrite_prove.proof.judge import Judge
from afterwrite_prove.proof.problems import Problem
from afterwrite_prove.proof.script import Script

_WORTH_FORKING_SECONDS = 3.0
_TRIAL_RUNS = 20
_CHUNK = 4

_inherited: list[Judge] = []  # by each worker, which is forked with the handlers' libraries loaded


class Summary(NamedTuple):
    """As much of a verdict as can pass between processes."""

    script: Script  # with only the faults that landed
    problems: list[Problem]
    accepted: list[Problem]
    is_waiting: bool
    stubbed: set[str]
    stubs_used: set[str]


def summary_of(judge: Judge, script: Script) -> Summary:
    run, problems, accepted, is_waiting = judge.verdict(script)
    stubs, landed = run.services.stubs, script._replace(upsets=tuple(run.landed))
    return Summary(landed, problems, accepted, is_waiting, stubs.called, stubs.used)


def summaries(judge: Judge, scripts: Sequence[Script]) -> Iterator[Summary]:
    """One for each script, in their order."""
    cores, spent = _cores(), 0.0
    for done, script in enumerate(scripts):
        left = len(scripts) - done
        if cores > 1 and done >= _TRIAL_RUNS and spent / done * left > _WORTH_FORKING_SECONDS:
            yield from _side_by_side(judge, scripts[done:], cores)
            return
        started = time.process_time()
        summary = summary_of(judge, script)
        spent += time.process_time() - started
        yield summary


def _side_by_side(judge: Judge, scripts: Sequence[Script], cores: int) -> Iterator[Summary]:
    _inherited[:] = [judge]
    ignoring_ctrl_c = signal.SIGINT, signal.SIG_IGN
    pool = ProcessPoolExecutor(
        cores, multiprocessing.get_context("fork"), signal.signal, ignoring_ctrl_c
    )
    try:
        for summary, runs, faults in pool.map(_work, scripts, chunksize=_CHUNK):
            judge.runs, judge.faults = judge.runs + runs, judge.faults + faults
            yield summary
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.clear()


def _work(script: Script) -> tuple[Summary, int, int]:
    (judge,) = _inherited
    judge.runs = judge.faults = 0
    return summary_of(judge, script), judge.runs, judge.faults


def _cores() -> int:
    if "fork" not in multiprocessing.get_all_start_methods():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
