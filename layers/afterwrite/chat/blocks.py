"""Look up who blocks whom now."""

from afterwrite.chat.items import BLOCK, source_key
from afterwrite.core.table import Table


def blocks_among(users: Table, pairs: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """The (user, sender) pairs in which the user blocks the sender.

    From the table, not its swapped index: a block must hold from the moment it is written.
    """
    keys = (source_key(user, BLOCK + sender) for user, sender in sorted(pairs) if user != sender)
    found = users.get_many(keys)
    return {(item["PartitionKey"], item["SortKey"].removeprefix(BLOCK)) for item in found}
