import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.api.openapi import document
from afterwrite.api.problems import CODES
from afterwrite.api.requests import normalised
from afterwrite.api.values import stored
from afterwrite.chat.people import search
from afterwrite.chat.people.names import checked_new, fold
from afterwrite.chat.push.frames import FRAME_BYTES, encoded
from afterwrite.core.items import as_json_value, from_wire, to_wire
from afterwrite.core.table import Page
from afterwrite_cli import project


def test_the_openapi_document_is_current():
    written = json.loads((project.ROOT / "docs/openapi.json").read_bytes())
    assert written == document(), "run: python -m afterwrite.api.openapi > docs/openapi.json"


@pytest.mark.parametrize("folder", ["propagate_trip", "fan_out_story", "push_message", "push_trip"])
def test_stream_functions_do_not_load_the_api(folder):
    code = "import app, sys; print(*sys.modules)"
    where = project.ROOT / "functions" / folder
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=where, text=True).split()
    assert "afterwrite.core.runner" in loaded
    assert not {"afterwrite.api.app", "aws_lambda_powertools.event_handler", "jwt"} & set(loaded)


@given(st.floats(-180, 180))
def test_a_coordinate_survives_the_table(degrees):
    assert as_json_value(from_wire(to_wire(stored({"at": [degrees]})))) == {"at": [degrees]}


@pytest.mark.parametrize("path", ["/trip/a#b é%25", "/trip/a%23b%20%C3%A9%25"])
def test_a_path_reads_the_same_whether_or_not_the_gateway_decoded_it(path):
    assert normalised({"rawPath": path})["rawPath"] == "/trip/a%23b%20%C3%A9%25"


@pytest.mark.parametrize(
    "same", [("Ada", "aDA", "ａｄａ"), ("Straße", "STRASSE"), ("Zo\u00eb", "zoe\u0308")]
)
def test_these_are_one_name(same):
    assert len({fold(checked_new(name)) for name in same}) == 1


@pytest.mark.parametrize(
    "name", ["", "..", "a b", "a/b", "ada\n", "a\u200dda", "a\ufe0f", "\u3164"]
)
def test_a_new_name_holds_nothing_invisible_or_unaddressable(name):
    with pytest.raises(ValueError, match="must be letters"):
        checked_new(name)


class Index:
    """The Users index, giving pages of at most two."""

    users_index = "swapped"

    def __init__(self, names):
        self.users, self.names = self, sorted(names)

    def pages(self, match, **_):
        start = match.get_expression()["values"][1]
        start = start if isinstance(start, str) else start.get_expression()["values"][1]
        rest = [{"PartitionKey": name} for name in self.names if name >= start or start == "config"]
        for at in range(0, len(rest) + 1, 2):
            yield Page(rest[at : at + 2], {"more": True} if at + 2 <= len(rest) else None)


NAMES = st.sets(st.text("aAbB_", min_size=1, max_size=4), max_size=30)


@given(NAMES, st.text("aAbB_", max_size=3), st.none() | st.text("aAbB_", min_size=1, max_size=4))
def test_a_search_finds_every_name_with_that_start_in_any_case(names, start, after):
    due = [n for n in sorted(names) if n.lower().startswith(start.lower()) and n > (after or "")]
    assert list(search.beginning_with(Index(names), start, after)) == due


@given(NAMES, NAMES)
def test_many_names_are_found_together_in_any_case(names, typed):
    wanted = {name.lower() for name in typed}
    due = {name.lower(): name for name in sorted(names, reverse=True) if name.lower() in wanted}
    assert search.spelled_as(Index(names), typed) == due


@pytest.mark.parametrize(
    "text", ["x" * 400_000, "\x01" * 9000 + "x" * 90_000, "👩‍👩‍👧" * 9000], ids=len
)
@pytest.mark.parametrize("attribute_bytes", [10, 16_000, 50_000])
def test_a_frame_fits_whatever_it_holds(text, attribute_bytes):
    data = encoded({"type": "new", "text": text, "attributes": {"a": "x" * attribute_bytes}})
    pushed = json.loads(data)
    assert FRAME_BYTES / 2 < len(data) <= FRAME_BYTES
    assert pushed["truncated"] and text.startswith(pushed["text"])
    assert ("attributes" in pushed) == (attribute_bytes < FRAME_BYTES)


def test_every_error_code_is_listed_and_explained():
    sources = "".join(file.read_text() for file in (project.ROOT / "layers").rglob("*.py"))
    listed = {code for codes in CODES.values() for code in codes}
    assert set(re.findall(r'code="(\w+)"', sources)) <= listed
    manual = (project.ROOT / "docs/api.md").read_text()
    assert [code for code in listed if f"`{code}`" not in manual] == []


@pytest.mark.parametrize(
    "name", ["k\u0456m", "\u03bfscar", "\u13aada", "\u0438\U0001d422", "\u3072\ud55c"]
)
def test_a_new_name_may_not_mix_scripts(name):
    with pytest.raises(ValueError, match="mix scripts"):
        checked_new(name)


@pytest.mark.parametrize(
    "name", ["ким_7", "山田たろうタロー", "taro山田", "김철수金", "zoë", "हिन्दी.1", "ᏣᎳᎩ"]
)
def test_scripts_that_are_written_together_are_one(name):
    assert checked_new(name) == name
