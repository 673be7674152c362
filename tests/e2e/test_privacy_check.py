"""The check that ends every stack's life can fail."""

import json

import pytest

from tests.e2e import privacy, writes

BODY = 'Zoë said "the key is under the pot"'


@pytest.mark.parametrize("secret", ["+12025550143", "(202) 555-0143", "202.555.0143", BODY])
def test_a_secret_is_found_in_plain_and_in_json_lines(secret):
    assert privacy.leaks(f"failed on {secret}", [BODY])
    assert privacy.leaks(json.dumps({"detail": secret}), [BODY])


def test_a_timestamp_or_a_request_id_is_no_phone_number():
    assert not privacy.leaks("1798675550143 075a8e91-d497-4743-974a-2025550143ab", [BODY])


def test_a_leak_in_a_functions_log_group_is_found(stack):
    writes.chat(stack, "leaky", "leaky-ada")
    writes.message(stack, "leaky", 1, "leaky-ada", BODY)
    assert "batch done" in stack.logs("FanOutMessage")
    logs, group = stack.client("logs"), stack.resource("FanOutMessageLogs")
    place = {"logGroupName": group, "logStreamName": "planted"}
    logs.create_log_stream(**place)
    try:
        (latest, *_) = logs.filter_log_events(logGroupName=group)["events"]
        logs.put_log_events(
            **place, logEvents=[{"timestamp": latest["timestamp"], "message": BODY}]
        )
        with pytest.raises(AssertionError, match="the key is under"):
            privacy.check(stack)
    finally:
        logs.delete_log_stream(**place)
