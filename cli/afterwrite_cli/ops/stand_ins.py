"""Make records that stand in for whatever was written to an item after a failed record.

Those later records may have been lost, in an outage longer than the stream's day. Run alone, the
failed record would then bring back what was since edited or deleted. A stand-in holds the item as
it is now, under the very next sequence number: newer than the failed record, and never newer than
a real later one.
"""

import json
from base64 import b64decode
from contextlib import suppress
from functools import partial

from afterwrite.core import aws
from afterwrite.core.batch import keys_of
from afterwrite.core.batching import in_parallel
from afterwrite.core.changes import Change
from afterwrite.core.errors import BadRecord
from afterwrite.core.items import Item
from afterwrite_cli.local.streams import as_in_an_event
from afterwrite_cli.stack import Stack


def with_stand_ins(stack: Stack, function: str, records: list[Item]) -> list[Item]:
    """Add a stand-in after each item's last record, if the item has changed since."""
    keys = [json.dumps(keys_of(record), sort_keys=True) for record in records]
    lasts = list({key: position for position, key in enumerate(keys)}.values())
    make = partial(_stand_in, _tables_read_by(stack, function), None)
    after = dict(zip(lasts, in_parallel(make, [records[n] for n in lasts]), strict=True))
    return [one for n, record in enumerate(records) for one in (record, after.get(n)) if one]


def is_superseded(stack: Stack, function: str, record: Item) -> bool:
    """Say whether the record's item has since changed, in the table that the function now reads."""
    tables = _tables_read_by(stack, function)
    return _stand_in(tables, tables[0] if len(tables) == 1 else None, record) is not None


def _tables_read_by(stack: Stack, function: str) -> list[str]:
    sources = (mapping.get("EventSourceArn", "") for mapping in stack.mappings(function))
    return [source.split("/")[1] for source in sources if ":dynamodb:" in source]


def _stand_in(tables: list[str], otherwise: str | None, record: Item) -> Item | None:
    """`otherwise` is the table to read for a record that came from none of `tables`."""
    with suppress(BadRecord, ValueError):  # a record too malformed to name an item
        failed, body = Change.from_record(record), record["dynamodb"]
        table = failed.table if failed.table in tables else otherwise
        if table is None or failed.missing_image:
            return None
        old, new = body["NewImage"] if failed.new else None, _read(table, body["Keys"])
        if not old and not new:
            return None
        number = body["SequenceNumber"]
        later = {name: value for name, value in body.items() if not name.endswith("Image")}
        later |= {"SequenceNumber": str(int(number) + 1).zfill(len(number))}
        later |= {name: image for name, image in (("OldImage", old), ("NewImage", new)) if image}
        name = "INSERT" if not old else "MODIFY" if new else "REMOVE"
        stand_in = as_in_an_event(record | {"eventName": name, "dynamodb": later, "standIn": True})
        return None if Change.from_record(stand_in).new == failed.new else stand_in
    return None


def _read(table: str, keys: Item) -> Item | None:
    key = {name: {"B": b64decode(its["B"])} if "B" in its else its for name, its in keys.items()}
    reply: Item = aws.client("dynamodb").get_item(TableName=table, Key=key, ConsistentRead=True)
    return reply.get("Item")
