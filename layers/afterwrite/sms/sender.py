"""Send queued texts: check each once more, claim its record, publish once, store the result."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from aws_lambda_powertools.utilities.typing import LambdaContext
from boto3.dynamodb.conditions import Attr

from afterwrite.core.batch import Record
from afterwrite.core.deadline import overtime
from afterwrite.core.errors import BadRecord, NotYet, TryAgain
from afterwrite.core.events import is_probe
from afterwrite.core.items import Item
from afterwrite.core.once import Claim, Stale
from afterwrite.core.runner import Event, Response, run_queue
from afterwrite.core.table import Table
from afterwrite.core.telemetry import count
from afterwrite.sms import sns
from afterwrite.sms.last_check import LastCheck, TenantGone, Withheld
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.pacing import Pacer, Paused, quiet_seconds
from afterwrite.sms.phones import to_e164
from afterwrite.sms.records import (
    ABANDONED,
    HELD,
    NO_WORDS,
    PROBED,
    SendJob,
    Text,
    now_ms,
    outcome,
    queued,
)
from afterwrite.sms.settings import Sending

_PAUSED = "sending is paused, as SNS has been failing; will retry"
_LONGEST_TEXT = 630  # SNS's ceiling for any alphabet
_LOOK_AGAIN_SECONDS = 10
_LONGEST_SEND = timedelta(minutes=2)  # the function's timeout: slow calls can take that long


def send_texts(event: Event, context: LambdaContext, last_check: LastCheck) -> Response:
    """Handle one batch of the SMS queue. Each text goes at most once, and only if still true."""
    outbox, sending = Outbox.load(), Sending.load()
    pacer = Pacer(outbox.records, sending.sms_per_second, len(event.get("Records", [])))
    batch = cache(lambda: outbox.known(_ids_in(event)))
    sender = Sender(outbox.records, sending, pacer, last_check, batch)
    try:
        # Quiet hours hold a text for a night, so it is late only after a day.
        return run_queue(event, context, _parse, sender.send, queue=outbox.jobs, late_after=86400)
    finally:
        sns.hang_up()


def _parse(record: Record) -> SendJob:
    return SendJob.model_validate_json(record["body"])


def _ids_in(event: Event) -> Iterator[str]:
    for record in event["Records"]:
        with suppress(ValueError, KeyError):  # the runner sets that one aside
            yield _parse(record).id


class _Sms(NamedTuple):
    phone: str
    words: str
    attributes: dict[str, str]


@dataclass(frozen=True)
class Sender:
    records: Table
    sending: Sending
    pacer: Pacer
    last_check: LastCheck
    # The records of the whole batch, read once. They may be old, as every write is conditional.
    batch: Callable[[], dict[str, Text]]

    def send(self, job: SendJob) -> None:
        """Take the text one step further. If its record changes meanwhile, start from it again."""
        try:
            self._advance(self.batch().pop(job.id, None) or self._read(job))
        except Stale:
            self._advance(self._read(job))

    def _read(self, job: SendJob) -> Text | None:
        item = self.records.get({"id": job.id})
        if item is None and job.text:
            self.records.put(queued(job.text), Attr("id").not_exists())
            item = self.records.get({"id": job.id})
        if item is None and not job.is_probe:
            raise BadRecord(f"there is no text {job.id}")
        return Text.model_validate(item) if item else None

    def _advance(self, text: Text | None) -> None:
        if text is None or text.status != "queued":
            return
        if text.abandoned:
            self._finish(text, sns.Outcome("unknown", ABANDONED))
        elif text.claim:
            raise NotYet(_LOOK_AGAIN_SECONDS)  # to find that sender's result, or its death
        elif is_probe(text.tenant_id):
            self._finish(text, sns.Outcome("suppressed", PROBED))
        else:
            try:
                self._wait_until_allowed(text)
                if sms := self._prepare(text):
                    self._publish_once(text, sms)
            except Paused as paused:
                self._write(text, {"reason": _PAUSED})
                raise NotYet(paused.seconds) from None

    def _is_held(self, text: Text) -> bool:
        return self.sending.sms_mode == "hold" and not text.resent

    def _wait_until_allowed(self, text: Text) -> None:
        if self._is_held(text):
            return
        now, hours = datetime.now(self.sending.time_zone), self.sending.quiet_hours
        wait = quiet_seconds(now, hours) or quiet_seconds(now + _LONGEST_SEND, hours)
        if text.can_wait and wait:
            self._write(text, {"reason": "waiting for quiet hours to end"})
            raise NotYet(wait)
        self.pacer.check_pause()

    def _prepare(self, text: Text) -> _Sms | None:
        """What to publish. None if the text is not to go, and its record now says why."""
        try:
            if not text.tenant_id:
                raise TenantGone
            ready = self.last_check(text)
        except Withheld as withheld:
            erased = NO_WORDS if isinstance(withheld, TenantGone) else {}
            self._finish(text, sns.Outcome("suppressed", str(withheld)), erased)
            return None
        words = ready.words or text.text
        try:
            phone = to_e164(ready.phone, self.sending.phone_region)
            if len(words) > _LONGEST_TEXT:
                raise ValueError(f"the text is over {_LONGEST_TEXT} characters")
            attributes = sns.attributes_for(phone, ready.wording or text.kind, self.sending)
        except ValueError as cause:
            result = sns.Outcome("failed", str(cause))
            if self._is_held(text):
                result = sns.Outcome("suppressed", f"{HELD}; it would have failed: {cause}")
        else:
            if self._is_held(text):
                result = sns.Outcome("suppressed", HELD)
            elif sns.has_opted_out(phone):
                result = sns.Outcome("suppressed", "the number has opted out with SNS")
            else:
                return _Sms(phone, words, attributes)
        self._finish(text, result, {"text": words, "tenantId": text.tenant_id})
        return None

    def _publish_once(self, text: Text, sms: _Sms) -> None:
        claim = Claim(self.records, text.key)
        with claim.given_back_on_error(outcome("queued", text.reason)):
            self._claim_and_take_turn(text, sms.words, claim)
        with overtime():
            result = sns.publish(sms.phone, sms.words, sms.attributes)
            try:
                claim.settle(_counted(result))
            finally:
                if result.status == "unknown":
                    self.pacer.sns_failed()
                elif result.status != "queued":
                    self.pacer.sns_answered()
        if result.status == "queued":
            raise TryAgain(result.reason)

    def _claim_and_take_turn(self, text: Text, words: str, claim: Claim) -> None:
        """One request does both, unless other senders are busy."""
        # The words come back if they were forgotten meanwhile, so the index must know of them.
        values: Item = {"text": words, "tenantId": text.tenant_id, "unsent": None}
        as_read = {"status": "queued", "queuedAt": text.queued_at}
        turn = claim.take(as_read, values, alongside=self.pacer.turn_if_free())
        self.pacer.wait_for_turn(was_free=any(turn))

    def _finish(self, text: Text, result: sns.Outcome, besides: Item | None = None) -> None:
        self._write(text, _counted(result) | (besides or {}))

    def _write(self, text: Text, values: Item) -> None:
        if not self.records.update(text.key, values, text.unchanged):
            raise Stale("the text changed meanwhile")


def _counted(result: sns.Outcome) -> Item:
    """Counted before it is stored: an alarm too many is better than a crash that leaves none."""
    values = outcome(result.status, result.reason)
    if result.status != "queued":
        count(f"{result.status.title()}Texts")
    if result.message_id:
        values |= {"messageId": result.message_id, "sentAt": now_ms()}
    return values
