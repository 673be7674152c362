"""One line of the report: a quantity, for each side that has it."""

from dataclasses import dataclass

from benchmarks.sides import SIDES


@dataclass(frozen=True)
class Figure:
    work: str
    unit: str
    ours: float
    peer: float | None = None
    plain: float | None = None

    @property
    def ratio(self):
        """Ours, as a multiple of the peer's."""
        return self.ours / self.peer if self.peer else None


def lines_of(figures):
    """Lay figures out as a table, in which each work is named once."""
    yield _line("", [*SIDES, "ours/peer"])
    work = None
    for figure in figures:
        if figure.work != work:
            yield (work := figure.work)
        values = figure.ours, figure.peer, figure.plain, figure.ratio
        yield _line(f"  {figure.unit}", map(_short, values))


def _line(label, cells):
    return f"{label:<50}" + "".join(f"{cell:>11}" for cell in cells)


def _short(number):
    if number is None:
        return "-"
    return f"{number:,.0f}" if abs(number) >= 100 else f"{round(number, 4):.3g}"
