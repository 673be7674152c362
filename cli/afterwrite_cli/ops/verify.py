"""Compare derived data with its source: each of our parts, and each function of reactions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from afterwrite.core.audit import Checked, Drift
from afterwrite_cli.errors import in_words
from afterwrite_cli.ops.backfill import Backfill
from afterwrite_cli.parts import Part
from afterwrite_cli.stack import Stack


def audit(
    settings: Mapping[str, str], parts: Iterable[Part], *, repair: bool
) -> Iterator[tuple[str, Checked]]:
    """Give each page of results, with its part's name. A check that breaks off is a difference."""
    for part in parts:
        yield from _to_its_end(part.name, partial(part.audit, settings, repair=repair))


def audit_reactions(
    stack: Stack, functions: Iterable[str], *, repair: bool
) -> Iterator[tuple[str, Checked]]:
    """Do as `audit` does, for the reactions of these functions."""

    def pages(function: str) -> Iterator[Checked]:
        return (progress.checked for progress in Backfill(stack, function, repair).run())

    for function in functions:
        yield from _to_its_end(function, partial(pages, function))


def _to_its_end(name: str, pages: Callable[[], Iterable[Checked]]) -> Iterator[tuple[str, Checked]]:
    try:
        for page in pages():
            yield name, page
    except Exception as error:
        problem = f"the check did not finish: {in_words(error)}"
        yield name, Checked(0, [Drift({"part": name}, problem, repairable=False)])
