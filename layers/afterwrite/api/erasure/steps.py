"""Work through an erasure. Each step is safe to repeat, and one that is finished is noted."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.api import profile_notices
from afterwrite.api.erasure.jobs import (
    AccountJob,
    ChatJob,
    Job,
    ProfileJob,
    SweepJob,
    close_account,
    erase_queue,
)
from afterwrite.api.settings import Parts
from afterwrite.api.trips_by_name import listed_spellings
from afterwrite.chat import formats
from afterwrite.chat.accounts import account_partition
from afterwrite.chat.items import BLOCK, MEMBER
from afterwrite.chat.people.blocking import profile_key
from afterwrite.chat.people.chats import Chats
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.erasure import UserErasure
from afterwrite.chat.people.friends import Friends
from afterwrite.chat.people.logins import Login, Logins, login_key
from afterwrite.chat.tables import ChatTables
from afterwrite.chat.timeouts import AFTER_ANY_FUNCTION, AFTER_ANY_REQUEST
from afterwrite.core.batching import with_backoff
from afterwrite.core.deadline import overtime
from afterwrite.core.erasure import scrub_failures
from afterwrite.core.errors import NotYet
from afterwrite.core.items import Item, key_in
from afterwrite.trips import erasure as trips
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips

DONE = "done"


@dataclass(frozen=True)
class Eraser:
    tables: ChatTables
    parts: Parts

    def apply(self, job: Job) -> None:
        match job:
            case AccountJob():
                self._erase_account(job)
            case ChatJob():
                self._erase_chat(job)
            case ProfileJob():
                self._announce(job)
            case SweepJob():
                user = UserErasure(self.tables, job.username)
                user.leave_chats(job.since, job.at)
                user.remove_stories()

    def _announce(self, job: ProfileJob) -> None:
        """Without the job's id, its request has not finished, has failed, or was overtaken."""
        profile = self.tables.accounts.get(profile_key(job.username)) or {}
        if profile.get("announcedBy") != job.id and time.time() < job.at + AFTER_ANY_REQUEST:
            raise NotYet(5)
        profile_notices.tell(self.tables, self.parts, job.username, job.sub, job.id)

    def _erase_chat(self, job: ChatJob) -> None:
        """It still has a config if the request has not finished, or has failed."""
        chats = Chats(self.tables.chats)
        if not chats.config(job.chat_id):
            chats.delete_chat(job.chat_id)
        elif time.time() < job.at + AFTER_ANY_REQUEST:
            raise NotYet(5)

    def _erase_account(self, job: AccountJob) -> None:
        accounts = self.tables.accounts
        if (progress := accounts.get(job.progress_key)) is None:
            close_account(self.tables, job)
            progress = accounts.get(job.progress_key) or {}
        if DONE in progress:
            return
        for name, step in self._steps(job, progress).items():
            if name not in progress:
                step()
                self._note(job, {name: True})
        if job.sub:
            reopened, is_ours = {"erasing": None}, Attr("erasing").eq(job.id)
            with_backoff(lambda: accounts.update(login_key(job.sub or ""), reopened, is_ours))
        accounts.put(job.progress_key | {"at": job.at, DONE: True})

    def _steps(self, job: AccountJob, progress: Item) -> dict[str, Callable[[], object]]:
        """In order. The fan-out queue removes the messages and their copies."""
        steps: dict[str, Callable[[], object]] = {}
        name, sub = job.username, progress.get("sub")
        if name and self.parts.enable_chat:  # a closed account shows nowhere, so tell devices now
            steps["notices"] = partial(
                profile_notices.tell, self.tables, self.parts, name, None, job.id
            )
        if sub:
            steps["keys"] = partial(self._forget_idempotency_keys, sub)
        if self.parts.enable_trips:
            steps["trips"] = partial(self._leave_trips, sub, None if job.since else name)
            if name and sub:
                steps["withheld"] = partial(self._leave_blocked_peoples_trips, name, sub)
        if name:
            user = UserErasure(self.tables, name)
            if self.parts.enable_chat:
                steps["chats"] = partial(user.leave_chats, job.since, job.at)
                again = [SweepJob(username=name, at=job.at, since=job.since)]
                queue = erase_queue(self.tables)
                steps["sweep"] = partial(queue.send, again, delay=AFTER_ANY_FUNCTION)
                steps["stories"] = user.remove_stories
            if alias := job.sub and Login(sub=job.sub).alias:
                steps["removals"] = partial(user.move_removals, alias)
            steps["users"] = partial(user.remove_from_users, alias)
            steps["accounts"] = partial(
                user.remove_from_accounts,
                progress.get("after"),
                lambda after: self._note(job, {"after": after}),
            )
        steps["failures"] = partial(scrub_failures, partial(_mentions, name, sub))
        return steps

    def _leave_trips(self, sub: str | None, name: str | None) -> None:
        """Also those that list the name in place of the sub."""
        spellings = listed_spellings(self.tables, name) if name else []
        for listed in filter(None, [sub, *spellings]):
            trips.erase_user(trips_table(), listed, Logins(self.tables.accounts).known)

    def _leave_blocked_peoples_trips(self, name: str, sub: str) -> None:
        """Those trips only seem to have the user, so no copy of theirs leads there."""
        blocked = set(Friends(self.tables, name).listed(BLOCK, None, None))
        for other in Directory(self.tables).subs_of(blocked).values():
            Trips(trips_table(), other).stop_withholding(sub)

    def _forget_idempotency_keys(self, sub: str) -> None:
        used = Key("PK").eq(account_partition(formats.RECEIPT_KIND, sub))
        self.tables.accounts.delete_many(map(key_in, self.tables.accounts.items(used)))

    def _note(self, job: AccountJob, progress: Item) -> None:
        with overtime():
            self.tables.accounts.update(job.progress_key, progress, Attr(DONE).not_exists())


def _mentions(name: str | None, sub: str | None, item: Item) -> bool:
    """Whether a stored record or job is about the person, or about a trip of theirs alone."""
    if sub and item.get("collaborators") == [sub]:
        return True
    if name is None:
        return False
    if "PartitionKey" in item:
        return name == item.get("sender") or item.get("SortKey") == MEMBER + name
    if "PK" in item:
        return name in (item.get("user"), item.get("sender"), item.get("author"))
    # Of jobs, only these two: any other may be what removes their messages.
    return item.get("kind") in ("account", "profile") and item.get("username") == name
