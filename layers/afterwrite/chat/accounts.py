"""The keys of the Accounts table. docs/api-storage.md lists its kinds of item."""

from collections.abc import Iterable

from afterwrite.core.items import Item, compose_key, digest
from afterwrite.core.table import Table


def account_key(kind: str, owner: str, *detail: str) -> Item:
    return {"PK": compose_key(kind, owner), "SK": compose_key(*detail or (kind,))}


def account_partition(kind: str, owner: str) -> str:
    return compose_key(kind, owner)


def erased_key(username: str) -> Item:
    """Says when exactly this name was erased, without holding it."""
    return account_key("erased", digest(username))


def erased_among(accounts: Table, usernames: Iterable[str]) -> set[str]:
    """Those of the names that have been erased, or are being."""
    keys = {name: erased_key(name) for name in sorted(usernames)}
    found = {item["PK"] for item in accounts.get_many(keys.values())}
    return {name for name, key in keys.items() if key["PK"] in found}
