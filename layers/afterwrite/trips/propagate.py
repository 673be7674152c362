"""Carry a trip's changes to its collaborators' copies, and its deletion to all that it holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from boto3.dynamodb.conditions import Attr, Key
from pydantic import ValidationError

from afterwrite.core import statements
from afterwrite.core.batching import chunked, in_parallel
from afterwrite.core.items import key_in, place_of, size_of
from afterwrite.core.statements import Guard, Statement
from afterwrite.core.table import Table
from afterwrite.trips import copies
from afterwrite.trips.changes import TripChange, TripChanged, TripDeleted
from afterwrite.trips.items import CONFIG, config_key, copy_key


@dataclass(frozen=True)
class Propagation:
    table: Table

    def apply_changes(self, changes: Sequence[TripChange]) -> None:
        """Make, refresh and remove collaborators' copies, and empty the trips that were deleted."""
        edits = sorted((c for c in changes if isinstance(c, TripChanged)), key=lambda c: c.version)
        latest = {edit.trip.id: edit for edit in edits}
        self._grant(edits)
        statements.execute(s for edit in latest.values() for s in self._refreshing(edit))
        self._revoke(edits)
        in_parallel(self._cascade, [c for c in changes if isinstance(c, TripDeleted)])

    def _refreshing(self, edit: TripChanged) -> Iterable[Statement]:
        """An UPDATE never creates, so no record brings back a copy, and none needs a tombstone."""
        older = Guard("version", "<", edit.version)
        size = size_of(edit.trip.to_item())
        for user in dict.fromkeys(edit.trip.collaborators):
            values = edit.trip.seen_by(user) | {"version": edit.version}
            yield statements.update(self.table, copy_key(user, edit.trip.id), values, older, size)

    # A request has done these two already, but a direct write to the config has not.

    def _grant(self, edits: Sequence[TripChanged]) -> None:
        """From the config as it is now, so that an old record gives no access back."""
        added = {(user, edit.trip.id) for edit in edits for user in edit.added}
        missing = defaultdict(set)
        for user, trip_id in sorted(added - self._with_copies(added)):
            missing[trip_id].add(user)

        def grant(trip_id: str) -> None:
            with suppress(ValidationError):  # the record that damaged the config is set aside
                copies.out_of_step(self.table, trip_id, mend=True, among=missing[trip_id])

        in_parallel(grant, missing)

    def _revoke(self, edits: Sequence[TripChanged]) -> None:
        removed = {(user, edit.trip.id): edit.version for edit in edits for user in edit.removed}
        in_parallel(
            lambda whose: self.table.delete(copy_key(*whose), Attr("version").lt(removed[whose])),
            sorted(self._with_copies(removed)),
        )

    def _with_copies(self, pairs: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those (user, trip id) pairs that have a copy. Copies can be large, so few are held."""

        def among(some: list[tuple[str, str]]) -> list[tuple[str, str]]:
            stored = set(map(place_of, self.table.get_many(copy_key(*pair) for pair in some)))
            return [pair for pair in some if place_of(copy_key(*pair)) in stored]

        return set(chain.from_iterable(in_parallel(among, chunked(sorted(pairs), 50))))

    def _cascade(self, deleted: TripDeleted) -> None:
        """Each page that goes stays gone, so a retry carries on where the time ran out."""
        trip_id = deleted.trip_id
        # Ids are never reused, but an operator may have put the trip back from a backup.
        if self.table.get(config_key(trip_id)):
            return
        left = self._with_copies((user, trip_id) for user in deleted.collaborators)
        self.table.delete_many(copy_key(*whose) for whose in sorted(left))
        for page in self.table.pages(Key("PK").eq(trip_id)):
            self.table.delete_many(key_in(item) for item in page.items if item["SK"] != CONFIG)
