"""DynamoDB: ministack's, called in this process, with each change handed to the streams."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ministack.services import dynamodb

from afterwrite_prove.calls import Reply
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import REGION, Json, stream_arn
from afterwrite_prove.services import emulator, values

INDEX_LAG_SECONDS = 60
OPERATIONS = {
    *("GetItem", "PutItem", "UpdateItem", "DeleteItem", "Query", "Scan", "DescribeTable"),
    *("BatchGetItem", "BatchWriteItem", "TransactGetItems", "TransactWriteItems"),
    *("ListTables", "ExecuteStatement", "BatchExecuteStatement", "ExecuteTransaction"),
}

_INDEXES = ("GlobalSecondaryIndexes", "LocalSecondaryIndexes")
_BY_TTL = {"type": "Service", "principalId": "dynamodb.amazonaws.com"}


class Change(NamedTuple):
    at: float
    old: Json | None
    new: Json | None


class Tables:
    """By the tables' own names."""

    def __init__(self, definitions: dict[str, Json], on_record: Callable[[str, Json], None]):
        self._on_record = on_record
        self.definitions: dict[str, Json] = {}
        self.changes: defaultdict[str, list[Change]] = defaultdict(list)
        self.sequence = 10**20
        self.pages: list[list[Json]] = []  # what the latest call read, before any filter
        self._expiring = False
        emulator.correct_dynamodb()
        dynamodb.reset()
        for name, definition in definitions.items():
            self.create(name, definition)

    def create(self, name: str, definition: Json) -> None:
        request = {field: definition[field] for field in ("AttributeDefinitions", "KeySchema")}
        for kind in filter(definition.get, _INDEXES):
            fields = ("IndexName", "KeySchema", "Projection")
            request[kind] = [{field: i[field] for field in fields} for i in definition[kind]]
        request |= {"TableName": name, "BillingMode": "PAY_PER_REQUEST"}
        status, reply = self.answer("CreateTable", request)
        if status != 200:
            raise NotLoaded(f"DynamoDB refuses the table {name}: {reply['message']}")
        self.definitions[name] = definition

    def answer(self, operation: str, request: Json) -> Reply:
        headers, self.pages = {"x-amz-target": f"DynamoDB.{operation}"}, []
        real = dynamodb._emit_stream_event, dynamodb._paginate_evaluated_items

        def paginate(*arguments: Any) -> Any:
            page, more = real[1](*arguments)
            self.pages.append(page)
            return page, more

        dynamodb._emit_stream_event, dynamodb._paginate_evaluated_items = self._changed, paginate
        try:
            dynamodb.handle_request("POST", "/", headers, values.to_wire(request), {}).send(None)
        except StopIteration as done:  # it is async, but never waits
            status, _, reply = done.value
        finally:
            dynamodb._emit_stream_event, dynamodb._paginate_evaluated_items = real
        return status, values.from_wire(reply)

    def key_names(self, name: str) -> list[str]:
        return [key["AttributeName"] for key in self.definitions[name]["KeySchema"]]

    def items(self, name: str) -> list[Json]:
        partitions = dynamodb._tables[name]["items"].values()
        return [values.plain(item) for partition in partitions for item in partition.values()]

    def stored(self, name: str, key: Json) -> Json | None:
        """As on the wire, as `key` is."""
        return emulator.stored(dynamodb._tables[name], json.loads(values.to_wire(key)))

    def expire(self) -> None:
        """Delete every item whose time to live has passed."""
        for name, definition in self.definitions.items():
            setting = definition.get("TimeToLiveSpecification", {})
            if str(setting.get("Enabled")).lower() != "true":
                continue
            partitions = dynamodb._tables[name]["items"].values()
            for item in [item for partition in partitions for item in partition.values()]:
                if float(item.get(setting["AttributeName"], {}).get("N", "inf")) < time.time():
                    key = {each: item[each] for each in self.key_names(name)}
                    with self.expiring():
                        self.answer("DeleteItem", {"TableName": name, "Key": key})

    @contextmanager
    def expiring(self) -> Iterator[None]:
        """Meanwhile, a delete's record says that DynamoDB's TTL made it."""
        self._expiring = True
        try:
            yield
        finally:
            self._expiring = False

    def is_moving(self, name: str) -> bool:
        """Whether an index of the table, or a read that is not consistent, may be behind."""
        changes = self.changes[name]
        return bool(changes) and changes[-1].at >= time.time() - INDEX_LAG_SECONDS

    @contextmanager
    def behind(self, name: str, most: int) -> Iterator[None]:
        """Meanwhile, the table lacks up to `most` of its latest changes, as an index may."""
        since = time.time() - INDEX_LAG_SECONDS
        recent = [(old, new) for at, old, new in self.changes[name][-most:] if at >= since]
        for old, new in reversed(recent):
            _store(name, new, old)
        try:
            yield
        finally:
            for old, new in recent:
                _store(name, old, new)

    def _changed(self, name: str, event: str, old: Json | None, new: Json | None) -> None:
        if old == new:
            return
        self.changes[name].append(Change(time.time(), old, new))
        self.sequence += 100
        stream = self.definitions[name].get("StreamSpecification", {})
        view = stream.get("StreamViewType", "NEW_AND_OLD_IMAGES")
        images = {"NewImage": "NEW" in view and new, "OldImage": "OLD" in view and old}
        change = {
            "ApproximateCreationDateTime": int(time.time()),
            "Keys": {key: (new or old or {})[key] for key in self.key_names(name)},
            **{side: image for side, image in images.items() if image},
            "SequenceNumber": str(self.sequence),
            "StreamViewType": view,
        }
        text = json.dumps(change)
        record = {
            "eventID": hashlib.md5(f"{name} {self.sequence}".encode()).hexdigest(),
            "eventName": event,
            "eventVersion": "1.1",
            "eventSource": "aws:dynamodb",
            "awsRegion": REGION,
            "dynamodb": json.loads(text) | {"SizeBytes": len(text)},
            "eventSourceARN": stream_arn(name),
        }
        self._on_record(name, record | {"userIdentity": _BY_TTL} if self._expiring else record)


def size_of(item: Json | None) -> int:
    """In bytes, as DynamoDB bills it."""
    return int(dynamodb._item_size_bytes(item))


def _store(name: str, before: Json | None, after: Json | None) -> None:
    table = dynamodb._tables[name]
    place = emulator.place_in(table, after or before or {})
    if after:
        dynamodb._set_item(table, *place, after)
    else:
        dynamodb._remove_item(table, *place)
