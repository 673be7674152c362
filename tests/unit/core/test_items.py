from datetime import date
from decimal import Decimal

import pytest
from boto3.dynamodb.types import TypeSerializer
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.core.items import compose_key, digest, from_wire, size_of, to_wire

parts = st.lists(st.text("#%23a_'\"é", max_size=4), min_size=1, max_size=3)
scalars = (
    st.none()
    | st.booleans()
    | st.text()
    | st.binary()
    | st.decimals(allow_nan=False, allow_infinity=False, places=3)
    | st.sets(st.text(), min_size=1)
    | st.sets(st.binary(), min_size=1)
    | st.sets(st.integers(-999, 999), min_size=1)
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
)


@given(parts, parts)
def test_different_parts_give_different_keys_and_ids(one, other):
    assert (compose_key(*one) == compose_key(*other)) == (one == other)
    assert (digest(*one) == digest(*other)) == (one == other)


def test_a_separator_inside_a_part_is_no_separator():
    spellings = [("a#b", "c"), ("a", "b#c"), ("a", "b", "c"), ("a%23b", "c")]
    assert len({compose_key(*parts) for parts in spellings}) == len(spellings)


def test_three_parts_of_any_length_fit_a_sort_key():
    for part in ("x" * 300, "#" * 100, "é" * 2000):
        assert len(compose_key(part, part, part).encode()) <= 1024
    assert compose_key("é" * 2000 + "a") != compose_key("é" * 2000 + "b")


@given(st.dictionaries(st.text(), values, max_size=3))
def test_an_item_survives_the_wire(item):
    assert from_wire(to_wire(item)) == item


@given(values.filter(lambda value: "Decimal" not in repr(value)))
def test_the_wire_form_is_the_sdks(value):
    assert to_wire({"a": value})["a"] == TypeSerializer().serialize(value)


def test_dates_and_floats_are_stored_at_any_depth():
    stored = from_wire(to_wire({"a": [{"on": date(2027, 1, 4), "rent": 0.1}]}))
    assert stored == {"a": [{"on": "2027-01-04", "rent": Decimal("0.1")}]}


@pytest.mark.parametrize("value", [object(), {1, "a"}])
def test_what_dynamodb_cannot_store_is_refused(value):
    with pytest.raises(TypeError):
        to_wire({"a": value})


def test_a_number_beyond_the_sdks_precision_survives_the_wire():
    item = {"n": Decimal("1" + "0" * 40)}
    assert from_wire(to_wire(item)) == item


def test_binary_is_the_same_from_the_sdk_and_from_a_stream_record():
    assert from_wire({"a": {"B": b"\x00\xff"}}) == from_wire({"a": {"B": "AP8="}})


def test_size_counts_bytes_and_names():
    assert size_of("é😀") == 6
    assert size_of({"name": "é" * 100}) >= len("name") + 200
