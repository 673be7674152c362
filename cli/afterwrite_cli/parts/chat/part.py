"""Chat: messages, and their copies in inboxes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from afterwrite_cli.menu import Command
from afterwrite_cli.parts import Part, Scene

if TYPE_CHECKING:
    from afterwrite.core.audit import Checked


class _Chat(Part):
    name = "chat"
    position = 3
    switch = "EnableChat"
    functions = ("FanOutMessage",)
    tables = ("chats", "inbox")
    commands = (
        Command("chat", f"{__package__}.commands", "Write to chats, as an app would."),
        Command("inbox", f"{__package__}.inbox", "A user's threads, or one thread's messages."),
    )

    def audit(self, settings: Mapping[str, str], *, repair: bool) -> Iterable[Checked]:
        from afterwrite.chat.fan_out.audit.sources import audit
        from afterwrite.chat.tables import ChatTables

        return audit(ChatTables.load(settings), repair=repair)

    def scenes(self) -> Iterable[Scene]:
        from afterwrite_cli.demo import chat, replay

        return chat.group_message, replay.every_record


PART = _Chat()
