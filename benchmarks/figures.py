"""One line of the report."""

from dataclasses import dataclass, field
from statistics import median


@dataclass
class Figure:
    work: str
    value: float
    unit: str
    spread: tuple[float, float] | None = None  # the lowest and highest run
    at_least: float | None = None
    at_most: float | None = None
    detail: dict = field(default_factory=dict)

    @classmethod
    def of(cls, work, runs, unit, **rest):
        return cls(work, median(runs), unit, (min(runs), max(runs)), **rest)

    def __str__(self):
        line = f"{self.work}: {_short(self.value)} {self.unit}"
        if self.spread:
            line += f" ({_short(self.spread[0])} to {_short(self.spread[1])})"
        if self.at_least is not None:
            line += f"; at least {self.at_least:g}: {_met(self.value >= self.at_least)}"
        if self.at_most is not None:
            line += f"; at most {self.at_most:g}: {_met(self.value <= self.at_most)}"
        details = ", ".join(f"{name} {_short(value)}" for name, value in self.detail.items())
        return f"{line}\n    {details}" if details else line


def _short(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _met(is_met):
    return "met" if is_met else "MISSED"
