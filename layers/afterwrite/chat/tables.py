"""Where chat's data lives."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic.alias_generators import to_pascal

from afterwrite.core.errors import BadSetting
from afterwrite.core.queue import Queue
from afterwrite.core.table import Table


@dataclass(frozen=True)
class ChatTables:
    """Each is looked up when it is used, so a function needs only its own variables."""

    environment: Mapping[str, str] = field(repr=False)

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> "ChatTables":
        return cls(environment)

    @property
    def has_chats(self) -> bool:
        """False on a stack with trips alone, which has only Users and Accounts."""
        return bool(self.environment.get("CHATS_TABLE"))

    @property
    def has_inbox(self) -> bool:
        return bool(self.environment.get("INBOX_TABLE"))

    @property
    def has_devices(self) -> bool:
        """For the fan-out functions: whether the API is on, so that devices need notices."""
        return bool(self.environment.get("HAS_DEVICES"))

    @property
    def chats(self) -> Table:
        return Table(self._variable("CHATS_TABLE"))

    @property
    def chats_index(self) -> str:
        return self._variable("CHATS_INDEX")

    @property
    def users(self) -> Table:
        return Table(self._variable("USERS_TABLE"))

    @property
    def users_index(self) -> str:
        return self._variable("USERS_INDEX")

    @property
    def accounts(self) -> Table:
        """Chats and Users may be another app's, so what only the API needs goes here."""
        return Table(self._variable("ACCOUNTS_TABLE"))

    @property
    def inbox(self) -> Table:
        return Table(self._variable("INBOX_TABLE"))

    @property
    def deliveries(self) -> Table:
        return Table(self._variable("DELIVERIES_TABLE"))

    @property
    def jobs(self) -> Queue:
        return Queue(self._variable("FAN_OUT_QUEUE"))

    def _variable(self, name: str) -> str:
        if value := self.environment.get(name):
            return value
        raise BadSetting(f"{to_pascal(name.lower())} is missing")
