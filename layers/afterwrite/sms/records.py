"""The send record: one per text, under an id derived from its cause."""

import time
from typing import Any, Literal

from boto3.dynamodb.conditions import Attr, ConditionBase

from afterwrite.core.events import is_probe
from afterwrite.core.items import Item, Model

Status = Literal["queued", "sent", "suppressed", "failed", "unknown"]

UNSENT_INDEX = "Unsent"
TENANT_INDEX = "ByTenant"
# Longer than SendSms may run, so whoever holds an older claim is dead.
CLAIM_SECONDS = 130
ABANDONED = "the sender stopped after claiming it, so SNS may or may not have it"
NO_LONGER_DUE = "no longer due"
HELD = "held, as SmsMode is hold"
PROBED = "a probe texts nobody"


class Text(Model):
    """One SMS. Once it has lost its words, `text` and `tenant_id` are empty: it is a marker."""

    id: str
    kind: str
    tenant_id: str = ""
    text: str = ""
    can_wait: bool = False  # out of quiet hours
    context: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it). For the last check.
    status: Status = "queued"
    reason: str | None = None
    resent: bool | None = None  # a person asked for it
    message_id: str | None = None
    queued_at: int = 0  # epoch milliseconds, as are the next two
    sent_at: int | None = None
    finished_at: int | None = None
    claim: str | None = None
    claimed_at: int | None = None  # epoch seconds

    @property
    def key(self) -> Item:
        return {"id": self.id}

    @property
    def abandoned(self) -> bool:
        if self.status != "queued" or self.claimed_at is None:
            return False
        return time.time() - self.claimed_at > CLAIM_SECONDS

    @property
    def lapsed(self) -> bool:
        """It certainly never went, only because it was not due, so it may be queued again."""
        not_due = (self.reason or "").startswith(NO_LONGER_DUE)
        return self.status == "suppressed" and not_due and not self.resent

    @property
    def held(self) -> bool:
        return self.status == "suppressed" and (self.reason or "").startswith(HELD)

    @property
    def may_lack_job(self) -> bool:
        """It is queued, and no sender has left a trace of having seen it."""
        return self.status == "queued" and not (self.claim or self.reason)

    @property
    def unchanged(self) -> ConditionBase:
        """The stored record has not been claimed, finished or queued again since this was read."""
        holder = Attr("claim").eq(self.claim) if self.claim else Attr("claim").not_exists()
        # `as_it_stands` may have called it unknown before its record does.
        statuses = ["queued", "unknown"] if self.reason == ABANDONED else [self.status]
        return Attr("status").is_in(statuses) & Attr("queuedAt").eq(self.queued_at) & holder

    def as_it_stands(self) -> "Text":
        """A dead sender's text is unknown, even before its job comes round to say so."""
        unknown = {"status": "unknown", "reason": ABANDONED}
        return self.model_copy(update=unknown) if self.abandoned else self


class SendJob(Model):
    """What the queue carries. A job may end as a dead letter, so ours name nobody."""

    id: str
    is_probe: bool | None = None  # a probe deletes its record, perhaps before a repeat of its job
    text: Text | None = None  # makes the record if there is none, as a sample event must

    @classmethod
    def of(cls, text: Text) -> "SendJob":
        return cls(id=text.id, is_probe=is_probe(text.tenant_id) or None)


def now_ms() -> int:
    return int(time.time() * 1000)


def outcome(status: Status, reason: str | None = None) -> Item:
    """The attributes that record a status. Only texts that still matter are in the index."""
    values: Item = {
        "status": status,
        "reason": reason,
        "unsent": None if status in ("sent", "suppressed") else status,
    }
    if status == "queued":
        return values | {"finishedAt": None, "claim": None, "claimedAt": None}
    return values | {"finishedAt": now_ms()}


def queued(text: Text) -> Item:
    """The record of a new text."""
    return text.to_item() | {"unsent": "queued", "queuedAt": text.queued_at or now_ms()}


# Removing these leaves a marker, which names nobody and still stops a second send.
NO_WORDS: Item = dict.fromkeys(("text", "tenantId", "context", "messageId"))
