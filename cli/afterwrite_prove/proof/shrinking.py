"""From a run that shows a problem to one with the fewest writes and faults that still shows it."""

from collections.abc import Iterator

from afterwrite_prove.proof.judge import Judge
from afterwrite_prove.proof.problems import Problem
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.script import LATE, Script

_MOST_RUNS = 400  # for one finding


def shrunk(judge: Judge, run: Run, problem: Problem) -> tuple[Run, Problem]:
    limit, cause = judge.runs + _MOST_RUNS, _cause(run)
    while True:
        for script in _simpler(judge, run.script._replace(upsets=tuple(run.landed))):
            if judge.runs > limit:
                return run, problem
            verdict = judge.verdict(script)
            same = [each for each in verdict.problems if each[:2] == problem[:2]]
            is_faultless = not (verdict.run.landed or run.script.shuffle)
            if (problem.is_pinned or is_faultless) and not run.script.is_tangled:
                # The simpler run may show a second mistake, which must not take this one's place.
                same = [each for each in same if each.mistake == problem.mistake]
            if same and _cause(verdict.run) == cause:
                run, problem = verdict.run, same[0]
                break
        else:
            return run, problem


def _cause(run: Run) -> object:
    """Leaving out a write can make a different stall, which is not this finding."""
    return run.stall and [type(each.error) for each in run.invocations if each.site][-1:]


def _simpler(judge: Judge, script: Script) -> Iterator[Script]:
    for upset in script.upsets:
        yield script._replace(upsets=tuple(each for each in script.upsets if each != upset))
    if script.shuffle:
        yield from _retimed(judge, script._replace(shuffle=0))
    size = len(script.lines) // 2
    while size:
        for at in reversed(range(0, len(script.lines), size)):
            lines = script.lines[:at] + script.lines[at + size :]
            if all(upset.number in lines for upset in script.upsets if upset.kind == LATE):
                yield from _retimed(judge, script._replace(lines=lines))
        size //= 2
    if script.together:
        yield from _retimed(judge, script._replace(together=False))


def _retimed(judge: Judge, script: Script) -> Iterator[Script]:
    """The same faults, moved up to make up for the calls that are no longer made."""
    counted = [upset.number for upset in script.upsets if upset.kind != LATE]
    first = min(counted, default=1)
    most = max((each.number for each in judge.clean(script.lines).run.possible), default=1)
    for by in range(max(0, first - most), first):
        moved = [u if u.kind == LATE else u._replace(number=u.number - by) for u in script.upsets]
        yield script._replace(upsets=tuple(moved))
    for other in range(1, 6) if script.shuffle and not counted else ():
        yield script._replace(shuffle=other)
