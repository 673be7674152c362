"""The form in which each part of a stack reports to `afterwrite status`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from afterwrite.core.items import Item

_MOST_NAMED = 5


@dataclass(frozen=True)
class Report:
    """What one part of the stack has to say to `status`.

    `fields` go into the JSON, and `lines` are printed by their labels. Each entry of the two lists
    says what is the matter, and then the command that settles it.
    """

    fields: Item = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)
    # An effect that the pipeline owes and has not had. Any one makes `status` exit non-zero.
    needs_attention: list[str] = field(default_factory=list)
    # A choice for the office, such as what to do about a late tenant. The pipeline is healthy.
    to_decide: list[str] = field(default_factory=list)


def named(names: Sequence[str]) -> str:
    """Join names into one line: the first few, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more or "none"
