"""Old stream records, delivered again."""

import json

from afterwrite.core import aws
from afterwrite_cli.stack import connect_local


class Tape:
    """The records of a function's stream, from now on."""

    def __init__(self, stack, function):
        self.stack, self.function, self.deployed = stack, function, connect_local(stack.home)
        stack.settle()
        stream, streams = self.deployed.mappings(function)[0]["EventSourceArn"], _streams()
        (shard,) = streams.describe_stream(StreamArn=stream)["StreamDescription"]["Shards"]
        self.start = streams.get_shard_iterator(
            StreamArn=stream, ShardId=shard["ShardId"], ShardIteratorType="LATEST"
        )["ShardIterator"]

    def replay(self, word):
        """Those that hold `word`, newest first and one at a time. Returns how many."""
        chosen = [record for record in self._records() if word in json.dumps(record)]
        for record in reversed(chosen):
            result = self.deployed.invoke(self.function, {"Records": [record]})
            assert result.response == {"batchItemFailures": []}
        self.stack.settle()
        return len(chosen)

    def _records(self):
        position = self.start
        while (page := _streams().get_records(ShardIterator=position))["Records"]:
            for record in page["Records"]:
                created = record["dynamodb"]["ApproximateCreationDateTime"].timestamp()
                record["dynamodb"]["ApproximateCreationDateTime"] = created
                yield record
            position = page["NextShardIterator"]


def _streams():
    return aws.client("dynamodbstreams")
