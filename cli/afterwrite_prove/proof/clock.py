"""Values that come from the clock. One may differ by as much as its run was delayed."""

from datetime import UTC, datetime
from typing import NamedTuple

from afterwrite_prove.proof.effects import Outcome

_UNITS = (1, 10**3, 10**6, 10**9)  # in a second
_ROUNDINGS = (3600, 60)


class Moment(NamedTuple):
    unit: int
    after_start: float  # seconds from the start of its run
    clean_seconds: float  # how long the clean run took
    rounding: int

    def fits(self, shown: str, run: Outcome) -> bool:
        if (number := _number(shown)) is None:
            return False
        off_by = abs(number / self.unit - run.began - self.after_start)
        return off_by <= max(run.seconds, self.clean_seconds) + self.rounding


def moment_in(
    first: str | None, second: str | None, runs: tuple[Outcome, Outcome]
) -> Moment | None:
    """The moment, if the value moved as the clock did between two clean runs."""
    early, late = _number(first or ""), _number(second or "")
    if early is None or late is None:
        return None
    moved = runs[1].began - runs[0].began
    for unit in _UNITS:
        gap = (late - early) / unit
        if _ROUNDINGS[0] <= gap <= moved + runs[1].seconds + _ROUNDINGS[1]:
            rounding = next((each for each in _ROUNDINGS if gap % each == 0), 1)
            return Moment(unit, early / unit - runs[0].began, runs[0].seconds, rounding)
    return None


def _number(shown: str) -> float | None:
    """A number as it is, and an ISO time in seconds since 1970."""
    text = shown.strip('"')
    try:
        return float(text)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
