"""Take a member out of a chat, and see that a group which has had an admin keeps one."""

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.fan_out.audience.roster import note_leave
from afterwrite.chat.items import (
    BLOCK,
    CONFIG,
    MEMBER,
    Joined,
    member_name,
    now_sortable,
    of_kind,
    source_key,
)
from afterwrite.chat.people.membership import is_admin, left_key, seen_by, withheld_key
from afterwrite.chat.people.partners import partner_key, partners_in
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.items import Item, key_in
from afterwrite.core.table import Action, Table, as_read


def leaving(tables: ChatTables, chat_id: str, user: str, *, by_admin: bool = False) -> list[Action]:
    """The API's writes that take a member out. The leave holds from now, however late the stream.

    If another admin removes them, that admin stays, so nobody need follow them in the role.
    """
    key = source_key(chat_id, MEMBER + user)
    found = {i["SortKey"]: i for i in tables.chats.get_many([key, source_key(chat_id, CONFIG)])}
    if (member := found.get(key["SortKey"])) is None:
        return []
    last_seen = seen_by(user, found.get(CONFIG, {}))
    writes = [tables.accounts.putting(left_key(user, chat_id) | last_seen)]
    if last_seen["type"] == "private":  # another app's chat names its people only as members
        for partner in partners_in(tables, user, [chat_id]).values():
            for one, other in ((user, partner), (partner, user)):
                known = partner_key(one, chat_id) | {"username": other, "chatId": chat_id}
                writes.append(tables.accounts.putting(known))
    writes += [_deleting(tables.chats, member)] if by_admin else removing(tables.chats, member)
    _end_pretences(tables, chat_id, user)
    note_leave(tables, member, now_sortable())
    return writes


def removing(chats: Table, member: Item) -> list[Action]:
    """The writes that delete a member item. The last admin's role goes to the longest-standing."""
    writes = [_deleting(chats, member)]
    if is_admin(member) and (heir := next_admin(chats, member)):
        # If they are an admin already, this keeps them from stepping down at the same moment.
        writes.append(chats.updating(_key_of(heir), {"admin": True}, Attr("SortKey").exists()))
    return writes


def keep_an_admin(chats: Table, gone: Item) -> None:
    """After an admin has left: pass the role on, if someone joined as they left an empty group."""

    def attempt() -> None:
        heir = next_admin(chats, gone)
        if heir is None or is_admin(heir):
            return
        if not chats.update(_key_of(heir), {"admin": True}, Attr("SortKey").exists()):
            raise Unfinished("the chat's members kept changing")

    with_backoff(attempt)


def next_admin(chats: Table, member: Item) -> Item | None:
    """Another admin of the member's chat or, if there is none, whoever has been there longest."""
    longest = None
    for other in chats.items(of_kind(member["PartitionKey"], MEMBER)):
        if other["SortKey"] != member["SortKey"] and member_name(other):
            if is_admin(other):
                return other
            longest = min(longest or other, other, key=_standing)
    return longest


def _end_pretences(tables: ChatTables, chat_id: str, user: str) -> None:
    """Forget that anyone whom this member blocks once seemed to add them.

    It changes nothing that is shown until they leave, so it need not be in that transaction.
    """
    blocked = (i["SortKey"].removeprefix(BLOCK) for i in tables.users.items(of_kind(user, BLOCK)))
    entries = tables.accounts.get_many(withheld_key(name, chat_id, user) for name in blocked)
    for entry in entries:
        tables.accounts.delete(key_in(entry))


def _deleting(chats: Table, member: Item) -> Action:
    unchanged = Attr("SortKey").exists() & as_read(member, "admin", "joinedAt")
    return chats.deleting(_key_of(member), unchanged)


def _standing(member: Item) -> tuple[int, str]:
    """One with no joinedAt has always been there. Of equals, the first by name wins."""
    joined = Joined.of(member)
    return joined.second or 0, joined.exact or ""


def _key_of(member: Item) -> Item:
    return source_key(member["PartitionKey"], member["SortKey"])
