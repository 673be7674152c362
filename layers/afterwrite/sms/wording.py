"""Fill in a text, and keep it in the cheap GSM-7 alphabet where that loses nothing."""

import re
import unicodedata
from collections.abc import Mapping, Set

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_JOINERS = "\u200c\u200d"  # the only invisible marks that a script or an emoji needs
_FOLDED = str.maketrans(
    dict.fromkeys("‘’‚‛′ʼ`´", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | {"…": "..."}
)


def check_placeholders(wording: str, allowed: Set[str], required: Set[str] = frozenset()) -> str:
    used = set(_PLACEHOLDER.findall(wording))
    if used - allowed or re.search("[{}]", _PLACEHOLDER.sub("", wording)):
        raise ValueError("may use only " + ", ".join(f"{{{name}}}" for name in sorted(allowed)))
    if required - used:
        raise ValueError("must use " + ", ".join(f"{{{name}}}" for name in sorted(required)))
    return wording


def fill(wording: str, values: Mapping[str, str]) -> str:
    """One pass, so a value that looks like a placeholder stays as it is."""
    return fold(_PLACEHOLDER.sub(lambda found: values[found[1]], wording))


def fold(text: str) -> str:
    """Plain quotes, dashes and spaces, and no control marks. Letters of any script stay."""
    folded = unicodedata.normalize("NFC", text).translate(_FOLDED)
    shown = (c for c in folded if unicodedata.category(c) != "Cf" or c in _JOINERS)
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", "".join(shown)).strip()
