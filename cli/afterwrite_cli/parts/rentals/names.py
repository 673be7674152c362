"""Compare names and addresses as people type them."""

import re
from functools import cache

from afterwrite.sms.wording import fold

_fold = cache(fold)  # a sheet repeats its names
_IN_FULL = {
    **{"st": "street", "rd": "road", "ave": "avenue", "ln": "lane", "dr": "drive", "ct": "court"},
    **{"pl": "place", "blvd": "boulevard", "apt": "unit", "apartment": "unit", "#": "unit"},
}


def folded(name: object) -> str:
    """Drop letter case, odd spaces and curly quotes."""
    return _fold(str(name or "")).casefold()


def name_key(name: object) -> str:
    """Give one key for `Obi, Ada` and `ada obi`."""
    return " ".join(reversed(folded(name).split(", ", 1)))


def address_key(address: object) -> str:
    """Give one key for `12 Elm St., Apt 2` and `12 Elm Street #2`."""
    words = re.findall(r"#|[^\s,#]+", folded(address))
    in_full = " ".join(_IN_FULL.get(word.rstrip("."), word.rstrip(".")) for word in words)
    return in_full.replace("unit unit", "unit")  # Apt #2
