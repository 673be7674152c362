"""What the last check may answer. It runs just before a text goes, so that the text is true.

A reason outlives the text's words, so it holds no name, number or amount.
"""

from collections.abc import Callable
from typing import NamedTuple

from afterwrite.sms.records import NO_LONGER_DUE, Text


class Ready(NamedTuple):
    """The text should go."""

    phone: object  # as it is stored right now
    words: str | None = None  # None keeps those that were queued
    wording: str | None = None  # picks India's template id, where the text's kind is not enough


class Withheld(Exception):
    """The text must not go, now or later. The message says why."""


class NoLongerDue(Withheld):
    """The text must not go now. It may be queued again if it falls due again."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{NO_LONGER_DUE}: {why}")


class TenantGone(NoLongerDue):
    """There is nobody to text, and the text loses its words."""

    def __init__(self) -> None:
        super().__init__("the tenant has been deleted")


LastCheck = Callable[[Text], Ready]
