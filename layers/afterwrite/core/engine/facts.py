"""Facts: the versions of a source item that are known, whatever order they arrived in."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from afterwrite.core.changes import seconds_in, version_at
from afterwrite.core.items import Item, compose_key

# A check reads the clock and then the item, so it may see a write that is up to this much later.
_LONGEST_CHECK_SECONDS = 900


class Group(NamedTuple):
    """The facts that are decided together, such as those of one property."""

    kind: str
    id: str

    @property
    def partition(self) -> str:
        return compose_key("group", self.kind, self.id)


class Version(NamedTuple):
    """What an item was from one write on. With no `value`, it is a tombstone."""

    id: str  # as `Change.version`, which orders the writes of one item
    value: Any
    found: bool = False  # seen in the table and not in a record, so its time is only a bound
    note: Any = None  # for the rules, on how it came; never compared

    @property
    def at(self) -> int:
        """In epoch seconds, by DynamoDB's clock."""
        return seconds_in(self.id)

    @classmethod
    def old_image(cls, record_version: str, value: Any) -> "Version":
        """What a record says the item was before it, for a fact that may have missed that."""
        seconds, _, sequence = record_version.partition("-")
        just_before = version_at(int(seconds), str(max(int(sequence) - 1, 0)))
        return cls(f"{just_before}+", value, found=True)

    @property
    def is_old_image(self) -> bool:
        return self.id.endswith("+")

    @property
    def is_from_a_check(self) -> bool:
        return self.found and not self.is_old_image


class Fact(NamedTuple):
    """The kept versions of one thing in a group, oldest first."""

    key: str
    versions: tuple[Version, ...] = ()
    source: Item | None = None  # the key of the app's item that it stands for, if there is one

    @property
    def value(self) -> Any:
        """The latest. None for a tombstone, or for a fact that was never filed."""
        return self.versions[-1].value if self.versions else None


class Filing(NamedTuple):
    """A version to add to a fact. With no version, the fact is erased and leaves no tombstone."""

    group: Group
    key: str
    version: Version | None
    source: Item | None = None


def with_filings(fact: Fact, filings: Iterable[Filing], most_versions: int) -> Fact:
    """Add versions to a fact. Adding one again changes nothing.

    The latest `most_versions` are kept. If that is over one, the first is among them.
    """
    by_id, source = {version.id: version for version in fact.versions}, fact.source
    for filing in filings:
        new, source = filing.version, source or filing.source
        if new is None:
            by_id.clear()
        # The same record may read differently after a setting or a rule has been mended.
        elif new.id not in by_id or (not new.found and new.value != by_id[new.id].value):
            by_id[new.id] = new
    versions = _without_explained([by_id[version_id] for version_id in sorted(by_id)])
    if len(versions) > most_versions:
        first = versions[:1] if most_versions > 1 else []
        versions = first + versions[len(first) - most_versions :]
    return Fact(fact.key, tuple(versions), source if versions else None)


def _without_explained(versions: Sequence[Version]) -> list[Version]:
    """Drop each found version that says nothing new, or that a record has since corrected."""
    kept: list[Version] = []
    for version, following in zip_longest(versions, versions[1:]):
        repeats = bool(kept) and kept[-1].value == version.value
        if version.is_old_image:  # it stays to vouch for what a check found
            is_explained = repeats and not kept[-1].is_from_a_check
        else:
            is_explained = version.found and (repeats or _came_too_early(version, following))
        if not is_explained:
            kept.append(version)
    return kept


def _came_too_early(found: Version, following: Version | None) -> bool:
    """Whether the next record shows that the item was not yet so at the found version's time."""
    if following is None or following.is_from_a_check:
        return False
    vouches = following.is_old_image and following.value == found.value
    return not vouches and following.at - found.at <= _LONGEST_CHECK_SECONDS
