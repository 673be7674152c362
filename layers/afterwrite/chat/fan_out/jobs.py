"""The jobs of the fan-out queue. They carry keys, never words, so a late job sees today's state.

No chain of jobs is longer than six, whatever the size of the chat. A long job comes back to the
queue and goes on from its bookmark.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from afterwrite.chat import formats
from afterwrite.chat.fan_out import effort, keys
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.items import Ref
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batch import Record
from afterwrite.core.batching import packed
from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.items import Model, digest

_MESSAGES_A_JOB = 100


class _MessagesJob(Model):
    chat_id: str
    keys: tuple[str, ...]
    page: int = 0
    is_retry: bool = Field(False, exclude=True)  # SQS has handed it out before

    @property
    def refs(self) -> list[Ref]:
        return [Ref(self.chat_id, key) for key in self.keys]


class Split(_MessagesJob):
    """Choose the messages' recipients from `page` on, and queue a Deliver for each page."""

    kind: Literal["split"] = "split"


class Deliver(_MessagesJob):
    """Deliver the messages to one page of their recipients."""

    kind: Literal["deliver"] = "deliver"


class DeliverToOne(_MessagesJob):
    """Deliver the messages to one user whose thread failed, or may have been left half written."""

    kind: Literal["deliverToOne"] = "deliverToOne"
    user: str


class ConfirmDeletion(Model):
    """Delete the chat if its config, removed at `version`, is still gone after its minute."""

    kind: Literal["confirm"] = "confirm"
    chat_id: str
    version: str


class Purge(Model):
    """Take a chat that was deleted at `version` out of every inbox."""

    kind: Literal["purge"] = "purge"
    chat_id: str
    version: str
    is_second_sweep: bool = False


class Empty(Model):
    """Remove the words of a thread's cleared copies, above one position and through another."""

    kind: Literal["empty"] = "empty"
    user: str
    chat_id: str
    above: str
    through: str


class Erase(Model):
    """Erase a user from one chat or, with no `chat_id`, from each that they have been in."""

    kind: Literal["erase"] = "erase"
    user: str
    chat_id: str = ""
    request: str  # tells this job's bookmark from that of an earlier one
    is_second_sweep: bool = False


class TellMembers(Model):
    """Tell a large chat's members, from after a sort key, that the chat has changed."""

    kind: Literal["tell"] = "tell"
    chat_id: str
    after: str
    version: str  # of the change
    frame_type: str


Job = Split | Deliver | DeliverToOne | ConfirmDeletion | Purge | Empty | Erase | TellMembers


def parse_job(record: Record) -> Job:
    """Read a queue message. Raises ValueError for one that is no job."""
    body = json.loads(record.get("body") or "")
    if not isinstance(body, dict):
        raise ValueError("the job is no JSON object")
    receives = int(record.get("attributes", {}).get("ApproximateReceiveCount", 1))
    return _any_job().validate_python(formats.job(body) | {"isRetry": receives > 1})


def bookmark_for(tables: ChatTables, *names: str) -> Bookmark:
    """The bookmark of the work that these strings name, such as a job's JSON."""
    return Bookmark(tables.deliveries, keys.bookmark(digest(*names)))


def splitting(messages: Iterable[MessageState]) -> Iterator[Split]:
    """Make the jobs for one chat's messages. Each job's share for one recipient fits a slice."""
    for group in packed(
        messages, _MESSAGES_A_JOB, lambda state: 1 + state.size // 1024, effort.SLICE
    ):
        yield Split(chat_id=group[0].chat_id, keys=tuple(state.key for state in group))


@cache
def _any_job() -> TypeAdapter[Job]:
    return TypeAdapter(Annotated[Job, Field(discriminator="kind")])
