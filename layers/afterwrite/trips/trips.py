"""Read and change one user's trips. The stream updates the copies that can wait."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.items import Item
from afterwrite.core.refusals import Conflict, NotAllowed, NotFound
from afterwrite.core.table import Action, Table, transact
from afterwrite.trips.etags import must_match
from afterwrite.trips.items import (
    EarlierNames,
    Trip,
    config_key,
    copy_key,
    is_as_read,
    present,
    shown_in,
    user_partition,
)

# Every copy lists them all, so a change costs the square of this.
MOST_COLLABORATORS = 500

# Which of these subs have used the API.
WhoIsKnown = Callable[[Sequence[str]], Collection[str]]


# Makes a request's write as one transaction. False if a condition failed.
Commit = Callable[..., bool]


def no_trip() -> NotFound:
    return NotFound("There is no such trip.", code="no_trip")


@dataclass(frozen=True)
class Trips:
    """A trip is given as this user sees it. With `if_match`, only that version is changed."""

    table: Table
    user: str
    if_match: str | None = None
    commit: Commit = transact

    def draft(self, trip_id: str, name: str | None) -> Trip:
        return Trip(
            id=trip_id, name=name, created_by=self.user, collaborators=[self.user], revision=1
        )

    def create(self, trip_id: str, name: str | None) -> None:
        trip = self.draft(trip_id, name)
        puts = [self.table.putting(item) for item in (trip.config(), trip.copy_for(self.user))]
        with_backoff(lambda: self.commit(*puts))

    def get(self, trip_id: str) -> Item:
        """Read a trip from the user's own copy, which also shows that they may see it."""
        copy = self.table.get(copy_key(self.user, trip_id))
        if copy is None:
            raise no_trip()
        return shown_in(copy)

    def all(self, after: str | None = None, page_size: int | None = None) -> Iterator[Item]:
        """List the user's trips, oldest first, from after the one with that id."""
        copies = self.table.items(
            Key("PK").eq(user_partition(self.user)),
            after=copy_key(self.user, after) if after else None,
            page_size=page_size,
        )
        return map(shown_in, copies)

    def current(self, trip_id: str) -> Item:
        """Read a trip from its config, which a copy can trail by a moment."""
        return self._change(trip_id, lambda trip: trip)

    def rename(self, trip_id: str, name: str | None, blockers: Collection[str] = ()) -> Item:
        """Rename a trip. The `blockers` of this user go on seeing the name that they saw.

        Sending back the name that one sees changes nothing, as others may see another.
        """

        def change(trip: Trip) -> Trip:
            if name == trip.name_for(self.user):
                return trip
            seen = {sub: trip.name_for(sub) for sub in trip.collaborators if sub in blockers}
            kept = {sub: earlier for sub, earlier in seen.items() if earlier != name}
            earlier_names = EarlierNames(in_place_of=name, kept=kept) if kept else None
            return trip.model_copy(update={"name": name, "earlier_names": earlier_names})

        return self._change(trip_id, change)

    def share(self, trip_id: str, other: str, *, is_blocked: bool = False) -> Item:
        """Add a collaborator. With someone who blocks this user, it only seems to work."""

        def change(trip: Trip) -> Trip:
            self._must_own(trip, "share it")
            withheld = trip.withheld_for(self.user)
            if other in trip.collaborators or (is_blocked and other in withheld):
                return trip
            if len(trip.collaborators) + len(withheld) >= MOST_COLLABORATORS:
                reason = f"A trip has at most {MOST_COLLABORATORS} collaborators."
                raise Conflict(reason, "who", code="trip_full")
            if is_blocked:
                return self._among(trip, trip.collaborators, [*withheld, other])
            return self._among(trip, [*trip.collaborators, other], _without(withheld, other))

        return self._change(trip_id, change)

    def remove(self, trip_id: str, *others: str) -> None:
        """Remove collaborators, as the trip's owner."""

        def change(trip: Trip) -> Trip:
            self._must_own(trip, "remove someone else")
            withheld = _without(trip.withheld_for(self.user), *others)
            return self._among(trip, _without(trip.collaborators, *others), withheld)

        self._change(trip_id, change)

    def stop_withholding(self, other: str) -> None:
        """In each of this user's trips, stop listing someone who only seemed to have been added."""

        def change(trip: Trip) -> Trip:
            if other not in (withheld := trip.withheld_for(self.user)):
                return trip
            return self._among(trip, trip.collaborators, _without(withheld, other))

        for shown in self.all():
            if other in shown.get("collaborators", ()):
                with suppress(NotFound):  # the copy is behind its config
                    self._change(shown["id"], change)

    def leave(self, trip_id: str, known: WhoIsKnown, *, must: bool = False) -> None:
        """Leave a trip.

        An owner hands over to the next who has used the API. The last to leave deletes it.

        With others left and no such person, it is refused; or, if the user `must` go, deleted.
        """

        def change(trip: Trip) -> Trip:
            others = _without(trip.collaborators, self.user)
            if trip.collaborators[0] != self.user or not others:
                return self._among(trip, others, [])
            able = {trip.created_by, *known(others)}
            if heir := next((sub for sub in others if sub in able), None):
                return self._among(trip, [heir, *_without(others, heir)], [])
            if must:
                return self._among(trip, [], [])
            reason = "No other collaborator has signed in, so nobody can own it. Delete it instead."
            raise Conflict(reason, "who", code="no_next_owner")

        self._change(trip_id, change)

    def hand_to(self, trip_id: str, other: str) -> None:
        """Give this user's place among the collaborators to `other`, who keeps the better one."""

        def change(trip: Trip) -> Trip:
            subs = (other if sub == self.user else sub for sub in trip.collaborators)
            return self._among(trip, list(dict.fromkeys(subs)), [])

        self._change(trip_id, change)

    def delete(self, trip_id: str) -> None:
        def change(trip: Trip) -> Trip:
            self._must_own(trip, "delete it")
            return self._among(trip, [], [])

        self._change(trip_id, change)

    def _must_own(self, trip: Trip, to: str) -> None:
        if trip.collaborators[0] != self.user:
            raise NotAllowed(f"Only the trip's owner may {to}.", code="not_owner")

    def _among(self, trip: Trip, collaborators: list[str], withheld: list[str]) -> Trip:
        by_user = {**(trip.withheld or {}), self.user: withheld}
        kept = {user: subs for user, subs in by_user.items() if subs and user in collaborators}
        return trip.model_copy(update={"collaborators": collaborators, "withheld": kept or None})

    def _change(self, trip_id: str, change: Callable[[Trip], Trip]) -> Item:
        def attempt() -> Trip:
            config = self.table.get(config_key(trip_id))
            if config is None or self.user not in config.get("collaborators", ()):
                raise no_trip()
            old = Trip.of_config(config)
            new = change(old)
            must_match(self.if_match, present(old.seen_by(self.user)))
            if new == old:
                return old
            new = new.model_copy(update={"revision": old.revision + 1})
            if not self.commit(*self._writes(config, old, new)):
                raise Unfinished("the trip kept changing")
            return new

        return present(with_backoff(attempt).seen_by(self.user))

    def _writes(self, config: Item, old: Trip, new: Trip) -> Iterator[Action]:
        """A trip that is left with no collaborators is deleted."""
        table, key, touched = self.table, config_key(new.id), {self.user}
        if new.collaborators:
            touched |= set(old.collaborators) ^ set(new.collaborators)
            yield table.updating(key, new.model_dump(by_alias=True), is_as_read(config))
        else:
            yield table.deleting(key, is_as_read(config))
        for user in sorted(touched):
            if user in new.collaborators:
                yield table.putting(new.copy_for(user))
            else:
                yield table.deleting(copy_key(user, new.id))


def _without(subs: Sequence[str], *others: str) -> list[str]:
    return [sub for sub in subs if sub not in others]
