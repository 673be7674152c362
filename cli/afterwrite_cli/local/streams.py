"""Read a table's stream, to deliver its records again."""

import json
from base64 import b64encode
from collections.abc import Iterator
from datetime import datetime

from afterwrite.core import aws
from afterwrite.core.items import Item


def records(stream_arn: str) -> Iterator[Item]:
    """Yield a stream's records, oldest first, as Lambda would hand them over.

    This is for the emulator only, where an empty page is the end.
    """
    streams = aws.client("dynamodbstreams")
    for shard in streams.describe_stream(StreamArn=stream_arn)["StreamDescription"]["Shards"]:
        position = streams.get_shard_iterator(
            StreamArn=stream_arn, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )["ShardIterator"]
        while position and (page := streams.get_records(ShardIterator=position))["Records"]:
            for record in page["Records"]:
                yield as_in_an_event(record | {"eventSourceARN": stream_arn})
            position = page.get("NextShardIterator")


def as_in_an_event(reply: Item) -> Item:
    """Turn the SDK's times and bytes into an event's seconds and base64."""

    def plain(value: datetime | bytes) -> float | str:
        return value.timestamp() if isinstance(value, datetime) else b64encode(value).decode()

    return dict(json.loads(json.dumps(reply, default=plain)))
