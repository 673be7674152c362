"""DynamoDB: ministack's, called in this process, with each change handed to the streams."""

import json
import logging
import time
from collections import defaultdict
from contextlib import contextmanager

from ministack.services import dynamodb

from afterwrite.core.items import from_wire
from afterwrite_cli.local.corrections import correct_dynamodb

INDEX_LAG_SECONDS = 60

correct_dynamodb()
logging.getLogger().setLevel(logging.WARNING)  # ministack turns it up


class Tables:
    def __init__(self, definitions, on_record):
        self.on_record = on_record
        self.changes = defaultdict(list)
        self.sequence = 10**20
        dynamodb.reset()
        for name, definition in definitions.items():
            self.create(name, definition)

    def create(self, name, definition):
        fields = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")
        request = {field: definition[field] for field in fields if field in definition}
        status, reply = self.answer("CreateTable", request | {"TableName": name})
        assert status == 200, reply

    def answer(self, operation, request):
        headers, body = {"x-amz-target": f"DynamoDB.{operation}"}, json.dumps(request)
        try:
            dynamodb.handle_request("POST", "/", headers, body, {}).send(None)
        except StopIteration as done:  # it is async, but never waits
            status, _, reply = done.value
        return status, json.loads(reply)

    def items(self, name):
        partitions = dynamodb._tables.get(name)["items"].values()
        return [from_wire(item) for partition in partitions for item in partition.values()]

    def changed(self, name, event_name, old, new, replicate=True):
        """Stands in for ministack's own stream."""
        if old == new:
            return
        self.changes[name].append((time.time(), old, new))
        self.sequence += 100
        table = dynamodb._tables.get(name)
        record = dynamodb._build_change_record(table, event_name, old, new, "NEW_AND_OLD_IMAGES")
        record["dynamodb"]["SequenceNumber"] = str(self.sequence)
        self.on_record(name, json.loads(json.dumps(record)))

    @contextmanager
    def behind(self, name, most):
        """Meanwhile, the table lacks up to `most` of its latest changes, as an index may."""
        since = time.time() - INDEX_LAG_SECONDS
        recent = [(old, new) for at, old, new in self.changes[name][-most:] if at >= since]
        for old, new in reversed(recent):
            _store(name, new, old)
        try:
            yield bool(recent)
        finally:
            for old, new in recent:
                _store(name, old, new)


def _store(name, before, after):
    table, item = dynamodb._tables.get(name), after or before
    partition = dynamodb._extract_key_val(item[table["pk_name"]])
    sort = dynamodb._extract_key_val(item[table["sk_name"]]) if table["sk_name"] else "__no_sort__"
    if after:
        dynamodb._set_item(table, partition, sort, after)
    else:
        dynamodb._remove_item(table, partition, sort)
