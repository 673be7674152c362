"""Read and publish what everyone may see of a user.

It is kept apart from the private profile, so a value is public only once it has been set as such.
"""

from collections.abc import Iterable

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.blocks import blocks_among
from afterwrite.chat.people import blocking
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import in_parallel
from afterwrite.core.items import Item, by_place, place_of
from afterwrite.core.table import Action


def seen_by(tables: ChatTables, viewer: str | None, usernames: Iterable[str]) -> dict[str, Item]:
    """Read the public profiles that `viewer` is shown.

    By name. Of someone whom the viewer blocks, the profile as it was before the block.
    """
    keys = {name: blocking.profile_key(name) for name in usernames}
    frozen = {name: blocking.frozen_key(name, viewer) for name in keys} if viewer else {}
    stored = by_place(tables.accounts.get_many([*keys.values(), *frozen.values()]))
    if viewer:
        once_blocked = {(viewer, name) for name, key in frozen.items() if place_of(key) in stored}
        keys |= {name: frozen[name] for _, name in blocks_among(tables.users, once_blocked)}
    return {
        name: {"username": name} | blocking.public_fields(stored.get(place_of(key), {}))
        for name, key in keys.items()
    }


def publishing(tables: ChatTables, name: str, fields: Item) -> Action:
    """The write that sets these fields. Each blocker's view has been frozen when it returns."""
    accounts, key = tables.accounts, blocking.profile_key(name)
    profile = accounts.get(key) or {}
    frozen, blockers = blocking.frozen_for(tables, name), blocking.blockers_of(tables, name)

    def keep_in_step(user: str) -> None:
        """Another app's blocks and unblocks are noticed only here."""
        if user in blockers:
            accounts.put(blocking.frozen_profile(name, user, profile), Attr("PK").not_exists())
        else:
            accounts.delete(blocking.frozen_key(name, user))

    in_parallel(keep_in_step, sorted(frozen ^ blockers))
    return accounts.updating(key, fields)
