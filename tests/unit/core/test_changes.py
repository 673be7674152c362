import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.core.changes import Change, seconds_in, version_at

stamps = st.tuples(st.integers(0, 10**10), st.integers(0, 10**40 - 1))


def record(name="MODIFY", **body):
    keys = {"Keys": {"PK": {"S": "a"}}, "SequenceNumber": "1"}
    return {"eventName": name, "dynamodb": keys | body}


@given(stamps, stamps)
def test_versions_sort_by_time_and_then_by_sequence_as_a_number(one, other):
    versions = [version_at(seconds, str(sequence)) for seconds, sequence in (one, other)]
    assert (versions[0] < versions[1]) == (one < other)
    assert seconds_in(versions[0]) == one[0]


@pytest.mark.parametrize("created", [1768471200, 1768471200.9, 1768471200123, "1.7684712E9"])
def test_a_creation_time_in_any_unit(created):
    assert Change.from_record(record(ApproximateCreationDateTime=created)).written_at == 1768471200


def test_a_removal_has_no_new_image_even_if_the_record_holds_one():
    image = {"n": {"N": "1"}}
    change = Change.from_record(record("REMOVE", OldImage=image, NewImage=image))
    assert (change.old, change.new) == ({"PK": "a", "n": 1}, None)


def test_every_public_record_keeps_its_keys_and_attributes(corpus):
    files = (corpus / "stream-events").glob("*.json")
    records = [each for file in files for each in json.loads(file.read_bytes())["Records"]]
    assert records
    for each in records:
        change, body = Change.from_record(each), each["dynamodb"]
        assert set(change.keys) == set(body["Keys"])
        assert int(change.version.partition("-")[2]) == int(body["SequenceNumber"])
        if each["eventName"] != "REMOVE":
            assert set(change.new) == {*body["Keys"], *body.get("NewImage", {})}
