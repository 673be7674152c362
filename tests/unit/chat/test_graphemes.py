from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.chat.graphemes import shorten, snippet

FAMILY = "👨\u200d👩\u200d👧\u200d👦"
HUGE = "a" + "\u0301" * 100_000


@pytest.fixture(scope="module")
def cases(corpus):
    """Each line of Unicode's test file, as its graphemes."""
    lines = (corpus / "GraphemeBreakTest.txt").read_text(encoding="utf-8").splitlines()
    marked = filter(None, (line.partition("#")[0].strip("÷ \t") for line in lines))
    found = [
        ["".join(chr(int(code, 16)) for code in part.split("×")) for part in line.split("÷")]
        for line in marked
    ]
    assert len(found) > 800
    return found


def test_a_snippet_ends_at_exactly_unicodes_boundaries(cases):
    for graphemes in cases:
        cuts = [snippet("".join(graphemes), count + 1) for count in range(len(graphemes))]
        assert cuts == list(accumulate(graphemes))


def test_shortening_ends_at_the_last_of_unicodes_boundaries_that_fits(cases):
    for graphemes in cases:
        text, starts = "".join(graphemes), ["", *accumulate(graphemes)]
        for size in range(len(text.encode()) + 1):
            assert shorten(text, size) == [s for s in starts if len(s.encode()) <= size][-1]


@pytest.mark.parametrize(
    "grapheme", ["a", "e\u0301", "🇳🇬", FAMILY, "👩🏽\u200d❤️\u200d💋\u200d👨🏿"]
)
def test_a_snippet_is_forty_graphemes_however_many_bytes(grapheme):
    assert snippet(grapheme * 41) == grapheme * 40


def test_a_snippet_stops_before_a_huge_grapheme():
    assert snippet(f"look {HUGE} here") == "look "
    assert snippet(HUGE) == ""


def test_shortening_stops_before_a_huge_grapheme():
    assert shorten(f"look {HUGE}", 100_000) == "look "


@pytest.mark.parametrize("size", range(40_000, 40_008))
def test_shortening_a_long_run_of_flags_leaves_no_half_flag(size):
    assert shorten("🇳🇬" * 10_000, size) == "🇳🇬" * 5000


@given(st.text(), st.integers(-5, 50))
def test_a_shortened_text_is_a_start_that_fits(text, size):
    short = shorten(text, size)
    assert text.startswith(short)
    assert len(short.encode()) <= max(size, 0)
