"""The send record: one per text, under an id derived from its cause."""

import time
from collections.abc import Mapping
from typing import Any, Literal

from boto3.dynamodb.conditions import Attr, ConditionBase

from afterwrite.core.items import Item, Model

Status = Literal["queued", "sent", "suppressed", "failed", "unknown"]

UNSENT_INDEX = "Unsent"
# Longer than SendSms may run, so whoever holds an older claim is dead.
CLAIM_SECONDS = 70
ABANDONED = "the sender stopped after claiming it, so SNS may or may not have it"


class Text(Model):
    id: str
    kind: str
    tenant_id: str
    text: str
    can_wait: bool = False  # out of quiet hours
    context: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it). For the check before sending.
    status: Status = "queued"
    reason: str | None = None
    queued_at: int = 0
    claim: str | None = None
    claimed_at: int | None = None

    @property
    def key(self) -> Item:
        return {"id": self.id}

    @property
    def abandoned(self) -> bool:
        if self.status != "queued" or self.claimed_at is None:
            return False
        return time.time() - self.claimed_at > CLAIM_SECONDS

    def as_it_stands(self) -> "Text":
        """A dead sender's text is unknown, even before its message comes round to say so."""
        unknown = {"status": "unknown", "reason": ABANDONED}
        return self.model_copy(update=unknown) if self.abandoned else self


class SendJob(Model):
    """What the queue carries. Never a phone number: that is read just before sending."""

    id: str
    text: Text | None = None  # for when there is no record yet


def outcome(status: Status, reason: str | None = None) -> Mapping[str, Any]:
    """The attributes that record a status. Only texts that still matter are in the index."""
    unsent = None if status in ("sent", "suppressed") else status
    return {"status": status, "reason": reason, "unsent": unsent}


def claimed_by(claim: str | None, status: Status = "queued") -> ConditionBase:
    """The record has this status, and this claim or none."""
    holder = Attr("claim").eq(claim) if claim else Attr("claim").not_exists()
    return Attr("status").eq(status) & holder


UNCLAIMED: Mapping[str, Any] = {"claim": None, "claimedAt": None}


def queued(text: Text) -> Item:
    """The record of a new text."""
    return text.to_item() | {"unsent": "queued", "queuedAt": int(time.time() * 1000)}
