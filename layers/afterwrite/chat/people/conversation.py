"""Write to one chat and read from it, as one user."""

from dataclasses import dataclass
from datetime import datetime

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.fan_out.delivery.lookup import find_message, position_for
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.inbox import frames, positions, rows
from afterwrite.chat.inbox.reading import Inbox, Listing
from afterwrite.chat.items import (
    API_STAMP,
    CLIENT_ATTRIBUTES,
    IDEMPOTENCY_KEY,
    Message,
    Ref,
    api_stamp,
    message_key,
    now_sortable,
    source_key,
)
from afterwrite.chat.people import receipts
from afterwrite.chat.people.admins import Admin
from afterwrite.chat.people.chats import new_message_key
from afterwrite.chat.people.invitations import Invitations
from afterwrite.chat.people.membership import Membership
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.items import Item
from afterwrite.core.refusals import Invalid, NotFound
from afterwrite.core.table import as_read

_STORED_AS = {"text": "text", "attributes": CLIENT_ATTRIBUTES}
_WORDLESS = ("id", "key", "sentAt", "revision", "position")


@dataclass(frozen=True)
class Conversation:
    tables: ChatTables
    user: str
    chat_id: str
    # When a new username was taken. What was sent under that name before is someone else's.
    registered_at: str | None = None

    def send(self, text: str | None, attributes: Item | None, idempotency_key: str | None) -> Item:
        """Write a message. In a private chat, that brings back a partner who has left."""
        is_private = self._chat()["type"] == "private"
        item = self._new(new_message_key(), text, attributes, idempotency_key)
        _must_have_content(item)
        put = self.tables.chats.putting(item, Attr("SortKey").not_exists())
        invitations, now = Invitations(self.tables, self.user), Message.read(item).stamp

        def attempt() -> None:
            joining = invitations.bringing_back(self.chat_id, now) if is_private else []
            # Alone, the put can fail only by meeting its own repeat.
            if not receipts.commit(put, *joining, id=item["SortKey"]) and joining:
                raise Unfinished("the chat kept changing")

        with_backoff(attempt)
        return _shown(item)

    def as_sent(
        self, key: str, text: str | None, attributes: Item | None, its_key: str | None
    ) -> Item:
        """The reply that `send` gave for these words."""
        return _shown(self._new(key, text, attributes, its_key))

    def edit(self, message_id: str, fields: Item) -> Item:
        """Set `text`, `attributes` or both. None, or an empty one, removes it."""
        values = {_STORED_AS[name]: value or None for name, value in fields.items()}

        def attempt() -> Item:
            self._chat()
            stored = self._own_message(message_id)
            edited = {name: v for name, v in (stored | values).items() if v is not None}
            _must_have_content(edited)
            actions = []
            if edited != stored:
                stamp = self._stamp_for_edit(stored, edited)
                unchanged = as_read(stored, "sender", API_STAMP, *_STORED_AS.values())
                key, edited = Ref.of(stored).source_key, edited | stamp
                actions.append(self.tables.chats.updating(key, values | stamp, unchanged))
            shown = _shown(edited)
            if not receipts.commit(*actions, **{name: shown[name] for name in _WORDLESS}):
                raise Unfinished("the message kept changing")
            return shown

        return with_backoff(attempt)

    def as_written(self, message_id: str) -> Item:
        """The user's own message as the Chats table has it, delivered or not."""
        return _shown(self._own_message(message_id))

    def delete(self, message_id: str) -> None:
        """Delete one's own message, also after leaving, or anyone's as the group's admin."""
        key = source_key(self.chat_id, message_key(message_id))
        if (item := self.tables.chats.get(key)) is None:
            raise _no_message()
        if self._is_own(item):
            own = self.tables.chats.deleting(key, Attr("sender").eq(self.user))
            if not with_backoff(lambda: receipts.commit(own)):
                raise _no_message()
        elif Membership(self.tables, self.user).is_admin_of(self.chat_id):
            Admin(self.tables, self.user, self.chat_id).delete_message(key["SortKey"])
        else:
            raise _no_message()

    def message(self, message_id: str) -> Item:
        """Get the user's own copy, so blocks and clears hold. A sender need not wait for it."""
        about = self.tables, self.user, self.chat_id, message_key(message_id)
        if found := find_message(*about):
            return found
        if position_for(*about) is None:
            if not Membership(self.tables, self.user).among([self.chat_id]):
                raise _no_message()
            return self.as_written(message_id)
        # It is cleared or deleted, or it has landed between those two reads.
        if found := find_message(*about):
            return found
        raise _no_message()

    def messages(self, limit: int, before: str | None) -> Listing:
        return self._inbox().messages(self.chat_id, limit, before)

    def mark_read(self, through: str | None) -> None:
        """Mark the thread as read, through that message or the latest."""
        inbox = self._inbox()
        try:
            position = self._position(through)
        except NotFound:
            position = self._before_own(inbox, through or "")
        inbox.mark_read(self.chat_id, position)

    def clear(self, through: str | None) -> None:
        """Hide the thread's messages from this user, through that one or the latest."""
        self._inbox().clear(self.chat_id, self._position(through))

    def mute(self, until: datetime | None) -> None:
        self._inbox().mute(self.chat_id, until)

    def unmute(self) -> None:
        self._inbox().unmute(self.chat_id)

    def _inbox(self) -> Inbox:
        """Someone who has left keeps the thread, with what they had received."""
        if not self.tables.inbox.get(rows.thread_key(self.user, self.chat_id)):
            self._chat()
        return Inbox(self.tables.inbox, self.user, receipts.commit if receipts.current() else None)

    def _position(self, message_id: str | None) -> str | None:
        if message_id is None:
            return None
        if position := position_for(self.tables, self.user, self.chat_id, message_key(message_id)):
            return position
        raise _no_message("key")

    def _before_own(self, inbox: Inbox, message_id: str) -> str:
        """The position of the last copy before a message of the user's that is yet to arrive.

        A marker at the message itself would make it late, and so move it.
        """
        item = self.tables.chats.get(source_key(self.chat_id, message_key(message_id)))
        if item is None or not self._is_own(item):
            raise _no_message("key")
        earlier = inbox.copies(self.chat_id, below=_shown(item)["position"])
        return next((str(copy["SK"]) for copy in earlier), positions.START)

    def _chat(self) -> Item:
        """Refuses a user who is no member."""
        return Membership(self.tables, self.user).chat(self.chat_id)

    def _new(
        self, key: str, text: str | None, attributes: Item | None, its_key: str | None
    ) -> Item:
        values = {"text": text, CLIENT_ATTRIBUTES: attributes, IDEMPOTENCY_KEY: its_key}
        item = source_key(self.chat_id, key) | {"sender": self.user}
        item |= {name: value for name, value in values.items() if value}
        return item | api_stamp(item, 1, sent=Message.read(item).stamp)

    def _stamp_for_edit(self, stored: Item, edited: Item) -> Item:
        """Its revision is above the stream's count too, as another app may have edited it."""
        before, known = Message.read(stored), states.stored(Reads(self.tables), [Ref.of(stored)])
        revision = 1 + max([before.api_revision or 1, *(s.revision for s in known.values())])
        sent = before.stamp if before.sent_by_api else None
        return api_stamp(edited, revision, sent=sent, edited=now_sortable())

    def _own_message(self, message_id: str) -> Item:
        item = self.tables.chats.get(source_key(self.chat_id, message_key(message_id)))
        if item is None or not self._is_own(item):
            raise _no_message()
        return item

    def _is_own(self, item: Item) -> bool:
        try:
            message = Message.read(item)
        except ValueError:  # it has no time, so it reached nobody
            return False
        return message.sender == self.user and message.stamp >= (self.registered_at or "")


def _shown(item: Item) -> Item:
    """A message as its sender's copy will show it."""
    message, key = Message.read(item), item["SortKey"]
    sent = datetime.fromisoformat(message.stamp).timestamp()
    optional = {
        "attributes": message.attributes,
        "editedAt": message.api_edited_at,
        "idempotencyKey": message.idempotency_key,
    }
    return {
        "id": frames.id_of(key),
        "key": key,
        "sender": message.sender,
        "text": message.text,
        "sentAt": message.stamp,
        "revision": message.api_revision or 1,
        "position": positions.position_of(key, message.stamp, int(sent)),
    } | {name: value for name, value in optional.items() if value}


def _must_have_content(item: Item) -> None:
    message = Message.read(item)
    if not message.text and not message.attributes:
        raise Invalid("is needed unless there are attributes", "text")


def _no_message(field: str | None = None) -> NotFound:
    return NotFound("You have no such message in this chat.", field, code="no_message")
