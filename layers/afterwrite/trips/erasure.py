"""Take one person out of every trip."""

from contextlib import suppress

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import in_parallel
from afterwrite.core.items import Item, key_in
from afterwrite.core.refusals import NotFound
from afterwrite.core.table import Table
from afterwrite.trips.changes import TripDeleted
from afterwrite.trips.items import user_partition
from afterwrite.trips.propagate import Propagation
from afterwrite.trips.trips import Trips, WhoIsKnown


def erase_user(table: Table, user: str, known: WhoIsKnown) -> None:
    """Take a user out of each of their trips.

    A trip that nobody else can own goes, with its entries. A retry finds only what is left.
    """

    def leave(copy: Item) -> None:
        with suppress(NotFound):  # the copy is behind its config
            Trips(table, user).leave(copy["id"], known, must=True)
        table.delete(key_in(copy))
        # The stream does this too, but its record may wait in a failure, which is erased next.
        Propagation(table).apply_changes([TripDeleted(copy["id"], frozenset())])

    in_parallel(leave, table.items(Key("PK").eq(user_partition(user))))
