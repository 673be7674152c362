"""Old stream records, delivered again."""

import json

from afterwrite_cli.local.streams import as_in_an_event
from afterwrite_cli.stack import connect_local


class Tape:
    """The records of a function's stream, from now on."""

    def __init__(self, stack, function):
        self.stack, self.function, self.deployed = stack, function, connect_local(stack.home)
        stack.settle()
        self.stream = self.deployed.mappings(function)[0]["EventSourceArn"]
        self.client = stack.client("dynamodbstreams")
        (shard,) = self.client.describe_stream(StreamArn=self.stream)["StreamDescription"]["Shards"]
        self.start = self.client.get_shard_iterator(
            StreamArn=self.stream, ShardId=shard["ShardId"], ShardIteratorType="LATEST"
        )["ShardIterator"]

    def records(self):
        position = self.start
        while (page := self.client.get_records(ShardIterator=position))["Records"]:
            for record in page["Records"]:
                yield as_in_an_event(record | {"eventSourceARN": self.stream})
            position = page["NextShardIterator"]

    def replay(self, word):
        """Those that hold `word`, newest first and one at a time. Returns how many."""
        chosen = [record for record in self.records() if word in json.dumps(record)]
        for record in reversed(chosen):
            result = self.deployed.invoke(self.function, {"Records": [record]})
            assert result.response == {"batchItemFailures": []}
        self.stack.settle()
        return len(chosen)
