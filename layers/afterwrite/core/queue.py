"""One SQS queue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from afterwrite.core import aws
from afterwrite.core.batching import in_parallel, packed, until_done
from afterwrite.core.deadline import check_deadline
from afterwrite.core.items import Model

_BATCH_BYTES = 250_000


@dataclass(frozen=True)
class Queue:
    url: str

    def send(self, messages: Iterable[Model]) -> None:
        """Each is sent at least once."""
        # ASCII, because SQS refuses some characters that a name or an id may hold.
        bodies = (
            message.model_dump_json(by_alias=True, exclude_none=True, ensure_ascii=True)
            for message in messages
        )
        batches = packed(bodies, 10, len, _BATCH_BYTES)
        in_parallel(lambda batch: until_done(self._send, batch), batches)

    def _send(self, bodies: Sequence[str]) -> list[str]:
        check_deadline()
        entries = [{"Id": str(n), "MessageBody": body} for n, body in enumerate(bodies)]
        reply = aws.client("sqs").send_message_batch(QueueUrl=self.url, Entries=entries)
        return [bodies[int(failed["Id"])] for failed in reply.get("Failed", [])]
