"""Compare each part's derived data with its source, one part after another."""

from collections.abc import Iterable, Iterator, Mapping

from afterwrite.core.audit import Checked, Drift
from afterwrite_cli.errors import in_words
from afterwrite_cli.parts import Part


def audit(
    settings: Mapping[str, str], parts: Iterable[Part], *, repair: bool
) -> Iterator[tuple[str, Checked]]:
    """Give each page of results, with its part's name. A check that breaks off is a difference."""
    for part in parts:
        try:
            for page in part.audit(settings, repair=repair):
                yield part.name, page
        except Exception as error:
            problem = f"the check did not finish: {in_words(error)}"
            yield part.name, Checked(0, [Drift({"part": part.name}, problem, repairable=False)])
