"""Choose the texts that a command's options mean, and format each for output."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from afterwrite.core.items import Item
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.records import Text

# `held` is the suppressed texts that SmsMode held.
Wanted = Literal["queued", "sent", "suppressed", "held", "failed", "unknown"]


@dataclass(frozen=True)
class Selection:
    status: Wanted | None = None
    tenant: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def texts(self, outbox: Outbox) -> list[Text]:
        """Find the texts, oldest first. The table is scanned only if no index can answer."""
        if self.tenant:
            found = outbox.of_tenant(self.tenant)
        elif self.status in ("queued", "failed", "unknown"):
            found = list(outbox.unsent())
        else:
            found = list(outbox.all())
        return sorted(filter(self._has, found), key=lambda text: (text.queued_at, text.id))

    def _has(self, text: Text) -> bool:
        at = max(text.queued_at, _sent_at(text) or 0) / 1000
        return (
            (text.held if self.status == "held" else self.status in (None, text.status))
            and (self.since is None or at >= self.since.timestamp())
            and (self.until is None or at < self.until.timestamp())
        )


def row(text: Text) -> Item:
    """Give a text's fields as the commands print them."""
    return {
        "id": text.id,
        "kind": text.kind,
        "tenantId": text.tenant_id,
        "status": text.status,
        "reason": text.reason,
        "text": text.text,
        "queuedAt": _iso(text.queued_at),
        "sentAt": _iso(_sent_at(text)),
        "messageId": text.message_id,
    }


def _sent_at(text: Text) -> int | None:
    """A record with no `sentAt` was published within moments of its claim."""
    claimed_at = text.claimed_at * 1000 if text.status == "sent" and text.claimed_at else None
    return text.sent_at or claimed_at


def _iso(milliseconds: int | None) -> str | None:
    if not milliseconds:
        return None
    return f"{datetime.fromtimestamp(milliseconds / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
