"""Measure all that one effect uses: counts from the model, and CPU from the emulator."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from statistics import median

from benchmarks import emulated, model
from benchmarks.effects import DailyJob, Messages, Payments
from benchmarks.sides import PLAIN, SIDES


@dataclass(frozen=True)
class Work:
    """`effect`, less what `without` uses anyway, shared among `per`."""

    name: str
    effect: object
    per: int = 1
    without: object = None
    sample: "Work | None" = None  # a smaller one for the plain side, whose cost for each is flat
    is_slow: bool = False

    def counts(self, side):
        return self._share(side, lambda effect: model.counts(side, effect))

    def cpu(self, side):
        """Measure the CPU seconds of one run."""
        used = self._share(side, lambda effect: emulated.cpu_seconds(side, effect))
        return sum(used.values())

    def _share(self, side, measure):
        if side == PLAIN and self.sample:
            return self.sample._share(side, measure)
        used = Counter(measure(self.effect))
        used.subtract(measure(self.without) if self.without else {})
        return Counter({name: amount / self.per for name, amount in used.items()})


@cache
def usage(work, runs):
    """Measure a work on each side. The sides take turns, so a busy machine slows all alike."""
    warm_up()
    runs = min(runs, 3) if work.is_slow else runs
    turns = [[work.cpu(side) for side in SIDES] for _ in range(runs)]
    used = {side: work.counts(side) for side in SIDES}
    for side, seconds in zip(SIDES, zip(*turns, strict=True), strict=True):
        used[side]["CPU seconds"] = median(seconds)
    return used


@cache
def warm_up():
    for effect in (Payments(), DailyJob(1, due=1), Messages(2)):
        for side in SIDES:
            emulated.cpu_seconds(side, effect)
