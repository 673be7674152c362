"""Runs scripts, and says what is wrong with each outcome."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from afterwrite_prove.proof.comparison import Difference, Reference
from afterwrite_prove.proof.problems import Problem, drops_of, problem_of, stall_of
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.scope import Scope
from afterwrite_prove.proof.script import Script

_MORE_CLEAN_RUNS = 8


class Verdict(NamedTuple):
    run: Run
    problems: list[Problem]
    accepted: list[Problem]
    is_waiting: bool  # some work waited whole in a failure destination


class Clean(NamedTuple):
    run: Run
    reference: Reference


class Judge:
    """`repeats_ok` gives, by resource, the field by which its receiver drops repeats."""

    def __init__(self, scope: Scope, accept: Sequence[str], repeats_ok: Mapping[str, str]):
        self.scope, self._accept, self._repeats_ok = scope, accept, repeats_ok
        self.lines = tuple(scope.writes)  # the writes that are being proved
        self.by_batch: set[str] = set()  # resources that get one thing for each batch
        self._clean: dict[Script, Clean] = {}
        self.runs = self.faults = 0

    def clean(self, lines: tuple[int, ...], *, together: bool = False) -> Clean:
        """These writes with no fault: each handled before the next is made, or all at once."""
        if (script := Script(lines, together)) not in self._clean:
            first, second = (self.play(Run(self.scope, script, variant)) for variant in range(2))
            reference = Reference(first.outcome, second.outcome, self._repeats_ok)
            self._clean[script] = Clean(first, reference)
        return self._clean[script]

    def forget(self) -> None:
        """The scope has changed, so the clean runs must be made again."""
        self._clean.clear()

    @cached_property
    def left_to_chance(self) -> set[tuple[str, str | None]]:
        """The resources and paths on which the two clean runs agreed only by luck."""
        reference, script = self.clean(self.lines).reference, Script(self.lines)
        runs = (self.play(Run(self.scope, script, 2 + n)) for n in range(_MORE_CLEAN_RUNS))
        return {(d.resource, d.path) for run in runs for d in reference.differences(run.outcome)}

    def verdict(self, script: Script, *, logged: bool = False) -> Verdict:
        """A `logged` run goes to its end, and its logs have the tracebacks of errors."""
        clean = self.clean(script.lines).run
        if logged:
            run = Run(self.scope, script)
            run.logs_errors = True
            self.play(run)
        elif not script.upsets and not script.shuffle:
            run = self.clean(script.lines, together=script.together).run
        else:
            is_apart = not (script.together or script.shuffle)
            run = self.play(Run(self.scope, script, clean=clean if is_apart else None))
        if run.stall:
            return Verdict(run, [stall_of(run, run.stall)], [], False)
        if clean.stall or run.has_rejoined:
            return Verdict(run, [], [], False)
        found = [problem_of(each, run, clean) for each in self._differences(run)]
        gave_up = [{i.given_up for i in r.invocations} - {None, "everything"} for r in (run, clean)]
        is_waiting = run.waiting > clean.waiting and gave_up[0] <= gave_up[1]
        if run.dropped or (is_waiting and run.still_waiting > clean.waiting):
            found = [each for each in found if each.kind == "doubled"]  # the rest follow from that
        elif is_waiting:
            found = [each for each in found if each.kind != "different"]
        found += drops_of(run)
        accepted = [each for each in found if any(map(each.is_named_by, self._accept))]
        return Verdict(run, [each for each in found if each not in accepted], accepted, is_waiting)

    def _differences(self, run: Run) -> Iterator[Difference]:
        """How the run differs from the clean one, less what sharing batches alone explains."""
        script, apart = run.script, self.clean(run.script.lines).reference
        found = [d for d in apart.differences(run.outcome) if d.resource not in self.by_batch]
        if not (found or self.by_batch):
            return
        alike = self.clean(script.lines, together=script.together)
        own = found if not script.together else list(alike.reference.differences(run.outcome))
        places = {each[:4] for each in own}  # shape, resource, key and path
        yield from (each for each in found if script == alike.run.script or each[:4] in places)
        # What is made for each batch is compared only with a clean run of the same batches.
        if script.together and script.shuffle:
            if any(size > 1 for _, size in run.batch_sizes):
                return
            alike = self.clean(script.lines)
        if self.by_batch and run.batch_sizes <= alike.run.batch_sizes:
            differences = alike.reference.differences(run.outcome)
            yield from (each for each in differences if each.resource in self.by_batch)

    def play(self, run: Run) -> Run:
        run.play()
        self.runs, self.faults = self.runs + 1, self.faults + len(run.landed)
        return run
