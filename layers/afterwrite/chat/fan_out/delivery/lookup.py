"""Find one user's copy of one message by its key."""

from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.inbox import frames, positions, rows
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.chat.items import Ref
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item


def find_message(tables: ChatTables, user: str, chat_id: str, key: str) -> Item | None:
    """Get a message as the user's thread shows it. None if the thread does not."""
    copy = _item_for(tables, user, Ref(chat_id, key))
    if copy is None or not rows.is_live(copy):
        return None
    cleared = positions.cleared_through(Inbox(tables.inbox, user).thread(chat_id))
    return frames.message_of(copy) if copy["SK"] > cleared else None


def position_for(tables: ChatTables, user: str, chat_id: str, key: str) -> str | None:
    """Where a message stands for a user, even once deleted. None if it has not reached them."""
    item = _item_for(tables, user, Ref(chat_id, key))
    return item["SK"] if item else None


def _item_for(tables: ChatTables, user: str, ref: Ref) -> Item | None:
    state = tables.deliveries.get(keys.state(ref))
    home = states.from_item(state).home if state else None
    item = tables.inbox.get(rows.copy_key(user, ref.chat_id, home)) if home else None
    if item and "movedTo" in item:
        return tables.inbox.get(rows.copy_key(user, ref.chat_id, item["movedTo"]))
    return item
