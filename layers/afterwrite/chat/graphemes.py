"""Shorten text without cutting through what a reader sees as one character."""

from functools import lru_cache
from itertools import accumulate, takewhile

import regex

SNIPPET_GRAPHEMES = 40
_SNIPPET_BYTES = 2048  # room for 40 of the longest emoji

_GRAPHEME = regex.compile(r"\X")
_FLAG = regex.compile(r"\p{Regional_Indicator}{2}")


@lru_cache(maxsize=128)  # each recipient's thread asks for the same
def snippet(text: str, graphemes: int = SNIPPET_GRAPHEMES) -> str:
    """Take the first graphemes of a text, ending early at one that is too large to hold."""
    first = _GRAPHEME.findall(text[: _SNIPPET_BYTES + 1])[:graphemes]
    fitting = takewhile(lambda start: len(start.encode()) <= _SNIPPET_BYTES, accumulate(first))
    return max(fitting, key=len, default="")


def shorten(text: str, size: int) -> str:
    """The start of `text` that fits in `size` bytes."""
    if len(text.encode()) <= max(size, 0):
        return text
    fits = len(text.encode()[: max(size, 0)].decode(errors="ignore"))
    # A long run of flags takes quadratic time. An accented letter has the same boundaries.
    last = _GRAPHEME.findall(_FLAG.sub("a\u0301", text[: fits + 1]))[-1]
    return text[: fits + 1 - len(last)]
