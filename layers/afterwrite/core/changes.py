"""A stream record as one change to one item."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from afterwrite.core.errors import BadRecord, MissingImage
from afterwrite.core.items import Item, from_wire

_FIRST_MILLISECONDS = 10**11  # as seconds, this is the year 5138
_BY_TTL = {"type": "Service", "principalId": "dynamodb.amazonaws.com"}
_IMAGES = {"INSERT": ["NewImage"], "MODIFY": ["NewImage", "OldImage"], "REMOVE": ["OldImage"]}


def version_at(seconds: int, sequence: str = "") -> str:
    """Orders the changes of one item. Time comes first, so a replaced stream still moves on."""
    return f"{seconds:011d}-{sequence:0>40}"


def seconds_in(version: str) -> int:
    return int(version.partition("-")[0])


def written_at(record: Mapping[str, Any]) -> int:
    """In epoch seconds, by DynamoDB's clock. 0 if the record does not say."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        created = int(float(record["dynamodb"]["ApproximateCreationDateTime"]))
        return created // 1000 if created >= _FIRST_MILLISECONDS else created
    return 0


@dataclass(frozen=True)
class Change:
    keys: Item
    old: Item | None
    new: Item | None  # None when the item was removed
    version: str
    written_at: int  # epoch seconds
    is_insert: bool = False
    missing_image: str | None = None  # one that the stream's view type left out
    table: str | None = None  # the name of the stream's table, if the record says
    # A redrive made it up to show the item as it is now. Its time is not that of the write.
    is_stand_in: bool = False
    is_expiry: bool = False  # DynamoDB's time to live (TTL) removed the item

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Change":
        """Raises BadRecord for what is no stream record."""
        try:
            body, name = record["dynamodb"], record["eventName"]
            keys, created = from_wire(body["Keys"]), written_at(record)
            return cls(
                keys=keys,
                old=from_wire(body["OldImage"]) | keys if "OldImage" in body else None,
                new=None if name == "REMOVE" else from_wire(body.get("NewImage", {})) | keys,
                version=version_at(created, body["SequenceNumber"]),
                written_at=created or int(time.time()),
                is_insert=name == "INSERT",
                missing_image=next((image for image in _IMAGES[name] if image not in body), None),
                table=_table_in(record.get("eventSourceARN") or ""),
                is_stand_in=bool(record.get("standIn")),
                is_expiry=name == "REMOVE" and record.get("userIdentity") == _BY_TTL,
            )
        except KeyError as missing:
            raise BadRecord(f"the record has no {missing}") from None
        except (TypeError, AttributeError, ValueError, ArithmeticError):
            raise BadRecord("the record is not in a stream's format") from None

    def require_images(self, *, old: bool = True) -> None:
        """Raise unless the record shows the item as it is now and, with `old`, as it was."""
        if self.missing_image == "NewImage" or (old and self.missing_image):
            raise MissingImage(
                f"the record has no {self.missing_image}, as its stream is not NEW_AND_OLD_IMAGES. "
                "Replace the stream and deploy with its ARN; then run afterwrite verify --repair, "
                "and discard this"
            )


def _table_in(stream_arn: str) -> str | None:
    return stream_arn.partition(":table/")[2].partition("/")[0] or None
