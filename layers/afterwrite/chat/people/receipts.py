"""Make a request take effect once, however often it is sent with the same Idempotency-Key.

Every request that changes something has one write that decides it, and makes that write with
`commit`. If the request has a key, `commit` stores a *receipt* in the same transaction. So a
repeat finds either the receipt, and does nothing, or no trace of the first attempt's effect.
A receipt holds only hashes, ids and times, so it may outlast an erasure.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.items import Item
from afterwrite.core.table import Action, Table, transact

_LIFE_SECONDS = 7 * 24 * 3600


class AlreadyDone(Exception):
    """Another attempt at this request has stored its receipt first."""


@dataclass
class Receipt:
    """The receipt of the request that is being served, stored or not."""

    accounts: Table
    key: Item
    fingerprint: str  # of what was asked for
    is_stored: bool = False  # by this attempt
    first_result: Item | None = None  # set while a repeat is answered

    def read(self) -> Item | None:
        return self.accounts.get(self.key)

    def item(self, **outcome: object) -> Item:
        expiry = int(time.time()) + _LIFE_SECONDS
        return self.key | {"fingerprint": self.fingerprint, "expiresAt": expiry} | outcome

    def storing(self, **outcome: object) -> Action:
        return self.accounts.putting(self.item(**outcome), Attr("PK").not_exists())


_current: ContextVar[Receipt | None] = ContextVar("receipt", default=None)


@contextmanager
def keeping(receipt: Receipt) -> Iterator[None]:
    """Have each `commit` in the block store this receipt."""
    token = _current.set(receipt)
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Receipt | None:
    """The receipt of the request being served. None if it has no Idempotency-Key."""
    return _current.get()


def first_result() -> Item | None:
    """If this request is a repeat, the `result` that its first attempt committed."""
    receipt = current()
    return receipt.first_result if receipt else None


def commit(*actions: Action, **result: object) -> bool:
    """Make the request's deciding write, as one transaction. False if a condition failed.

    `result` is what a repeat needs to give the same reply, such as a new thing's id.
    """
    if (receipt := current()) is None:
        return not actions or transact(*actions)
    if transact(*actions, receipt.storing(result=result)):
        receipt.is_stored = True
    elif receipt.read():
        raise AlreadyDone
    return receipt.is_stored


def commit_when_settled(writes: Callable[[], Sequence[Action]], **result: object) -> None:
    """Commit what `writes` gives. While a condition fails, have it read and decide again."""

    def attempt() -> None:
        if not commit(*writes(), **result):
            raise Unfinished("another request kept coming between")

    with_backoff(attempt)
