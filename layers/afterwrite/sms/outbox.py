"""Queue texts, list them, and queue one again by command."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core import statements
from afterwrite.core.errors import BadRecord, TryAgain
from afterwrite.core.queue import Queue
from afterwrite.core.table import Table
from afterwrite.sms.records import (
    UNCLAIMED,
    UNSENT_INDEX,
    SendJob,
    Text,
    claimed_by,
    outcome,
    queued,
)


@dataclass(frozen=True)
class Outbox:
    records: Table
    jobs: Queue

    def known(self, ids: Iterable[str]) -> dict[str, Text]:
        items = self.records.get_many({"id": text_id} for text_id in ids)
        return {item["id"]: Text.model_validate(item) for item in items}

    def queue(self, texts: Sequence[Text]) -> list[Text]:
        """Returns those that are new. Safe to repeat, however much later."""
        known = self.known(text.id for text in texts)
        new = list({text.id: text for text in texts if text.id not in known}.values())
        # The job goes first and can make its own record, so no crash leaves a record with no job.
        self.jobs.send(SendJob(id=text.id, text=text) for text in new)
        statements.execute(statements.insert(self.records, queued(text)) for text in new)
        return new

    def all(self) -> Iterator[Text]:
        items = self.records.items(where=Attr("status").exists())
        return (Text.model_validate(item).as_it_stands() for item in items)

    def unsent(self) -> Iterator[Text]:
        """Queued, failed and unknown texts, without a scan."""
        for status in ("queued", "failed", "unknown"):
            for item in self.records.items(Key("unsent").eq(status), index=UNSENT_INDEX):
                yield Text.model_validate(item).as_it_stands()

    def resend(self, text_id: str) -> None:
        """A person's decision: an unknown text may then arrive twice."""
        self._decide(text_id, {**outcome("queued"), **UNCLAIMED})
        self.jobs.send([SendJob(id=text_id)])

    def dismiss(self, text_id: str) -> None:
        self._decide(text_id, {**outcome("suppressed", "dismissed by command"), **UNCLAIMED})

    def _decide(self, text_id: str, values: dict[str, object]) -> None:
        text = self.known([text_id]).get(text_id)
        if text is None:
            raise BadRecord(f"there is no text {text_id}")
        if text.status == "sent":
            raise BadRecord(f"text {text_id} was already sent")
        in_flight = text.claim and text.status == "queued" and not text.abandoned
        unchanged = claimed_by(text.claim, text.status)
        if in_flight or not self.records.update(text.key, values, unchanged):
            raise TryAgain(f"text {text_id} is being sent right now; look again in a minute")
