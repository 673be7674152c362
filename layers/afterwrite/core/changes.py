"""A stream record as one change to one item."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from afterwrite.core.items import Item, from_wire

_FIRST_MILLISECONDS = 10**11  # as seconds, this is the year 5138


def version_at(seconds: int, sequence: str = "") -> str:
    """Orders the changes of one item. Time comes first, so a replaced stream still moves on."""
    return f"{seconds:011d}-{sequence:0>40}"


def seconds_in(version: str) -> int:
    return int(version.partition("-")[0])


@dataclass(frozen=True)
class Change:
    keys: Item
    old: Item | None
    new: Item | None  # None when the item was removed
    version: str
    written_at: int  # epoch seconds
    is_insert: bool = False

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Change":
        body = record["dynamodb"]
        created = int(float(body.get("ApproximateCreationDateTime", 0)))
        if created >= _FIRST_MILLISECONDS:
            created //= 1000
        keys = from_wire(body["Keys"])
        removed = record["eventName"] == "REMOVE"
        return cls(
            keys=keys,
            old=from_wire(body["OldImage"]) | keys if "OldImage" in body else None,
            new=None if removed else from_wire(body.get("NewImage", {})) | keys,
            version=version_at(created, body["SequenceNumber"]),
            written_at=created or int(time.time()),
            is_insert=record["eventName"] == "INSERT",
        )
