"""Find who blocks one person, and keep the profile that each of them goes on seeing."""

from collections.abc import Iterator

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.chat.accounts import account_key, account_partition, erased_among
from afterwrite.chat.blocks import blocks_among
from afterwrite.chat.inbox import notices
from afterwrite.chat.items import BLOCK, source_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import in_parallel, with_backoff
from afterwrite.core.items import Item
from afterwrite.core.table import transact

PUBLIC_FIELDS = ("displayName", "avatarUrl")


def profile_key(name: str) -> Item:
    return account_key("profile", name)


def frozen_key(name: str, blocker: str) -> Item:
    return account_key("profile", name, "for", blocker)


def frozen_profile(name: str, blocker: str, profile: Item) -> Item:
    """The item that keeps `name`'s public profile as it is now, for someone who blocks them."""
    return frozen_key(name, blocker) | {"username": blocker} | public_fields(profile)


def public_fields(profile: Item) -> Item:
    return {field: profile[field] for field in PUBLIC_FIELDS if field in profile}


def frozen_for(tables: ChatTables, name: str) -> set[str]:
    """Those for whom `name`'s profile is frozen."""
    match = Key("PK").eq(account_partition("profile", name)) & Key("SK").begins_with("for#")
    return {item["username"] for item in tables.accounts.items(match)}


def holders_of(tables: ChatTables, sort_key: str) -> Iterator[str]:
    """The users who have this item, going by an index that can be a moment behind."""
    items = tables.users.items(Key("SortKey").eq(sort_key), index=tables.users_index)
    return (item["PartitionKey"] for item in items)


def blockers_of(tables: ChatTables, name: str) -> set[str]:
    """Find those who block `name`.

    A block made through the API counts at once, as it comes with a frozen profile.
    """
    likely = frozen_for(tables, name) | set(holders_of(tables, BLOCK + name))
    return {user for user, _ in blocks_among(tables.users, {(user, name) for user in likely})}


def is_blocked(tables: ChatTables, name: str, *, by: str) -> bool:
    return bool(blocks_among(tables.users, {(by, name)}))


def move_blocks(tables: ChatTables, old_name: str, new_name: str | None) -> None:
    """Have everyone who blocks the one name block the other in its place, or else nobody."""

    def move(blocker: str) -> None:
        actions = [
            tables.users.deleting(source_key(blocker, BLOCK + old_name), Attr("SortKey").exists()),
            tables.accounts.deleting(frozen_key(old_name, blocker)),
        ]
        if new_name:
            actions.append(tables.users.putting(source_key(blocker, BLOCK + new_name)))
            actions.append(tables.accounts.putting(frozen_profile(new_name, blocker, {})))
        if blocker not in erased:
            actions += notices.writing(tables, notices.about(blocker, "friends"))
        with_backoff(lambda: transact(*actions))

    blockers = sorted(blockers_of(tables, old_name))
    erased = erased_among(tables.accounts, blockers)
    in_parallel(move, blockers)
