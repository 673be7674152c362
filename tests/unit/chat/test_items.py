from decimal import Decimal

import pytest

from afterwrite.chat.fan_out.delivery.copies import Copy, Progress
from afterwrite.chat.fan_out.messages import rules
from afterwrite.chat.fan_out.messages.changes import MessageChange
from afterwrite.chat.items import Message, Ref
from afterwrite.core.errors import explain
from afterwrite.core.items import MAX_ITEM_BYTES, size_of

TEN = "2026-01-15T10:00:00.000000Z"


def item(key="2026-01-15T10:00:00Zid", **attributes):
    return {"PartitionKey": "flat", "SortKey": f"message_{key}", "sender": "ada"} | attributes


@pytest.mark.parametrize(
    "key",
    [
        "2026-01-15T10:00:00.000Zabc",
        "2026-01-15T10:00:00Z123",
        "2026-01-15T10:00:00#123",
        "2026-01-15 10:00_abc",
        "2026-01-15t10:00:00zabc",
        "2026-01-15T11:00:00+01:00123",
        "2026-01-15T11:00:00+01abc",
        "2026-01-15T05:00:00-0500abc",
        "2026-01-15T10:00:00-1234abcd",
        "2026-01-15T05:00:00-05_abc",
        "2026-01-15 11:00:00 +0100abc",
        "2026-01-15T100000Zabc",
        "20260115T100000Zabc",
        "20260115T110000+0100abc",
        "1768471200000abc",
        "1768471200000550e8400",
        "1768471200abc",
        "1768471200.0#abc",
    ],
)
def test_the_stamp_that_starts_the_key_is_the_time(key):
    assert Message.read(item(key, sentAt="2001-01-01")).stamp == TEN


@pytest.mark.parametrize("key", ["550e8400-e29b", "9999-99-99abc"])
@pytest.mark.parametrize("sent_at", [TEN, Decimal(1768471200), "1768471200000"])
def test_with_no_stamp_sent_at_is_the_time(key, sent_at):
    assert Message.read(item(key, sentAt=sent_at)).stamp == TEN


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (item("abc"), "has no time"),
        (item("abc", sentAt="03/04/2027"), "sentAt: '03/04/2027' is ambiguous"),
        (item(sender=""), "sender: must be a username"),
        (item(sender=Decimal(7)), "sender: must be a username"),
        ({"PartitionKey": "flat", "SortKey": "message_1768471200"}, "sender is missing"),
    ],
)
def test_a_bad_message_names_the_cause(bad, cause):
    with pytest.raises(ValueError) as raised:
        Message.read(bad)
    assert cause in explain(raised.value)


def test_an_attachment_has_no_text_and_keeps_its_attributes():
    extras = {"photo": b"\x00\xff", "caption": None, "tags": {"a"}, "size": {"w": Decimal(3)}}
    message = Message.read(item(**extras))
    assert (message.text, message.attributes, message.truncated) == (None, extras, None)


def test_a_text_that_is_no_string_is_carried_as_an_attribute():
    assert Message.read(item(text=Decimal(42))).attributes == {"text": 42}


@pytest.mark.parametrize(
    "content",
    [
        {"text": "é" * 204_700},
        {"text": "see this", "photo": b"x" * 409_400},
        {"text": "x" * 204_700, "photo": b"x" * 204_700},
    ],
)
def test_the_copy_of_a_message_at_the_size_limit_fits_and_says_so(content):
    source = item(**content)
    message = Message.read(source)
    state = rules.advance(None, MessageChange(Ref.of(source), message, "1", 1768471200))
    (copy,) = Copy(state, "u" * 1000, Progress.NEW).step({state.home: None}, {}, 2e9).writes
    assert size_of(copy) <= MAX_ITEM_BYTES
    assert copy["truncated"]
    assert copy["text"] and content["text"].startswith(copy["text"])


def test_an_attribute_that_would_nest_too_deeply_is_left_out():
    deep = "bottom"
    for _ in range(31):
        deep = [deep]
    message = Message.read(item(deep=deep, kept=deep[0]))
    assert (set(message.attributes), message.truncated) == ({"kept"}, True)


def test_the_apis_own_attributes_are_unpacked():
    source = item(
        _attributes={"replyTo": "m1", "ttl": 1}, _idempotencyKey="k", idempotencyKey="app"
    )
    message = Message.read(source)
    assert message.attributes == {"replyTo": "m1", "ttl": 1, "idempotencyKey": "app"}
    assert message.idempotency_key == "k"
