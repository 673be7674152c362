"""What is wrong with a run: each difference as lost, doubled or different, and whose it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from afterwrite_prove.process.sandbox import Site
from afterwrite_prove.proof import cures, story
from afterwrite_prove.proof.account import Change, Invocation, Place
from afterwrite_prove.proof.comparison import Difference
from afterwrite_prove.proof.effects import fields_of
from afterwrite_prove.proof.run import Run


class Problem(NamedTuple):
    kind: str  # lost, doubled, different or stalled
    resource: str  # for a stall, or records that Lambda gave up on, the function
    path: str | None
    words: str
    function: str
    site: Site
    cure: str
    is_pinned: bool = False  # the mistake is at that very site, so another site is another one

    @property
    def name(self) -> str:
        """What --accept takes."""
        return f"{self.kind}:{self.resource}" + (f".{self.path}" if self.path else "")

    @property
    def mistake(self) -> tuple[object, ...]:
        """Problems that agree in this make one finding."""
        site = self.site if self.is_pinned else None
        return self.kind, self.resource, self.function, self.cure, site

    def is_named_by(self, given: str) -> bool:
        """With or without its kind, down to any depth, and with `*` for any text."""
        own = f"{self.name}.".casefold()
        pattern = ".*".join(map(re.escape, f"{given.strip().casefold()}.".split("*")))
        return any(re.match(pattern, name) for name in (own, own.split(":", 1)[1]))


def stall_of(run: Run, words: str) -> Problem:
    ended = [each for each in run.invocations if each.site]
    last = next((each for each in reversed(ended) if each.function in words.split()), ended[-1])
    assert last.site
    return Problem(
        "stalled",
        last.function,
        None,
        words,
        last.function,
        last.site,
        cures.for_a_stall(run, last),
    )


def drops_of(run: Run) -> Iterator[Problem]:
    """A record that is kept nowhere is lost, even if a later one happens to make up for it."""
    for function, subjects, kept in run.dropped:
        own = [each for each in run.invocations if each.function == function]
        failed = [each for each in own if set(subjects) & set(each.subjects)] or own
        sites = [blow.site for each in failed for blow in each.blows]
        site = [*sites, *(each.site for each in reversed(failed) if each.site)][0]
        where = "is nowhere" if kept == "nothing" else "is only in the stream, for a day"
        words = f"{function} never finished {story.records(run, subjects)}, which {where}."
        yield Problem(
            "lost", function, None, words, function, site, cures.for_a_drop(run, failed[0])
        )


def problem_of(difference: Difference, run: Run, clean: Run) -> Problem:
    resource, path = difference.resource, difference.path
    place = resource, difference.key, path and path.partition(".")[0]
    changes = run.changes.nearest(place)
    came_back = difference.shape == "extra" and _came_back(place, changes, run, clean)
    adds = bool(changes) and _adds(place, difference.value, changes[-1])
    kind = "different" if came_back else _kind(difference, adds, run, clean)
    struck = [change for change in changes if change.is_struck and kind == "doubled"]
    writers = [*struck, *changes[-1:], *clean.changes.nearest(place)[-1:]]
    authors = [(change.invocation, change.site) for change in writers]
    blows = [(each, blow.site) for each in run.invocations for blow in each.blows]
    # What is lost was lost where the fault struck. Anything else was wrongly written.
    authors = blows[-1:] + authors if kind == "lost" else authors + blows
    author, site = authors[0] if authors else _any_author(run, clean)
    cure = cures.COMES_BACK if came_back else cures.for_a_difference(run, kind, difference, author)
    if difference.shape == "missing" and not run.landed and _was_replaced(place, run, clean):
        cure = cures.SAME_KEY
    if cure in cures.OF_ONE_CALL:
        author, site = blows[-1]
    is_pinned = bool(struck) or cure in cures.OF_ONE_CALL
    return Problem(kind, resource, path, difference.words, author.function, site, cure, is_pinned)


def _any_author(*runs: Run) -> tuple[Invocation, Site]:
    return next((each, each.site) for run in runs for each in run.invocations if each.site)


def _was_replaced(place: Place, run: Run, clean: Run) -> bool:
    """Whether things whose keys vary are fewer, although as many were written."""
    is_keyed = any(thing.key for thing in run.outcome.effects.get(place[0], []))
    written, due = (len(each.changes.at.get(place, [])) for each in (run, clean))
    return is_keyed and place[1] is None and written >= due > 0


def _came_back(place: Place, changes: list[Change], run: Run, clean: Run) -> bool:
    """Whether an item that should not be there was written after its delete."""
    is_late = bool(changes) and changes[-1].invocation.is_late
    return place in run.changes.deleted or (is_late and place in clean.changes.deleted)


def _adds(place: Place, value: str | None, change: Change) -> bool:
    """Whether the value was built on the one before it, and not just copied from the record."""
    if change.adds_to(place[2] or ""):
        return True
    if place[0] not in change.invocation.read or value is None:
        return False
    sent = fields_of({"event": change.invocation.event}).values()
    return value.strip('"') not in {each.strip('"') for each in sent}


def _kind(difference: Difference, adds: bool, run: Run, clean: Run) -> str:
    """A wrong value is lost if it was written less often than it should be, and so on."""
    if difference.shape in ("missing", "repeated"):
        return "lost" if difference.shape == "missing" else "doubled"
    is_an_item = difference.shape == "changed" and difference.resource in run.deployment.tables
    place = difference.resource, difference.key if is_an_item else None, None
    changes = run.changes.at.get(place, [])
    more = len(changes) - len(clean.changes.at.get(place, []))
    if adds and run.script.together and not more > 0 and run.changes.repeats_a_record(place):
        # A batch may be summed up into one write, so fewer writes need not mean less.
        return "lost" if cures.swallowed(run) else "doubled"
    if more < 0:
        return "lost"
    usual = {change.site for change in clean.changes.nearest((difference.resource, None, None))}
    if more == 0 or any(change.site not in usual for change in changes):
        return "different"  # code that the clean run never reached repeats nothing
    if difference.shape == "extra":
        is_repeated = any(c.invocation.is_repeat or c.invocation.sdk_retried for c in changes)
        return "doubled" if difference.key and is_repeated else "different"
    is_disordered = changes[-1].invocation.is_late or (is_an_item and run.script.shuffle)
    return "different" if is_disordered and not adds else "doubled"
