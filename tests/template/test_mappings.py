import json
from collections import Counter

import pytest

from afterwrite.core.telemetry import RESERVE_SECONDS
from afterwrite.sms.records import CLAIM_SECONDS
from tests.template.resources import FUNCTIONS, RESOURCES, events, of_type, the_one_in


def each(kind):
    found = events(kind)
    assert found
    return pytest.mark.parametrize(("function", "mapping"), found, ids=[name for name, _ in found])


def test_no_mapping_escapes_these_tests():
    assert not of_type("AWS::Lambda::EventSourceMapping")
    assert not of_type("AWS::Lambda::Function")


@each("DynamoDB")
def test_a_stream_mapping_has_filters_within_lambdas_limits(function, mapping):
    patterns = [entry["Pattern"] for entry in mapping["FilterCriteria"]["Filters"]]
    assert 1 <= len(patterns) <= 5
    for pattern in patterns:
        assert len(pattern) <= 4096
        assert "dynamodb" in json.loads(pattern)
        assert '"numeric"' not in pattern  # a stream's numbers are strings, and never match


@each("DynamoDB")
def test_a_stream_mapping_misses_no_record(function, mapping):
    assert mapping["StartingPosition"] == "TRIM_HORIZON"
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert the_one_in(mapping["DestinationConfig"]["OnFailure"]) == "FailureBucket"
    role = RESOURCES[the_one_in(FUNCTIONS[function]["Role"])]["Properties"]
    assert {"Ref": "WriteFailures"} in role["ManagedPolicyArns"]


@each("DynamoDB")
def test_a_stream_mapping_gives_up_before_its_records_expire(function, mapping):
    assert mapping["MaximumRetryAttempts"] > 0
    assert 0 < mapping["MaximumRecordAgeInSeconds"] < 24 * 3600


def test_a_stream_has_both_images_and_at_most_two_readers():
    readers = Counter(the_one_in(mapping["Stream"]) for _, mapping in events("DynamoDB"))
    assert max(readers.values()) <= 2
    for table in readers:
        stream = RESOURCES[table]["Properties"]["StreamSpecification"]
        assert stream["StreamViewType"] == "NEW_AND_OLD_IMAGES"


@each("SQS")
def test_a_queue_hides_a_message_for_six_timeouts(function, mapping):
    queue = RESOURCES[the_one_in(mapping["Queue"])]["Properties"]
    window = mapping.get("MaximumBatchingWindowInSeconds", 0)
    assert queue["VisibilityTimeout"] >= 6 * FUNCTIONS[function]["Timeout"] + window


@each("SQS")
def test_a_queue_loses_no_message(function, mapping):
    queue = RESOURCES[the_one_in(mapping["Queue"])]["Properties"]
    dead_letters = RESOURCES[the_one_in(queue["RedrivePolicy"])]["Properties"]
    assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert queue["RedrivePolicy"]["maxReceiveCount"] >= 5
    # A dead letter keeps its first timestamp.
    assert dead_letters["MessageRetentionPeriod"] > queue["MessageRetentionPeriod"]


@pytest.mark.parametrize("function", [name for name, its in FUNCTIONS.items() if "Events" in its])
def test_a_function_has_time_beyond_its_reserve(function):
    assert FUNCTIONS[function]["Timeout"] >= 2 * RESERVE_SECONDS


def test_a_claim_on_a_text_outlasts_its_sender():
    assert FUNCTIONS["SendSms"]["Timeout"] < CLAIM_SECONDS
