"""Keep what is known of each token's `sub`: its *login*."""

from collections.abc import Iterable
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.accounts import account_key
from afterwrite.core.items import Item, Model, digest
from afterwrite.core.moments import read_moment
from afterwrite.core.table import Table


class Login(Model):
    """Someone who has used the API."""

    sub: str
    username: str | None = None
    registered_at: str | None = None  # only for a name that had no past
    erasing: str | None = None  # the id of an erasure that has not finished
    has_old_blocks: bool | None = None  # blocks against an erased name still stand under `alias`
    has_claimed_trips: bool | None = None  # those that list the username in place of the sub

    @property
    def alias(self) -> str:
        """Stands for an erased name in other people's blocks. Nobody can register it."""
        return f"erased:{digest(self.sub)}"

    @property
    def named_since(self) -> int:
        """What was sent under the username before this second is someone else's."""
        return int(read_moment(self.registered_at).timestamp()) if self.registered_at else 0

    @property
    def blocked_as(self) -> str | None:
        """The name by which others block this person."""
        return self.alias if self.has_old_blocks else self.username


def login_key(sub: str) -> Item:
    return account_key("sub", sub)


@dataclass(frozen=True)
class Logins:
    accounts: Table

    def get(self, sub: str) -> Login | None:
        item = self.accounts.get(login_key(sub))
        return Login.model_validate(item) if item else None

    def get_many(self, subs: Iterable[str]) -> dict[str, Login]:
        items = self.accounts.get_many(map(login_key, subs))
        return {item["sub"]: Login.model_validate(item) for item in items}

    def known(self, subs: Iterable[str]) -> dict[str, Login]:
        """Those who have used the API, and whose account is not being erased."""
        return {sub: login for sub, login in self.get_many(subs).items() if not login.erasing}

    def usernames(self, subs: Iterable[str]) -> dict[str, str]:
        """Look up the username of each sub that has one."""
        logins = self.get_many(sorted(set(subs)))
        return {sub: login.username for sub, login in logins.items() if login.username}

    def remember(self, sub: str) -> None:
        self.accounts.put(login_key(sub) | {"sub": sub}, Attr("PK").not_exists())

    def note_trips_claimed(self, sub: str) -> None:
        self.accounts.update(login_key(sub), {"hasClaimedTrips": True})
