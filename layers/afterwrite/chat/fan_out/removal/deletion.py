"""Delete a chat whose config is removed, unless that is put back within a minute."""

import time
from collections.abc import Iterable, Sequence

from boto3.dynamodb.conditions import Key

from afterwrite.chat.fan_out import jobs, keys
from afterwrite.chat.fan_out.jobs import ConfirmDeletion, Purge, bookmark_for
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.fan_out.messages.changes import ConfigChange
from afterwrite.chat.fan_out.messages.rules import MessageState
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.items import CLOCK_SKEW_SECONDS, CONFIG, source_key
from afterwrite.chat.tables import ChatTables
from afterwrite.chat.timeouts import AFTER_ANY_FUNCTION
from afterwrite.core.changes import seconds_in, version_at
from afterwrite.core.errors import NotYet
from afterwrite.core.items import compose_key
from afterwrite.core.versions import Row, keep_latest

GRACE_SECONDS = 60
_STATES_A_PAGE = 500


def note(tables: ChatTables, changes: Sequence[ConfigChange]) -> None:
    """Queue a look at each removal, and delete a chat whose config came back too late."""
    latest = last_changes(Reads(tables), {change.chat_id for change in changes})
    fresh = {}
    for change in sorted(changes, key=lambda change: change.version):
        before = latest.get(change.chat_id)
        if before and change.version <= before.version:
            continue
        if before and before.removed and change.version > end_of_grace(before.version):
            delete_chat(tables, change.chat_id, end_of_grace(before.version))
        latest[change.chat_id] = fresh[change.chat_id] = change
    if removals := [change for change in fresh.values() if change.removed]:
        tables.jobs.send(
            (ConfirmDeletion(chat_id=each.chat_id, version=each.version) for each in removals),
            delay=max(seconds_of_grace_left(each.version) for each in removals),
        )
    remember(tables, fresh.values())


def confirm(tables: ChatTables, job: ConfirmDeletion) -> None:
    """Delete the chat if its config is still gone.

    If the config is back, its own record tells whether it came in time.
    """
    if wait := seconds_of_grace_left(job.version):
        raise NotYet(wait)
    if tables.chats.get_many([source_key(job.chat_id, CONFIG)]):
        return
    latest = last_changes(Reads(tables), [job.chat_id]).get(job.chat_id)
    if latest is None or latest.version <= job.version:
        delete_chat(tables, job.chat_id, end_of_grace(job.version))


def delete_chat(tables: ChatTables, chat_id: str, version: str) -> None:
    """Void the chat's messages from before `version`, and queue their removal from inboxes."""
    mark_deleted(tables, chat_id, version)
    tables.jobs.send([Purge(chat_id=chat_id, version=version)])


def mark_deleted(tables: ChatTables, chat_id: str, version: str) -> None:
    """Store the deletion, so that whoever reads an earlier message's state finds it void."""
    keep_latest(tables.deliveries, [Row(keys.deletion(chat_id), {"chatId": chat_id}, version)])


def purge(tables: ChatTables, job: Purge) -> None:
    """Queue the delivery of each message's deletion, a page of the chat's states at a time."""
    mark_deleted(tables, job.chat_id, job.version)
    bookmark = bookmark_for(tables, job.model_dump_json())
    match = Key("PK").eq(compose_key(job.chat_id)) & Key("SK").begins_with(keys.STATES)
    for page in bookmark.pages(
        lambda after: tables.deliveries.pages(match, after=after, page_size=_STATES_A_PAGE)
    ):
        known = map(states.from_item, page.items)
        tables.jobs.send(jobs.splitting(state for state in known if _is_left(state, job.version)))
        if page.next is None and not job.is_second_sweep:
            again = job.model_copy(update={"is_second_sweep": True})
            tables.jobs.send([again], delay=AFTER_ANY_FUNCTION)


def was_deleted_by(reads: Reads, state: MessageState) -> bool:
    """Whether a message in a chat with no config was written after the chat's end."""
    if latest := last_changes(reads, [state.chat_id]).get(state.chat_id):
        return latest.removed and state.written_version > end_of_grace(latest.version)
    table, key = reads.tables.deliveries, keys.deletion(state.chat_id)
    reads.load({table: [key]})
    return reads.item(table, key) is not None


def last_changes(reads: Reads, chat_ids: Iterable[str]) -> dict[str, ConfigChange]:
    """Read when each chat's config last came or went."""
    table, wanted = reads.tables.deliveries, {c: keys.config(c) for c in sorted(chat_ids)}
    reads.load({table: wanted.values()})
    return {
        chat_id: ConfigChange(chat_id, item["version"], item["removed"])
        for chat_id, key in wanted.items()
        if (item := reads.item(table, key))
    }


def remember(tables: ChatTables, changes: Iterable[ConfigChange]) -> None:
    """Store when each chat's config last came or went."""
    rows = (Row(keys.config(c.chat_id), {"removed": c.removed}, c.version) for c in changes)
    keep_latest(tables.deliveries, rows)


def end_of_grace(removal: str) -> str:
    """The version at which a removed config's minute is over."""
    return version_at(seconds_in(removal) + GRACE_SECONDS, "9" * 40)


def seconds_of_grace_left(removal: str) -> int:
    """How long a removed config may still come back.

    A record's time is a whole second, and approximate. One from the far future has none.
    """
    left = seconds_in(removal) + GRACE_SECONDS + 2 - int(time.time())
    return left if 0 < left <= GRACE_SECONDS + CLOCK_SKEW_SECONDS else 0


def _is_left(state: MessageState, deleted: str) -> bool:
    """A job may have voided it for its own page of recipients alone."""
    return state.written_version < deleted if state.message else not state.is_delivered
