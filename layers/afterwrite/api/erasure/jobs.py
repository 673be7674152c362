"""The jobs of the erase queue, and how each starts.

The job is sent before anything is changed, so a request that dies half-way loses nothing.
"""

import time
import uuid
from typing import Annotated, Literal

from boto3.dynamodb.conditions import Attr
from pydantic import Field, TypeAdapter

from afterwrite.chat.accounts import account_key, erased_key
from afterwrite.chat.people import receipts
from afterwrite.chat.people.directory import retired_key
from afterwrite.chat.people.logins import login_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batch import Record
from afterwrite.core.batching import with_backoff
from afterwrite.core.items import Item, Model
from afterwrite.core.queue import Queue
from afterwrite.core.settings import Settings
from afterwrite.core.table import transact


class AccountJob(Model):
    """A user of another app has no `sub`, and someone who has only trips may have no username."""

    kind: Literal["account"] = "account"
    id: str
    at: int
    username: str | None = None
    sub: str | None = None
    since: int = 0  # what was sent under the name before this second is someone else's
    receipt: Item | None = None  # of the request, to be stored as the account is closed

    @property
    def progress_key(self) -> Item:
        return account_key("erasure", self.id)


class ChatJob(Model):
    kind: Literal["chat"] = "chat"
    chat_id: str
    at: int


class ProfileJob(Model):
    """Tell devices of a public profile's change, once the profile bears this job's `id`."""

    kind: Literal["profile"] = "profile"
    id: str
    at: int
    username: str
    sub: str


class SweepJob(Model):
    """Remove what an erasure could not see yet: a chat just joined, or a story on its way."""

    kind: Literal["sweep"] = "sweep"
    username: str
    at: int
    since: int


Job = AccountJob | ChatJob | ProfileJob | SweepJob


class _Resources(Settings):
    erase_queue: str


def erase_queue(tables: ChatTables) -> Queue:
    return Queue(_Resources.load(tables.environment).erase_queue)


def read_job(record: Record) -> Job:
    adapter: TypeAdapter[Job] = TypeAdapter(Annotated[Job, Field(discriminator="kind")])
    return adapter.validate_json(record.get("body", ""))


def erase_chat_once_deleted(tables: ChatTables, chat_id: str) -> None:
    """Queue the removal of a chat's members and messages. Call it before the config goes."""
    erase_queue(tables).send([ChatJob(chat_id=chat_id, at=int(time.time()))], delay=1)


def announce_profile(tables: ChatTables, username: str, sub: str) -> Item:
    """Queue the notices for a public profile's change.

    Call it before a public profile changes. Returns the attribute to store with the change.
    """
    if not tables.has_inbox:
        return {}
    job = ProfileJob(id=uuid.uuid4().hex, at=int(time.time()), username=username, sub=sub)
    erase_queue(tables).send([job], delay=1)
    return {"announcedBy": job.id}


def erase_account(
    tables: ChatTables, username: str | None, sub: str | None, since: int = 0
) -> AccountJob:
    """Close an account now, and queue the removal of its data."""
    now = int(time.time())
    job = AccountJob(id=uuid.uuid4().hex, at=now, username=username, sub=sub, since=since)
    if receipt := receipts.current():
        job = job.model_copy(update={"receipt": receipt.item(result={})})
    erase_queue(tables).send([job])
    close_account(tables, job)
    return job


def close_account(tables: ChatTables, job: AccountJob) -> None:
    """Take the name from its login and retire it, once for each job.

    The job's progress keeps the `sub` only if the login was still this account's. So a second
    job leaves alone whatever that person has begun since.
    """
    accounts, is_new = tables.accounts, Attr("PK").not_exists()
    markers = [accounts.putting(job.receipt)] if job.receipt else []
    if job.username:
        markers.append(accounts.putting(retired_key(job.username)))
        markers.append(accounts.putting(erased_key(job.username) | {"at": job.at}))
    progress = job.progress_key | {"at": job.at}
    if job.sub:
        closed: Item = {"sub": job.sub, "erasing": job.id, "username": None, "registeredAt": None}
        named = Attr("username")
        is_theirs = named.eq(job.username) if job.username else named.not_exists()
        actions = [
            accounts.putting(progress | {"sub": job.sub}, is_new),
            accounts.updating(
                login_key(job.sub),
                closed | ({"hasOldBlocks": True} if job.username else {}),
                is_theirs & Attr("erasing").not_exists(),
            ),
        ]
        if with_backoff(lambda: transact(*actions, *markers)):
            return
    with_backoff(lambda: transact(accounts.putting(progress, is_new), *markers))
