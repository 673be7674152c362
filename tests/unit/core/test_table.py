import os

import pytest
from boto3.dynamodb.conditions import Attr, Key
from moto import mock_aws

from afterwrite.core import aws
from afterwrite.core.deadline import deadline
from afterwrite.core.errors import OutOfTime
from afterwrite.core.table import Table, as_read, transact

KEY = {"PK": "a", "SK": "1"}
ABSENT = Attr("PK").not_exists()


@pytest.fixture
def table():
    with mock_aws():
        del os.environ["AWS_ENDPOINT_URL"]  # moto answers only for AWS's own addresses
        aws.reconnect()
        aws.client("dynamodb").create_table(
            TableName="things",
            BillingMode="PAY_PER_REQUEST",
            AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in KEY],
            KeySchema=[
                {"AttributeName": "PK", "KeyType": "HASH"},
                {"AttributeName": "SK", "KeyType": "RANGE"},
            ],
        )
        yield Table("things")


def numbered(count):
    return [{"PK": "a", "SK": f"{n:03}", "n": n} for n in range(count)]


def test_a_conditional_write_says_whether_it_applied(table):
    assert table.put(KEY | {"n": 1}, ABSENT)
    assert not table.put(KEY | {"n": 2}, ABSENT)
    assert not table.update(KEY, {"n": 3}, Attr("n").eq(2))
    assert not table.delete(KEY, Attr("n").eq(2))
    assert table.get(KEY) == KEY | {"n": 1}
    assert table.delete(KEY, Attr("n").eq(1))
    assert table.get(KEY) is None


def test_an_update_sets_removes_and_keeps_the_rest(table):
    table.put(KEY | {"status": "old", "gone": 1, "theirs": b"\x00"})
    table.update(KEY, {"status": "new", "gone": None, "a.b #c": False})
    assert table.get(KEY) == KEY | {"status": "new", "theirs": b"\x00", "a.b #c": False}


def test_an_update_may_only_remove(table):
    table.put(KEY | {"gone": 1})
    table.update(KEY, {"gone": None})
    assert table.get(KEY) == KEY


def test_as_read_notices_a_change_and_a_new_attribute(table):
    read = KEY | {"status": "old"}
    for stored, same in [(read, True), (read | {"flag": 1}, False), (KEY, False)]:
        table.put(stored)
        assert table.update(KEY, {"seen": 1}, as_read(read, "status", "flag")) is same


def test_reading_goes_on_past_empty_pages(table):
    table.put_many(numbered(30))
    options = {"where": Attr("n").gte(28), "page_size": 5}
    assert not next(table.pages(Key("PK").eq("a"), **options)).items
    assert [item["n"] for item in table.items(Key("PK").eq("a"), **options)] == [28, 29]
    assert [item["n"] for item in table.items(**options)] == [28, 29]


def test_a_query_resumes_after_a_key_in_either_direction(table):
    table.put_many(numbered(5))
    match, after = Key("PK").eq("a"), {"PK": "a", "SK": "002"}
    assert [item["n"] for item in table.items(match, after=after)] == [3, 4]
    assert [item["n"] for item in table.items(match, after=after, descending=True)] == [1, 0]


def test_batches_take_any_number_of_keys_and_repeated_ones(table):
    items = numbered(130)
    keys = [{"PK": "a", "SK": item["SK"]} for item in items]
    table.put_many(items)
    found = table.get_many([*keys, *keys, {"PK": "no", "SK": "such"}])
    assert sorted(found, key=lambda item: item["n"]) == items
    table.delete_many(keys[1:])
    assert list(table.items()) == items[:1]


def test_add_returns_the_total(table):
    assert [table.add(KEY, "count", 5) for _ in range(2)] == [5, 10]


def test_a_transaction_applies_whole_or_not_at_all(table):
    other = {"PK": "b", "SK": "1"}
    table.put(KEY)
    assert not transact(table.putting(other), table.checking(KEY, ABSENT))
    assert table.get(other) is None
    assert transact(table.putting(other), table.deleting(KEY))
    assert list(table.items()) == [other]


def test_no_call_is_made_after_the_deadline(table):
    with deadline(lambda: 0), pytest.raises(OutOfTime):
        table.put(KEY)
    assert table.get(KEY) is None
