"""All that decides one run, and its spelling for --replay."""

import re
from typing import NamedTuple, Self

from afterwrite_prove.errors import NotLoaded

TWICE, LATE, OUTAGE, SLOW, STALE_READ = "twice", "late", "outage", "slow", "stale-read"
# Two shuffles that chance would seldom give. In both, each record is a batch of its own,
# and items hardly ever share a shard.
IN_STEP, NEWEST_FIRST = 1, 2


class Upset(NamedTuple):
    """One fault. `number` counts the function's calls, or for TWICE its invocations.

    For LATE it is the line of the write whose record comes again after all the others.
    """

    function: str
    number: int
    kind: str

    def __str__(self) -> str:
        return f"{self.function}:{self.number}:{self.kind}"


class Script(NamedTuple):
    lines: tuple[int, ...]  # the writes to make
    together: bool = False  # all are made before any is handled, so that they share batches
    shuffle: int = 0  # a seed for shards, batch sizes and turns. With 0, order is kept
    upsets: tuple[Upset, ...] = ()

    @property
    def is_tangled(self) -> bool:
        """Whether more than one thing goes wrong. A shuffle counts as one."""
        return len(self.upsets) + bool(self.shuffle) > 1

    def __str__(self) -> str:
        manner = f"{'together' if self.together else 'apart'}:{self.shuffle}"
        return "/".join([",".join(map(str, self.lines)), manner, *map(str, self.upsets)])

    @classmethod
    def parse(cls, text: str) -> Self:
        shape = r"(\d+(?:,\d+)*)/(together|apart):(\d+)((?:/[\w.-]+:\d+:[\w-]+)*)"
        if not (found := re.fullmatch(shape, text.strip())):
            raise NotLoaded(f"--replay takes what a finding printed, not {text!r}")
        upsets = [each.split(":") for each in found[4].split("/")[1:]]
        return cls(
            tuple(map(int, found[1].split(","))),
            found[2] == "together",
            int(found[3]),
            tuple(Upset(function, int(number), kind) for function, number, kind in upsets),
        )
