"""The streams' records, delivered all over again."""

from collections.abc import Iterator

from afterwrite.core import aws
from afterwrite.core.items import Item
from afterwrite.core.table import Table
from afterwrite_cli.demo.story import Story

READERS = ("UpdatePropertyStatus", "UpdateTenantStatus", "FanOutMessage")


def every_record(story: Story) -> None:
    stack = story.stack
    story.scene("Every rentals and chat record is delivered again, newest first")
    tables = [Table(stack.settings[f"{name}_TABLE"]) for name in ("TENANTS", "SMS", "INBOX")]
    before, texts = [list(table.items()) for table in tables], len(story.texts())
    replayed = handled = 0
    for function in READERS:
        records = list(_records(stack.mappings(function)[0]["EventSourceArn"]))
        result = stack.invoke(function, {"Records": records[::-1]})
        replayed += len(records)
        handled += len(records) * (result.response == {"batchItemFailures": []})
    stack.catch_up()
    after = [list(table.items()) for table in tables]
    changed = sum(item not in old for old, new in zip(before, after, strict=True) for item in new)
    story.check("replayed", f"{handled} records", handled == replayed > 0)
    story.check("changed", f"{changed} items", before == after)
    story.check("sent", f"{len(story.texts()) - texts} texts", len(story.texts()) == texts)


def _records(stream: str) -> Iterator[Item]:
    streams = aws.client("dynamodbstreams")
    for shard in streams.describe_stream(StreamArn=stream)["StreamDescription"]["Shards"]:
        start = streams.get_shard_iterator(
            StreamArn=stream, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )
        for record in streams.get_records(ShardIterator=start["ShardIterator"])["Records"]:
            created = record["dynamodb"]["ApproximateCreationDateTime"].timestamp()
            yield record | {
                "dynamodb": record["dynamodb"] | {"ApproximateCreationDateTime": created}
            }
