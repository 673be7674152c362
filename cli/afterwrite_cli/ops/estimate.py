"""Estimate what a backfill costs, from the sizes of its tables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from afterwrite.core import aws
from afterwrite.core.items import Item

# On demand, in us-east-1.
_DOLLARS_A_WRITE_UNIT = 0.625e-6
_DOLLARS_A_READ_UNIT = 0.125e-6
_READS_AN_ITEM = 2  # besides the scan: its fact, and its group or its source


class Size(NamedTuple):
    items: int
    bytes: int


def size_of_table(table: str) -> Size:
    """DynamoDB's own figures are up to six hours old, so a page of the table is counted too."""
    dynamodb = aws.client("dynamodb")
    described = dynamodb.describe_table(TableName=table)["Table"]
    page = dynamodb.scan(TableName=table, Select="COUNT")
    stated = described.get("ItemCount", 0) if "LastEvaluatedKey" in page else 0
    return Size(max(stated, page["Count"]), described.get("TableSizeBytes", 0))


def estimate(steps: Sequence[Item], facts_table: str, rate: int) -> Item:
    """Work out a first backfill, in which every item needs its writes. A later one costs less."""
    sizes = {table: size_of_table(table) for table in {s["table"] for s in steps if s["table"]}}
    scanned = reads = writes = looked_up = 0
    for step in (step for step in steps if step["table"]):
        items, size = sizes[step["table"]]
        if step["table"] == facts_table:  # it looks up only the facts that the last step filed
            items = max(items, looked_up)
        else:
            looked_up = items
        scanned += items
        reads += math.ceil(size / 4096) + looked_up * _READS_AN_ITEM
        # A patch is billed on the whole item that it changes.
        writes += items * step["writeUnits"] + (size // 1024 if step["writeUnits"] else 0)
    return {
        "tables": {table: size.items for table, size in sorted(sizes.items())},
        "itemsToScan": scanned,
        "readUnits": reads,
        "writeUnits": writes,
        "dollars": round(reads * _DOLLARS_A_READ_UNIT + writes * _DOLLARS_A_WRITE_UNIT, 4),
        "seconds": math.ceil(scanned / rate),
    }
