"""Queue texts, list them, and carry out a person's decisions about them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core import statements
from afterwrite.core.batching import until_done
from afterwrite.core.errors import BadRecord, TryAgain
from afterwrite.core.items import Item
from afterwrite.core.queue import Queue
from afterwrite.core.table import Table
from afterwrite.sms import forgetting
from afterwrite.sms.records import (
    TENANT_INDEX,
    UNSENT_INDEX,
    SendJob,
    Status,
    Text,
    now_ms,
    outcome,
    queued,
)
from afterwrite.sms.settings import Resources

_JOB_OVERDUE_MS = 3600 * 1000
_JOB_LOST_MS = 86400 * 1000  # by then its job has been stored as a failure, or is a dead letter


@dataclass(frozen=True)
class Outbox:
    records: Table
    jobs: Queue

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> "Outbox":
        names = Resources.load(environment)
        return cls(Table(names.sms_table), Queue(names.sms_queue))

    def queue(self, texts: Sequence[Text]) -> list[Text]:
        """Returns those that are newly queued. Safe to repeat, however much later.

        The record comes before the job, so repeat the call after a fault. If nobody does, `tidy`
        makes the job.
        """
        now = now_ms()
        by_id = {text.id: text.model_copy(update={"queued_at": now}) for text in texts}
        inserted = statements.execute(
            statements.insert(self.records, queued(text)) for text in by_id.values()
        )
        new = [text for text, applied in zip(by_id.values(), inserted, strict=True) if applied]
        jobs = [SendJob.of(text) for text in new]

        def ask_again(ids: Sequence[str]) -> list[str]:
            """Returns those that a sender changed meanwhile."""
            changed = []
            for stored in self.known(ids).values():
                if not stored.lapsed and (stored.status != "queued" or stored.claim):
                    continue
                later = {"queued_at": max(now, stored.queued_at + 1)}
                text = (by_id[stored.id] if stored.lapsed else stored).model_copy(update=later)
                if not self._renew(stored, text):
                    changed.append(text.id)
                elif text.may_lack_job:
                    jobs.append(SendJob.of(text))
                    new.extend([text] if stored.lapsed else [])
            return changed

        until_done(ask_again, sorted(by_id.keys() - {text.id for text in new}))
        self.jobs.send(jobs)
        return new

    def wanted(self, ids: Iterable[str]) -> set[str]:
        """The ids for which `queue` still has work to do."""
        asked = set(ids)
        known = self.known(sorted(asked)).values()
        return asked - {text.id for text in known if not (text.lapsed or text.may_lack_job)}

    def would_queue(self, texts: Sequence[Text]) -> list[Text]:
        """What `queue` would return, with nothing written."""
        by_id = {text.id: text for text in texts}
        known = self.known(by_id)
        return [text for text in by_id.values() if text.id not in known or known[text.id].lapsed]

    def suppress(self, texts: Sequence[Text], reason: str) -> None:
        """Record that these will not go, and why. One that has a record already keeps it."""
        records = {text.id: queued(text) | outcome("suppressed", reason) for text in texts}
        statements.execute(statements.insert(self.records, item) for item in records.values())

    def known(self, ids: Iterable[str]) -> dict[str, Text]:
        items = self.records.get_many({"id": text_id} for text_id in ids)
        return {item["id"]: Text.model_validate(item) for item in items if "status" in item}

    def all(self) -> Iterator[Text]:
        items = self.records.items(where=Attr("status").exists())
        return (Text.model_validate(item).as_it_stands() for item in items)

    def unsent(self) -> Iterator[Text]:
        """Texts that wait, failed or are unknown, without a scan."""
        for status in ("queued", "failed", "unknown"):
            yield from self._indexed(status)

    def of_tenant(self, tenant_id: str) -> list[Text]:
        """Those that still have their words, oldest first."""
        listed = self.records.items(Key("tenantId").eq(tenant_id), index=TENANT_INDEX)
        texts = self.known(item["id"] for item in listed).values()
        found = (text.as_it_stands() for text in texts if text.tenant_id)
        return sorted(found, key=lambda text: (text.queued_at, text.id))

    def forget(self, tenant_id: str) -> int:
        """Leave only markers of a tenant's texts, and return how many. Queued ones do not go."""
        return forgetting.forget_tenant(self.records, tenant_id)

    def tidy(self) -> None:
        """Daily: give a job to any text that was left without one, and forget old words."""
        now = now_ms()
        self.jobs.send(
            SendJob.of(text)
            for text in self._indexed("queued")
            if now - text.queued_at > (_JOB_OVERDUE_MS if text.may_lack_job else _JOB_LOST_MS)
        )
        forgetting.forget_old(self.records)

    def resend(self, text: Text) -> None:
        """A person's decision about the text as they saw it: it may then arrive twice."""
        if not text.tenant_id:
            raise BadRecord(f"text {text.id} has lost its words, so it cannot be sent again")
        self._decide(text, outcome("queued") | {"resent": True, "queuedAt": now_ms()})
        self.jobs.send([SendJob(id=text.id)])

    def dismiss(self, text: Text) -> None:
        """A person's decision: the text never goes, and `status` stops asking about it."""
        if text.status == "sent":
            raise BadRecord(f"text {text.id} was already sent")
        dismissed = outcome("suppressed", "dismissed by command")
        self._decide(text, dismissed | {"claim": None, "claimedAt": None})

    def _indexed(self, status: Status) -> Iterator[Text]:
        items = self.records.items(Key("unsent").eq(status), index=UNSENT_INDEX)
        return (Text.model_validate(item).as_it_stands() for item in items)

    def _renew(self, stored: Text, text: Text) -> bool:
        """A new `queuedAt` voids a last check that began before the text fell due again."""
        if not stored.lapsed:
            return self.records.update(text.key, {"queuedAt": text.queued_at}, stored.unchanged)
        values = queued(text) | outcome("queued")
        del values["id"]
        still_lapsed = stored.unchanged & Attr("reason").eq(stored.reason)
        return self.records.update(text.key, values, still_lapsed)

    def _decide(self, text: Text, values: Item) -> None:
        in_flight = text.claim and text.status == "queued" and not text.abandoned
        if in_flight or not self.records.update(text.key, values, text.unchanged):
            raise TryAgain(f"text {text.id} is being sent, or has just changed; look at it again")
