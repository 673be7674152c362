"""Steer a function through the scans that check its reactions. Backfill and verify both do this.

The items never leave AWS. Each invocation checks one page of one scan segment.
"""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

from afterwrite.core.audit import Checked, Drift
from afterwrite.core.batching import in_parallel, with_backoff
from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.items import Item, digest
from afterwrite.core.table import Table
from afterwrite.reactions.kind import FACTS_VARIABLE
from afterwrite_cli.ops.reactions import ask
from afterwrite_cli.output import Refusal
from afterwrite_cli.stack import Stack

DEFAULT_RATE = 500  # items a second, which a new on-demand table can bear
DEFAULT_SEGMENTS = 4
LARGEST_PAGE = 500

# What a scan finds is dated a second early, so it outranks only records that are older than this.
_SETTLING_SECONDS = 2


class Progress(NamedTuple):
    step: Item
    scanned: int  # about how many items this round read, including those of other kinds
    checked: Checked


@dataclass(frozen=True)
class Backfill:
    """With `repair` off it writes nothing. `fire` names the Once reactions that are to act."""

    stack: Stack
    function: str
    repair: bool = True
    fire: Collection[str] = ()
    rate: int | None = None
    segments: int = DEFAULT_SEGMENTS

    def steps(self) -> list[Item]:
        """List the scans, in order."""
        steps = with_backoff(partial(ask, self.stack, self.function, "plan"))["steps"]
        can_fire = [step["reaction"] for step in steps if step["fires"]]
        if unknown := set(self.fire) - set(can_fire):
            choices = ", ".join(can_fire) or "none"
            raise Refusal(f"{self.function} cannot fire {min(unknown)}. It can fire: {choices}")
        return [step for step in steps if not step["fires"] or step["reaction"] in self.fire]

    def bookmark(self) -> Bookmark:
        """Give the place of this very backfill. After a deploy, the rules may be others."""
        deployed = self.stack.configurations[self.function]
        code = (str(deployed.get(name)) for name in ("CodeSha256", "LastModified"))
        key = {"PK": "backfill", "SK": digest(*code, *sorted(self.fire))}
        return Bookmark(Table(self.stack.environment(self.function)[FACTS_VARIABLE]), key)

    def run(self, bookmark: Bookmark | None = None) -> Iterator[Progress]:
        """Check a page of each segment at a time. With a bookmark, go on from where that is."""
        steps, reached = self.steps(), bookmark.read() if bookmark else {}
        if self.repair:
            time.sleep(_SETTLING_SECONDS)
            if not reached:
                with_backoff(partial(ask, self.stack, self.function, "begin"))
        for number in range(int(reached.get("step", 0)), len(steps)):
            step = steps[number]
            # Where each segment goes on from: "" at its start, and None once it has ended.
            places = reached.pop("places", None) or [""] * (self.segments if step["table"] else 1)
            while any(place is not None for place in places):
                began = time.monotonic()
                places, progress = self._round(step, places)
                if bookmark:
                    bookmark.save(step=number, places=places)
                yield progress
                if pace := self.rate or (None if self.stack.emulator else DEFAULT_RATE):
                    time.sleep(max(0, progress.scanned / pace - (time.monotonic() - began)))
        if bookmark:
            bookmark.table.delete(bookmark.key)

    def _round(self, step: Item, places: list[str | None]) -> tuple[list[str | None], Progress]:
        largest = max(1, min(LARGEST_PAGE, (self.rate or LARGEST_PAGE**2) // len(places)))

        def page(segment: int) -> Item:
            if places[segment] is None:
                return {"after": None, "items": 0, "drift": [], "scanned": 0}
            request = {"reaction": step["reaction"], "number": step["number"]}
            request |= {"segment": [segment, len(places)], "after": places[segment]}
            sizes = (max(1, largest >> halvings) for halvings in count())

            def attempt() -> Item:
                size = next(sizes)  # a page that failed may have been too much for one invocation
                reply = ask(
                    self.stack, self.function, "page", size=size, repair=self.repair, **request
                )
                return reply | {"scanned": size if reply["after"] else reply["items"]}

            return with_backoff(attempt)

        pages = in_parallel(page, range(len(places)))
        drift = [Drift(**each) for its in pages for each in its["drift"]]
        checked = Checked(sum(its["items"] for its in pages), drift)
        scanned = sum(its["scanned"] for its in pages)
        return [its["after"] for its in pages], Progress(step, scanned, checked)
