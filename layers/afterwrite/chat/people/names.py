"""Usernames. The tables hold them exactly as written; to the API, case makes no difference."""

import unicodedata
from collections.abc import Iterable

import regex

LONGEST = 64

_NEW_NAME = regex.compile(r"[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_UUID = regex.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


# The scripts in everyday use. All others together count as one more.
_SCRIPTS = """
    Arabic Armenian Bengali Bopomofo Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Gurmukhi
    Han Hangul Hebrew Hiragana Kannada Katakana Khmer Lao Latin Malayalam Myanmar Oriya Sinhala
    Tamil Telugu Thaana Thai Tibetan
""".split()  # noqa: SIM905
# As Unicode's "highly restrictive" level allows for Japanese, Chinese and Korean.
_WRITTEN_TOGETHER = ("Latin Han Hiragana Katakana", "Latin Han Bopomofo", "Latin Han Hangul")


def fold(name: str) -> str:
    """Spell a name so that it equals those that differ only in case or in encoding."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def checked_new(name: str) -> str:
    """Give back a name that may be registered. Raises ValueError with the rule it breaks."""
    if not _NEW_NAME.fullmatch(name) or _INVISIBLE.search(name):
        raise ValueError("must be letters, digits and _, with . and - after the first")
    if looks_like_a_sub(name):
        raise ValueError("must not look like a UUID, which could be taken for someone's id")
    if _mixes_scripts(fold(name)):
        raise ValueError("must not mix scripts, such as Latin and Cyrillic")
    return name


def could_be_a_name(text: str) -> bool:
    """Whether someone could have it, or come to have it, as their username."""
    return bool(_NEW_NAME.fullmatch(text)) and not looks_like_a_sub(text)


def looks_like_a_sub(name: str) -> bool:
    return bool(_UUID.fullmatch(fold(name)))


def usual_spellings(name: str) -> list[str]:
    """List a name as it is, and in lower, upper and title case."""
    return sorted({name, name.lower(), name.upper(), name.title()})


def begins_with(name: str, start: str) -> bool:
    """Whether a name starts so, in any letter case."""
    return _letters_in_common(name, start) == len(start)


def next_spelling(start: str, after: str | None) -> str | None:
    """Of all the ways of casing `start`, the first that sorts after `after`."""
    lowest = "".join(_cases(letter)[0] for letter in start)
    if after is None:
        return lowest
    # Keep as much of `after` as can be kept, raise the next letter, and end as low as possible.
    for kept in reversed(range(min(_letters_in_common(after, start) + 1, len(start)))):
        for letter in _cases(start[kept]):
            if letter > after[kept : kept + 1]:
                return after[:kept] + letter + lowest[kept + 1 :]
    return None


def _letters_in_common(name: str, start: str) -> int:
    for count, (letter, wanted) in enumerate(zip(name, start, strict=False)):
        if letter not in _cases(wanted):
            return count
    return min(len(name), len(start))


def _cases(letter: str) -> list[str]:
    return sorted(case for case in {letter, letter.lower(), letter.upper()} if len(case) == 1)


def _mixes_scripts(name: str) -> bool:
    def letters_of(scripts: Iterable[str]) -> str:
        return "".join(rf"\p{{Script_Extensions={script}}}" for script in scripts)

    own = regex.sub(f"[{letters_of(['Common', 'Inherited'])}]", "", name)  # digits, marks, _ . -
    classes = [letters_of(group.split()) for group in (*_WRITTEN_TOGETHER, *_SCRIPTS)]
    classes.append("^" + letters_of(_SCRIPTS))
    return not any(regex.fullmatch(f"[{letters}]*", own) for letters in classes)
