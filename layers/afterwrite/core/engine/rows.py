"""How a group is stored: one head, and a row for each fact, in a table keyed by PK and SK."""

from typing import Any, NamedTuple

from afterwrite.core.engine.facts import Fact, Group, Version
from afterwrite.core.items import Item

HEAD = "!head"
FLAGGED_INDEX = "Flagged"
FLAG = "group"


class Head(NamedTuple):
    """A group's last decision. Every write to the group raises its revision."""

    revision: int = 0
    checksum: int = 0  # the sum of the revisions at which its rows were written
    summary: Any = None
    patch: Item | None = None
    stamp: int = 0  # that `patch` carries
    events: tuple[Any, ...] = ()  # still to publish
    # Other groups that its decisions changed, and that may still owe a patch or an event. Each is
    # [kind, id, revision]. A repeated record finishes their writes too.
    told: tuple[Any, ...] = ()
    unfinished: bool = False  # it has more results than one transaction could file
    flagged: bool = False


def head_key(group: Group) -> Item:
    return row_key(group, HEAD)


def row_key(group: Group, fact_key: str) -> Item:
    return {"PK": group.partition, "SK": fact_key}


def head_in(item: Item | None) -> Head:
    if item is None:
        return Head()
    return Head(
        revision=int(item["revision"]),
        checksum=int(item.get("checksum", 0)),
        summary=item.get("summary"),
        patch=item.get("patch"),
        stamp=int(item.get("stamp", 0)),
        events=tuple(item.get("events", ())),
        told=tuple(item.get("told", ())),
        unfinished=bool(item.get("unfinished")),
        flagged=bool(item.get("noted")),
    )


def head_item(group: Group, head: Head) -> Item:
    given = {name: value for name, value in head._asdict().items() if value}
    given |= {} if head.summary is None else {"summary": head.summary}
    if given.pop("flagged", False):
        given["noted"] = True
    if head.flagged or head.events:
        given["flagged"] = FLAG  # the key of a sparse index
    lists = {name: list(given[name]) for name in ("events", "told") if name in given}
    return head_key(group) | {"group": list(group)} | given | lists


def fact_in(key: str, row: Item | None) -> Fact:
    if row is None:
        return Fact(key)
    versions = (
        Version(each["id"], each.get("value"), "found" in each, each.get("note"))
        for each in row["versions"]
    )
    return Fact(key, tuple(versions), row.get("source"))


def row_item(group: Group, fact: Fact, revision: int) -> Item:
    versions = [
        {"id": version.id}
        | ({} if version.value is None else {"value": version.value})
        | ({"found": True} if version.found else {})
        | ({"note": version.note} if version.note else {})
        for version in fact.versions
    ]
    row = row_key(group, fact.key) | {"revision": revision, "versions": versions}
    return row | ({"source": fact.source, "group": list(group)} if fact.source else {})


def group_of(item: Item) -> Group | None:
    """Whose head this is, or whose fact of a source item. None for any other row."""
    return Group(*item["group"]) if "group" in item else None
