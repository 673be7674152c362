"""Each user's open connections, all in one item, so that one read covers a hundred users."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.accounts import account_key
from afterwrite.core.items import Item
from afterwrite.core.table import Table

MOST_CONNECTIONS = 50

_CONNECTION = "connection:"
_LIFE_SECONDS = 2 * 3600 + 60  # API Gateway ends every connection after two hours


class Connection(NamedTuple):
    user: str
    id: str
    opened_at: int
    valid_until: int  # its token's expiry


@dataclass(frozen=True)
class Sockets:
    accounts: Table

    def add(self, user: str, connection_id: str, valid_until: int) -> None:
        """Record a connection. A disconnect may never be reported, so the oldest make room."""
        now = int(time.time())
        newest_first = sorted(self.of([user]), key=lambda known: -known.opened_at)
        values: Item = {_CONNECTION + old.id: None for old in newest_first[MOST_CONNECTIONS - 1 :]}
        values[_CONNECTION + connection_id] = {"openedAt": now, "validUntil": valid_until}
        own = {"user": user, "expiresAt": now + _LIFE_SECONDS}
        self.accounts.update(account_key("sockets", user), values | own)

    def remove(self, user: str, connection_id: str) -> None:
        gone = {_CONNECTION + connection_id: None}
        self.accounts.update(account_key("sockets", user), gone, Attr("PK").exists())

    def of(self, users: Iterable[str]) -> list[Connection]:
        """List the users' connections."""
        return [
            Connection(
                item["user"],
                name.removeprefix(_CONNECTION),
                int(times["openedAt"]),
                int(times["validUntil"]),
            )
            for item in self.accounts.get_many(account_key("sockets", user) for user in users)
            for name, times in item.items()
            if name.startswith(_CONNECTION)
        ]
