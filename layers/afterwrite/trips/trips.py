"""One user's trips. A change lands with the copies that must not wait; the stream does the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.refusals import Conflict, NotAllowed, NotFound
from afterwrite.core.table import Table, as_read, transact
from afterwrite.trips.items import Trip, config_key, copy_key, new_id, user_partition

# Every copy lists them all, so a change costs the square of this.
MOST_COLLABORATORS = 500
NO_TRIP = "There is no such trip."


@dataclass(frozen=True)
class Trips:
    table: Table
    user: str

    def create(self, name: str | None) -> Trip:
        trip = Trip(
            id=new_id(), name=name, created_by=self.user, collaborators=[self.user], revision=1
        )
        puts = [self.table.putting(item) for item in (trip.config(), trip.copy_for(self.user))]
        with_backoff(lambda: transact(*puts))
        return trip

    def get(self, trip_id: str) -> Trip:
        """One read, which also shows that the user may see it."""
        copy = self.table.get(copy_key(self.user, trip_id))
        if copy is None:
            raise NotFound(NO_TRIP)
        return Trip.model_validate(copy)

    def all(self, after: str | None = None, page_size: int | None = None) -> Iterator[Trip]:
        """Oldest first, from after the trip with that id."""
        copies = self.table.items(
            Key("PK").eq(user_partition(self.user)),
            after=copy_key(self.user, after) if after else None,
            page_size=page_size,
        )
        return map(Trip.model_validate, copies)

    def rename(self, trip_id: str, name: str | None) -> Trip:
        return self._change(trip_id, lambda trip: trip.model_copy(update={"name": name}))

    def share(self, trip_id: str, other: str) -> Trip:
        def change(trip: Trip) -> Trip:
            self._must_own(trip, "share it")
            if other in trip.collaborators:
                return trip
            if len(trip.collaborators) >= MOST_COLLABORATORS:
                raise Conflict(f"A trip has at most {MOST_COLLABORATORS} collaborators.", "sub")
            return _among(trip, [*trip.collaborators, other])

        return self._change(trip_id, change)

    def revoke(self, trip_id: str, other: str) -> None:
        """When the owner leaves, the next in line owns it. The last to leave deletes it."""

        def change(trip: Trip) -> Trip:
            if other != self.user:
                self._must_own(trip, "remove someone else")
            return _among(trip, [user for user in trip.collaborators if user != other])

        self._change(trip_id, change)

    def delete(self, trip_id: str) -> None:
        def change(trip: Trip) -> Trip:
            self._must_own(trip, "delete it")
            return _among(trip, [])

        self._change(trip_id, change)

    def _must_own(self, trip: Trip, to: str) -> None:
        if trip.collaborators[0] != self.user:
            raise NotAllowed(f"Only the trip's owner may {to}.")

    def _change(self, trip_id: str, change: Callable[[Trip], Trip]) -> Trip:
        """A trip that is left with no collaborators is deleted."""
        table, key = self.table, config_key(trip_id)

        def attempt() -> Trip:
            config = table.get(key)
            if config is None or self.user not in config.get("collaborators", ()):
                raise NotFound(NO_TRIP)
            old = Trip.of_config(config)
            if (new := change(old)) == old:
                return old
            new = new.model_copy(update={"revision": old.revision + 1})
            unchanged = as_read(config, "revision", "name", "collaborators")
            touched = {self.user}
            if new.collaborators:
                touched |= set(old.collaborators) ^ set(new.collaborators)
                write = table.updating(key, new.shown() | {"revision": new.revision}, unchanged)
            else:
                write = table.deleting(key, unchanged)
            copies = [
                table.putting(new.copy_for(user))
                if user in new.collaborators
                else table.deleting(copy_key(user, trip_id))
                for user in sorted(touched)
            ]
            if not transact(write, *copies):
                raise Unfinished("the trip kept changing")
            return new

        return with_backoff(attempt)


def _among(trip: Trip, collaborators: list[str]) -> Trip:
    return trip.model_copy(update={"collaborators": collaborators})
