"""The proof: clean runs, then every single fault, then seeded runs with several."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import Broken, NotLoaded
from afterwrite_prove.names import Json, chosen_among
from afterwrite_prove.proof import clean, story
from afterwrite_prove.proof.batching import made_by_batch
from afterwrite_prove.proof.judge import Judge
from afterwrite_prove.proof.problems import Problem
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.scope import Scope
from afterwrite_prove.proof.script import IN_STEP, NEWEST_FIRST, OUTAGE, Script
from afterwrite_prove.proof.shrinking import shrunk
from afterwrite_prove.proof.workers import Summary, summaries, summary_of
from afterwrite_prove.proof.writes import Write

SEEDED_RUNS = 100

_MOST_FAULTS = 4  # in one seeded run
_MOST_SET_ASIDE = 3  # times that writes which fail with no fault are taken out

Progress = Callable[[int, int, int], object]  # runs done, runs in all, and findings so far


@dataclass(frozen=True)
class Finding:
    kind: str
    name: str
    function: str
    file: str
    line: int
    steps: list[str]
    story: list[str]
    cure: str
    script: str


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    runs: int = 0
    faults: int = 0
    waiting: int = 0  # runs that left work whole in a failure destination
    accepted: Counter[str] = field(default_factory=Counter)  # runs, by the difference's name
    left_out: list[str] = field(default_factory=list)  # values that are not compared
    judged: list[str] = field(default_factory=list)  # functions
    unjudged: dict[str, str] = field(default_factory=dict)  # why, by function
    notes: list[str] = field(default_factory=list)
    logs: str = ""  # of a replay


class Proof:
    """One project under faults, for these writes. Raises Broken if it cannot judge."""

    def __init__(
        self,
        deployment: Deployment,
        writes: dict[int, Write],
        accept: Sequence[str] = (),
        *,
        only: Sequence[str] = (),
        stubs: Mapping[str, Json] | None = None,
        repeats_ok: Mapping[str, str] | None = None,
    ) -> None:
        self._scope = Scope.of(deployment, writes, stubs or {}, only)
        self._repeats_ok = {_resource(deployment, n): its for n, its in (repeats_ok or {}).items()}
        self._judge = Judge(self._scope, accept, self._repeats_ok)
        self._report, self._accept = Report(), accept
        self._seen: set[tuple[object, ...]] = set()
        self._accepted: set[Problem] = set()
        self._stubbed: set[str] = set()
        self._stubs_used: set[str] = set()

    def run(self, seeded_runs: int = SEEDED_RUNS, progress: Progress = lambda *_: None) -> Report:
        judge = self._judge
        if self._begin():
            bases = [judge.clean(judge.lines, together=each).run for each in (False, True)]
            self._weigh(summary_of(judge, bases[1].script))
            bases = bases[: 1 if bases[1].stall else len(judge.lines)]
            scripts = [b.script._replace(upsets=(upset,)) for b in bases for upset in b.possible]
            scripts += _seeded(bases, seeded_runs)
            for done, summary in enumerate(summaries(judge, scripts), 1):
                self._weigh(summary)
                progress(done, len(scripts), len(self._report.findings))
            self._report.notes += self._idle_options()
        if self._stubbed:
            self._report.notes.append(f"Stubs answered: {', '.join(sorted(self._stubbed))}.")
        return self._finished()

    def replay(self, script: Script) -> Report:
        """One run again, with its logs."""
        if unknown := set(script.lines) - set(self._scope.writes):
            raise NotLoaded(f"--replay names line {min(unknown)}, where there is no write now.")
        self._begin()
        self._report = Report()
        verdict = self._judge.verdict(script, logged=True)
        for problem in {each[:2]: each for each in reversed(verdict.problems)}.values():
            self._report.findings.append(_finding(verdict.run, problem))
        for upset in sorted(set(script.upsets) - set(verdict.run.landed)):
            self._report.notes.append(f"{upset} struck nothing: the code has changed. Prove anew.")
        self._report.logs = verdict.run.logs.getvalue()
        return self._finished()

    def _begin(self) -> bool:
        """Find a sound clean run, and describe it. False if there is none to put faults into."""
        judge, report = self._judge, self._report
        runs = list(self._clean_runs())
        run = runs[-1]
        judge.lines = run.script.lines
        if runs[0].stall and (failures := clean.never_working(runs)):
            raise clean.always_failed(runs[0], failures[0])  # most likely, the writes do not fit it
        if report.findings and (run.stall or run.dropped or not clean.has_effect(run)):
            report.notes.append("No fault was tried, as the writes fail without one.")
            return False
        clean.require_effect(run)
        if aside := [str(line) for line in self._scope.writes if line not in judge.lines]:
            report.notes.append(f"Faults were tried without these writes: {', '.join(aside)}.")
        report.unjudged, report.judged = clean.unjudged(run), sorted(run.changes.functions)
        report.left_out = judge.clean(judge.lines).reference.left_out()
        report.notes += clean.notes_on(run)
        judge.by_batch = made_by_batch(judge)
        for resource in sorted(judge.by_batch):
            report.notes.append(
                f"{resource} gets one thing for each batch, so it is compared only between runs "
                "that have the same batches."
            )
        return True

    def _clean_runs(self) -> Iterator[Run]:
        """A write that fails with no fault is a finding. It is then set aside, to hide no other."""
        for _ in range(_MOST_SET_ASIDE + 1):
            yield (run := self._clean_run())
            self._weigh(summary_of(self._judge, run.script))
            bad = self._failing_writes(run) if run.stall or run.dropped else set()
            if not bad or bad >= set(run.script.lines):
                return
            self._judge.lines = tuple(line for line in run.script.lines if line not in bad)

    def _clean_run(self) -> Run:
        """A scheduled function that cannot run is left out, and does not stop the proof."""
        while True:
            try:
                run = self._judge.clean(self._judge.lines).run
                clean.require_success(run)
                return run
            except Broken as broken:
                function = broken.function or ""
                if function not in self._scope.scheduled - self._scope.left_out.keys():
                    raise
                self._scope.left_out[function] = str(broken).rstrip(".")
                self._judge.forget()

    def _failing_writes(self, run: Run) -> set[int]:
        """Those whose records were dropped, or else the one in whose turn things went wrong."""
        subjects = [subject for each in run.dropped for subject in each.subjects]
        if lines := {run.lines[subject] for subject in subjects if subject in run.lines}:
            return lines
        line = 0
        for entry in run.journal:
            if isinstance(entry, int):
                line = entry
            elif set(entry.subjects) & set(subjects):
                break
        return {line}

    def _weigh(self, summary: Summary) -> None:
        """One finding for each mistake, from the first run that shows it."""
        report, script = self._report, summary.script
        report.waiting += summary.is_waiting
        report.accepted.update({each.name for each in summary.accepted})
        self._accepted.update(summary.accepted)
        self._stubbed |= summary.stubbed
        self._stubs_used |= summary.stubs_used
        for problem in summary.problems:
            if problem.mistake in self._seen or self._is_left_to_chance(problem):
                continue
            if script.is_tangled and problem[:2] in self._seen:
                continue  # its cause cannot be told from those that are known
            run, smallest = shrunk(self._judge, self._judge.verdict(script).run, problem)
            if smallest.mistake not in self._seen:
                report.findings.append(_finding(run, smallest))
            for each in (problem, smallest):
                self._seen |= {each.mistake, each._replace(is_pinned=False).mistake, each[:2]}

    def _is_left_to_chance(self, problem: Problem) -> bool:
        """Looked into only once something differs, so that a pass costs no further runs."""
        if problem.resource == problem.function:
            return False
        if (problem.resource, problem.path) not in self._judge.left_to_chance:
            return False
        name = f"{problem.resource}.{problem.path}"
        if problem.path is None:
            name = f"the count of {problem.resource}"
        if name not in self._report.left_out:
            self._report.left_out.append(name)
        return True

    def _idle_options(self) -> Iterator[str]:
        for name in self._accept:
            if not any(problem.is_named_by(name) for problem in self._accepted):
                yield f"--accept {name} matched no difference."
        reference = self._judge.clean(self._judge.lines).reference
        for resource, name in self._repeats_ok.items():
            if not reference.has_ids(resource):
                yield f"--repeats-ok {resource}={name} matched no field of any message."
        for name in sorted(self._scope.stubs.keys() - self._stubs_used):
            yield f"The stub {name} matched no call."

    def _finished(self) -> Report:
        self._report.runs, self._report.faults = self._judge.runs, self._judge.faults
        return self._report


def _resource(stack: Deployment, given: str) -> str:
    """Its logical id. A host, a service or another stack's topic has none, and stays as given."""
    try:
        own = [*stack.queues, *stack.topics, *stack.buses]
        return chosen_among(own, given, "resource", stack.name)
    except NotLoaded:
        return given


def _seeded(bases: list[Run], count: int) -> Iterator[Script]:
    possible = [[each for each in base.possible if each.kind != OUTAGE] for base in bases]
    for seed in range(1, count + 1):
        chance = random.Random(seed)
        if seed in (IN_STEP, NEWEST_FIRST) or seed % 5 == 0:
            yield bases[-1].script._replace(shuffle=seed)
            continue
        at = -1 if seed % 4 else 0
        size = min(chance.randint(2, _MOST_FAULTS), len(possible[at]))
        upsets = tuple(chance.sample(possible[at], size))
        yield bases[at].script._replace(shuffle=seed, upsets=upsets)


def _finding(run: Run, problem: Problem) -> Finding:
    return Finding(
        problem.kind,
        problem.name,
        problem.function,
        story.path_of(problem.site),
        problem.site.line,
        story.steps(run, problem.words),
        story.story(run, problem.function, problem.words),
        problem.cure,
        str(run.script._replace(upsets=tuple(run.landed))),
    )
