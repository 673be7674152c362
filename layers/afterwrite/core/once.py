"""An outside effect that happens at most once: claim its record, act, and store the result.

Texts and `afterwrite.reactions.Once` both work this way. A worker that dies after its claim leaves
the claim behind. Nobody can tell whether it had acted, so the effect is listed as `unknown`.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import (
    ClientError,
    ConnectTimeoutError,
    EndpointConnectionError,
    NoCredentialsError,
)

from afterwrite.core import statements
from afterwrite.core.batching import Unfinished
from afterwrite.core.deadline import check_deadline, overtime
from afterwrite.core.errors import error_code
from afterwrite.core.items import Item
from afterwrite.core.statements import Guard, Statement
from afterwrite.core.table import Table

UNCLAIMED: Item = {"claim": None, "claimedAt": None}

_NEVER_LEFT = (EndpointConnectionError, ConnectTimeoutError, NoCredentialsError)
THROTTLED = {"Throttled", "Throttling", "ThrottlingException", "ThrottledException"}


class Stale(Unfinished):
    """The effect's record is no longer as the worker read it."""


@dataclass(frozen=True)
class Claim:
    """One worker's sole right to carry out the effect whose record is at `key`.

    with claim.given_back_on_error():
        claim.take({"status": "queued"})
    claim.settle(act())
    """

    table: Table
    key: Item
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def take(
        self, expected: Item, values: Item | None = None, alongside: Sequence[Statement] = ()
    ) -> list[bool]:
        """Claim the record and set `values`. Raises Stale unless it is free and as `expected`.

        The writes `alongside` share the request. The result says whether each of them applied.
        """
        guards = [Guard(name, "=", value) for name, value in (expected | {"claim": None}).items()]
        ours = (values or {}) | {"claim": self.token, "claimedAt": int(time.time())}
        claiming = statements.update(self.table, self.key, ours, guards)
        claimed, *others = statements.execute([claiming, *alongside])
        # A refusal may be of our own claim: the SDK repeats a write whose reply was lost.
        if not claimed and (self.table.get(self.key) or {}).get("claim") != self.token:
            raise Stale("the record changed before it could be claimed")
        return others

    @contextmanager
    def given_back_on_error(self, values: Item | None = None) -> Iterator[None]:
        """Wrap all that comes before the act. On an error, free the record and set `values`."""
        try:
            yield
            check_deadline()
        except Stale:
            raise
        except Exception:
            self.settle((values or {}) | UNCLAIMED)
            raise

    def settle(self, values: Item) -> None:
        """Store the result, if the claim is still ours, even when the invocation's time is up."""
        with overtime():
            self.table.update(self.key, values, Attr("claim").eq(self.token))


def had_no_effect(error: BaseException) -> bool:
    """Say whether a failed call to AWS certainly did nothing, so that it may be made again."""
    if not isinstance(error, ClientError):
        return isinstance(error, _NEVER_LEFT)
    reply = error.response.get("ResponseMetadata", {})
    was_refused = reply.get("HTTPStatusCode", 500) < 500 or error_code(error) in THROTTLED
    return was_refused and not reply.get("RetryAttempts")  # an earlier attempt may have landed
