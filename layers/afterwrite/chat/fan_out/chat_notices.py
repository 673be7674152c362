"""Tell devices to read a chat again: after a join, a leave, a new role or a new name.

A member's change is told to that member alone, so it costs the same in a group of any size.
"""

from collections.abc import Iterable, Iterator, Sequence

from afterwrite.chat.fan_out.effort import Budget
from afterwrite.chat.fan_out.jobs import TellMembers, bookmark_for
from afterwrite.chat.fan_out.messages.changes import ConfigChange, MemberChange, ViewChange
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.inbox import notices
from afterwrite.chat.inbox.notices import Notice
from afterwrite.chat.items import CONFIG, MEMBER, member_name, source_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item

Change = ConfigChange | MemberChange | ViewChange


def tell(tables: ChatTables, changes: Sequence[Change]) -> None:
    """Write the notices for these changes. Members past a chat's first page are left to a job."""
    if not tables.has_devices:
        return
    to_all: dict[str, tuple[str, str]] = {}  # by chat: the frame's type, and the change's version
    moved: set[tuple[str, str]] = set()
    due: list[Notice] = []
    for change in changes:
        if isinstance(change, MemberChange):
            moved.add((change.chat_id, change.user))
        elif isinstance(change, ViewChange) and change.user:
            due.append(notices.chat(change.user, change.chat_id))
        else:
            is_new = isinstance(change, ConfigChange) and not change.removed
            to_all[change.chat_id] = ("joined" if is_new else "chat"), change.version
    # A frame says how things stand now, so a replay cannot undo a later change.
    wanted = (source_key(c, sort) for c, user in sorted(moved) for sort in (CONFIG, MEMBER + user))
    found = {(i["PartitionKey"], i["SortKey"]): i for i in tables.chats.get_many(wanted)}
    for chat_id, _ in sorted(moved):
        if found.get((chat_id, CONFIG), {}).get("type") == "private":  # its partner may change
            to_all.setdefault(chat_id, ("chat", ""))
    for (chat_id, _), members in Reads(tables).members((c, None) for c in to_all).items():
        frame_type, version = to_all[chat_id]
        due += _to_each(members.items, frame_type)
        if members.next:
            rest = {"after": members.next["SortKey"], "frame_type": frame_type}
            tables.jobs.send([TellMembers(chat_id=chat_id, version=version, **rest)])
    for chat_id, user in sorted(moved):
        is_member = (chat_id, MEMBER + user) in found
        due.append(notices.chat(user, chat_id, "joined" if is_member else "left"))
    notices.write(tables, due)


def tell_rest(tables: ChatTables, job: TellMembers, budget: Budget) -> None:
    """Write the notices for the rest of a large chat, a page of members at a time."""
    bookmark = bookmark_for(tables, job.model_dump_json())
    reached = bookmark.read()
    after = None if reached.get("done") else reached.get("after", job.after)
    while after:
        (members,) = Reads(tables).members([(job.chat_id, after)]).values()
        budget.take(notices.WRITE_UNITS * len(members.items))
        notices.write(tables, _to_each(members.items, job.frame_type))
        after = (members.next or {}).get("SortKey")
        bookmark.save(after=after, done=after is None)  # the last save names nobody


def _to_each(members: Iterable[Item], frame_type: str) -> Iterator[Notice]:
    for item in members:
        if user := member_name(item):
            yield notices.chat(user, item["PartitionKey"], frame_type)
