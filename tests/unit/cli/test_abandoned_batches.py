import json

import pytest

from afterwrite_cli.ops.failures import abandoned_batch


@pytest.fixture
def recorded(corpus):
    return lambda name: json.loads((corpus / "other-events" / f"{name}.json").read_bytes())


@pytest.mark.parametrize("payload_as", [str, json.loads])
def test_an_s3_failure_record_yields_its_stream_records(recorded, payload_as):
    entry = recorded("localstack-on-failure-s3-payload")
    keys, reason, event = abandoned_batch(entry | {"payload": payload_as(entry["payload"])})
    assert event == json.loads(entry["payload"])
    assert [set(key) for key in keys] == [set(r["dynamodb"]["Keys"]) for r in event["Records"]]
    assert "RetryAttemptsExhausted" in reason


@pytest.mark.parametrize("source", ["powertools-python", "serverless-patterns"])
def test_a_pointer_yields_a_range_of_a_shard_and_nothing_to_redrive(recorded, source):
    keys, reason, event = abandoned_batch(recorded(f"{source}-on-failure-sqs-pointer"))
    assert {"shardId", "startSequenceNumber", "endSequenceNumber"} <= set(keys)
    assert event is None
    assert "verify --repair" in reason
