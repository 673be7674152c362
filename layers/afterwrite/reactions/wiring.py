"""Check that a function's reactions fit together, and put those that feed others first."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from afterwrite.reactions.kind import Kind
from afterwrite.reactions.rules import BadDeclaration


def in_order(reactions: Sequence[Kind]) -> list[Kind]:
    """Give the reactions so that each comes after those whose results it reads."""
    _refuse_clashes(reactions)
    feeders = {one: [other for other in reactions if _feeds(other, one)] for one in reactions}
    try:
        ordered = list(TopologicalSorter(feeders).static_order())
    except CycleError as error:
        cycle = " feeds ".join(reaction.name for reaction in error.args[1])
        raise BadDeclaration(
            f"These reactions would set each other going without end: {cycle}. "
            "Take the attribute that one writes out of the model that the next reads."
        ) from None
    for one in ordered:
        one.follow(feeders[one])
    return ordered


def _feeds(writer: Kind, reader: Kind) -> bool:
    return writer.writes is not None and any(map(writer.writes.overlaps, reader.reads))


def _refuse_clashes(reactions: Sequence[Kind]) -> None:
    for one in reactions:
        if not isinstance(one, Kind):
            raise BadDeclaration(f"Reactions takes Total, Copy, Rows and Once, and not {one!r}.")
        if one.writes and (
            keys := one.writes.items.key_types.keys() & (one.writes.attributes or ())
        ):
            raise BadDeclaration(f"{one.name} cannot write {min(keys)}, as that is a key.")
    for one, other in combinations(reactions, 2):
        if one.stamp == other.stamp:
            raise BadDeclaration(f"Two reactions are named {one.name}. Give one another `name`.")
        if one.writes and other.writes and one.writes.overlaps(other.writes):
            raise BadDeclaration(
                f"{one.name} and {other.name} would undo each other's writes to "
                f"{one.writes.items.variable}. Give each its own attribute, or its own items."
            )
