"""Read how often a rent is due: from `Weekly`, from `900 pcm`, or from `Rent (p.a.)`."""

import re
from functools import lru_cache

from afterwrite.rentals.items import read_period
from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals.importing import spellings


@lru_cache
def period_of(text: str) -> str | None:
    """Give the period that the whole text names, as a Lease spells it, or None."""
    if found := re.fullmatch(spellings.COUNTED_PERIOD, spellings.plain(text)):
        return read_period(f"{found[1]} {found[2]}s")
    return spellings.meaning(spellings.PERIODS, text)


def split_rent(cell: str) -> tuple[str, str | None]:
    """Split `900 pcm` or `900/month` into the amount and its period."""
    for cut in re.finditer(r"[ /]|(?<=\d)[a-zA-Z]", cell[:40]):
        if period := period_of(cell[cut.start() :]):
            return cell[: cut.start()], period
    return cell, None


def period_in(heading: str) -> str | None:
    """Give the period that a rent's heading names. Refuses an unknown one."""
    words, period = spellings.words(heading), None
    spans = [(at, at + n) for n in range(len(words), 0, -1) for at in range(len(words) - n + 1)]
    for start, stop in spans:  # the longest first, so that `4 weekly` is not read as `weekly`
        if period := period_of(" ".join(words[start:stop])):
            del words[start:stop]
            break
    has_count = period and any(re.fullmatch(r"\d\d?|two|three|four|five|six", w) for w in words)
    if has_count or any(re.fullmatch(spellings.ABOUT_TIME, word) for word in words):
        raise Refusal(f"{heading!r} names a period that is not known. Give it: --every '4 months'")
    return period
