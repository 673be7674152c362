"""The proof over many histories: python -m tests.proof.soak."""

import gc
import os
import random
import signal
import subprocess
import time
import traceback
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import Annotated

import typer

from afterwrite_cli import project
from afterwrite_cli.output import progress
from tests.proof import rentals_plans
from tests.proof.in_memory import problems_of
from tests.proof.trial import DOMAINS, Verdict, trial

_WAITING = 20  # histories for each process, so that a long one holds none of them up


def soak(
    histories: Annotated[int, typer.Option(help="How many, unless --faults is given.")] = 1000,
    faults: Annotated[int, typer.Option(help="Go on until this many are injected.")] = 0,
    first: Annotated[
        int | None, typer.Option(help="The first seed.", show_default="from the commit's hash")
    ] = None,
    domain: Annotated[str, typer.Option(help="Only this one, such as rentals or chat.")] = "",
    calm: Annotated[bool, typer.Option(help="No faults: a quick check of the rules.")] = False,
    in_memory: Annotated[
        bool, typer.Option(help="Only rentals' rules, on tables in memory: ten times as quick.")
    ] = False,
    processes: int = os.cpu_count() or 1,
):
    """Live seeded histories under faults. Ctrl-C prints the table so far."""
    tally, started = Tally(), time.monotonic()
    if (calm or in_memory) and faults:
        raise typer.BadParameter("--calm and --in-memory inject no faults; give --histories")
    live = _in_memory if in_memory else partial(trial, stormy=not calm)
    first = _seed_of_the_commit() if first is None else first
    print(f"First seed: {first}", flush=True)
    seeds = _seeds_from(first, domain)
    seeds = seeds if faults else islice(seeds, histories)
    pool = ProcessPoolExecutor(processes, initializer=_prepare)
    with suppress(KeyboardInterrupt), progress("Soaking") as show:
        for verdict, cpu_seconds in _in_order(pool, seeds, processes * _WAITING, live):
            tally.add(verdict, cpu_seconds)
            show(f"seed {verdict.seed}, {tally.injected.total():,} faults, {tally.failed} failed")
            if verdict.problems:
                print(verdict, flush=True)
            if 0 < faults <= tally.injected.total():
                break
    tally.print(time.monotonic() - started)
    print(f"Go on with: make soak ARGS='--first {tally.last_seed + 1}'")
    pool.shutdown(cancel_futures=True)
    raise typer.Exit(1 if tally.failed else 0)


class Tally:
    def __init__(self):
        self.histories = self.failed = self.cpu_seconds = self.last_seed = 0
        self.injected, self.counts, self.exempt, self.problems = (Counter() for _ in range(4))

    def add(self, verdict, cpu_seconds):
        self.histories += 1
        self.last_seed = verdict.seed
        self.failed += bool(verdict.problems)
        self.cpu_seconds += cpu_seconds
        self.injected.update(verdict.injected)
        self.counts.update(verdict.counts)
        self.exempt.update(verdict.exempt)
        self.problems.update(problem.partition(":")[0] for problem in verdict.problems)

    def print(self, seconds):
        tables = {"Faults in calls": self.injected, "Besides": self.counts, "Exempt": self.exempt}
        for title, counts in tables.items():
            print(title)
            for name, number in sorted(counts.items()) or [("nothing", 0)]:
                print(f"{number:>11,}  {name.replace('_', ' ')}")
        faults, problems = self.injected.total(), self.problems
        print(
            f"{self.histories:,} histories, {faults:,} injected faults: {problems['lost']} lost, "
            f"{problems['doubled']} doubled, "
            f"{problems.total() - problems['lost'] - problems['doubled']} broken rules"
        )
        per_cpu_second = faults / self.cpu_seconds if faults else 0
        print(f"{faults / seconds:.0f} faults a second, {per_cpu_second:.0f} a CPU second")


def _seed_of_the_commit():
    """Return a seed that nobody can have run before the code was committed."""
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=project.ROOT, text=True)
    return int(commit[:10], 16)


def _seeds_from(first, domain):
    names = [each.__name__.rpartition(".")[2] for each in DOMAINS]
    if domain and domain not in names:
        raise typer.BadParameter(f"--domain is one of {', '.join(sorted(set(names)))}")
    return (seed for seed in count(first) if domain in ("", names[seed % len(names)]))


def _in_order(pool, seeds, most, live):
    running = deque()
    for seed in seeds:
        running.append(pool.submit(_timed, seed, live))
        if len(running) == most:
            yield running.popleft().result()
    yield from (future.result() for future in running)


def _prepare():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(50_000)


def _in_memory(seed):
    problems = problems_of(rentals_plans.draw(random.Random(seed)), seed)
    return Verdict(seed, problems, options="--in-memory ")


def _timed(seed, live):
    started = time.process_time()
    try:
        verdict = live(seed)
    except Exception:  # one seed must not end a soak of hours
        verdict = Verdict(seed, [f"broken: {traceback.format_exc()}"])
    return verdict, time.process_time() - started


if __name__ == "__main__":
    typer.run(soak)
