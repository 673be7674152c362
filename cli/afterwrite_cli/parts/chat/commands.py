"""chat create, add, send, edit, delete, drop, read, clear, mute, unmute and leave."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from afterwrite.chat.fan_out.audience.roster import note_leave
from afterwrite.chat.fan_out.delivery.lookup import position_for
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.chat.items import message_key
from afterwrite.chat.people.chats import Chats, new_message_key, private_chat_id
from afterwrite.chat.people.leaving import removing
from afterwrite.chat.tables import ChatTables
from afterwrite.core.table import transact
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.stack import StackName, connect

app = typer.Typer(help="Write to chats, as an app would.", no_args_is_help=True)

ChatId = Annotated[str, typer.Argument(metavar="CHAT", callback=nonblank)]
User = Annotated[str, typer.Argument(callback=nonblank)]
Users = Annotated[list[str], typer.Argument(callback=nonblank)]
MessageKey = Annotated[
    str, typer.Argument(metavar="KEY", help="As inbox --chat shows it.", callback=nonblank)
]


@app.command()
def create(
    members: Users,
    chat_id: Annotated[
        str | None, typer.Option("--id", help="Default: a new one.", callback=nonblank)
    ] = None,
    name: str | None = None,
    private: Annotated[bool, typer.Option("--private", help="For exactly two.")] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Make a chat with these members, and print its id."""
    people = list(dict.fromkeys(members))
    if private and len(people) != 2:
        raise Refusal("A private chat has exactly two members.")
    new_id = chat_id or (private_chat_id(*people) if private else uuid.uuid4().hex)
    with _tables(stack_name) as tables:
        made = Chats(tables.chats).create(new_id, "private" if private else "group", name, people)
    if not made and chat_id:
        raise Refusal(f"Chat {chat_id} already exists.")
    done(new_id, {"id": new_id}, as_json)


@app.command()
def add(
    chat_id: ChatId, users: Users, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Add members. They receive only what is sent from now on."""
    with _tables(stack_name) as tables:
        config = Chats(tables.chats).config(chat_id)
        if config is None or config.get("type") == "private":
            raise Refusal(f"There is no group chat {chat_id}.")
        Chats(tables.chats).add_members(chat_id, users)
    done(f"Added {', '.join(users)}.", {"chatId": chat_id, "added": users}, as_json)


@app.command()
def send(
    chat_id: ChatId, sender: User, text: str, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Send a message, and print its key."""
    key = new_message_key()
    with _tables(stack_name) as tables:
        chats = Chats(tables.chats)
        _require(chats.is_member(chat_id, sender), f"{sender} is not in chat {chat_id}.")
        chats.send(chat_id, key, sender, text)
    done(key, {"chatId": chat_id, "key": key}, as_json)


@app.command()
def edit(
    chat_id: ChatId,
    key: MessageKey,
    text: str,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Change a message's text."""
    with _tables(stack_name) as tables:
        _require(
            Chats(tables.chats).edit(chat_id, message_key(key), text), f"There is no message {key}."
        )
    done("Edited.", {"chatId": chat_id, "key": message_key(key)}, as_json)


@app.command()
def delete(
    chat_id: ChatId, key: MessageKey, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Delete a message, for everyone."""
    with _tables(stack_name) as tables:
        _require(
            Chats(tables.chats).delete(chat_id, message_key(key)), f"There is no message {key}."
        )
    done("Deleted.", {"chatId": chat_id, "key": message_key(key)}, as_json)


@app.command()
def drop(chat_id: ChatId, stack_name: StackName = None, as_json: AsJson = False) -> None:
    """Delete a whole chat, for everyone."""
    with _tables(stack_name) as tables:
        _require(bool(Chats(tables.chats).config(chat_id)), f"There is no chat {chat_id}.")
        Chats(tables.chats).delete_chat(chat_id)
    done("Deleted.", {"chatId": chat_id}, as_json)


@app.command()
def read(
    chat_id: ChatId,
    user: User,
    through: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Default: the latest message.", callback=nonblank),
    ] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Mark a user's thread as read."""
    with _tables(stack_name) as tables:
        position = position_for(tables, user, chat_id, message_key(through)) if through else None
        _require(bool(position or not through), f"{user} has no message {through}.")
        is_read = Inbox(tables.inbox, user).mark_read(chat_id, position)
        _require(is_read, f"{user} has no thread {chat_id}.")
    done("Read.", {"chatId": chat_id, "user": user}, as_json)


@app.command()
def clear(
    chat_id: ChatId, user: User, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Delete a thread, for this user only."""
    with _tables(stack_name) as tables:
        _require(Inbox(tables.inbox, user).clear(chat_id), f"{user} has no thread {chat_id}.")
    done("Cleared.", {"chatId": chat_id, "user": user}, as_json)


@app.command()
def mute(
    chat_id: ChatId, user: User, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Leave a thread out of a user's badge and of MessageDelivered. It still fills."""
    with _tables(stack_name) as tables:
        _require(Chats(tables.chats).is_member(chat_id, user), f"{user} is not in chat {chat_id}.")
        Inbox(tables.inbox, user).mute(chat_id)
    done("Muted.", {"chatId": chat_id, "user": user}, as_json)


@app.command()
def unmute(
    chat_id: ChatId, user: User, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Undo mute."""
    with _tables(stack_name) as tables:
        inbox = Inbox(tables.inbox, user)
        _require(bool(inbox.thread(chat_id)), f"{user} has no thread {chat_id}.")
        inbox.unmute(chat_id)
    done("Unmuted.", {"chatId": chat_id, "user": user}, as_json)


@app.command()
def leave(
    chat_id: ChatId, user: User, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Take a member out. They keep what they have received."""
    with _tables(stack_name) as tables:
        if (member := Chats(tables.chats).member(chat_id, user)) is None:
            raise Refusal(f"{user} is not in chat {chat_id}.")
        note_leave(tables, member)
        _require(
            transact(*removing(tables.chats, member)), "The chat changed meanwhile. Try again."
        )
    done("Left.", {"chatId": chat_id, "user": user}, as_json)


@contextmanager
def _tables(stack_name: str | None) -> Iterator[ChatTables]:
    stack = connect(stack_name)
    yield ChatTables.load(stack.settings)
    stack.catch_up()


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Refusal(otherwise)
