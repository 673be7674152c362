"""Histories of shared trips."""

from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from boto3.dynamodb.conditions import Attr

from afterwrite.core.refusals import NotAllowed, NotFound
from afterwrite.core.table import Table
from afterwrite.trips import entries, trips
from afterwrite.trips.items import config_key
from tests.proof.history import FIRST_DAY, Day, rows

FUNCTIONS = ("PropagateTrip",)
TABLE = Table("TripsTable")
PEOPLE = ("a", "a#b", "b", "c")


class History:
    def __init__(self, random):
        self.random = random
        self.next = SimpleNamespace(id=None)
        self.patches = {module: {"new_id": lambda: self.next.id} for module in (trips, entries)}
        self.days = [Day(FIRST_DAY).after(2 * number) for number in range(2)]
        for number, day in enumerate(self.days):
            trip = f"trip{number}"
            self._add(day, trip, lambda: trips.Trips(TABLE, "a").create("first"))
            for user in PEOPLE[1:]:
                self._add(day, None, partial(trips.Trips(TABLE, "a").share, trip, user))
            for _ in range(random.randint(6, 12)):
                self._change(day, f"trip{random.randint(0, number)}")

    def look(self, world):
        return rows(world.items(TABLE.name), ("version",))

    def _change(self, day, trip):
        user, other = self.random.choice(("a", *PEOPLE)), self.random.choice(PEOPLE)
        theirs, name = trips.Trips(TABLE, user), f"name {self.random.getrandbits(24)}"
        rename_directly = partial(
            TABLE.update, config_key(trip), {"name": name}, Attr("PK").exists()
        )
        choices = [partial(theirs.rename, trip, name), rename_directly] * 2
        choices += [partial(theirs.share, trip, other), partial(theirs.revoke, trip, other)] * 2
        choices += [partial(entries.Entries(TABLE, user, trip).create, {"name": name})] * 2
        self._add(day, name, self.random.choice([*choices, partial(theirs.delete, trip)]))

    def _add(self, day, new_id, request):
        def write(world):
            self.next.id = new_id
            with suppress(NotAllowed, NotFound):
                request()

        day.writes.append(write)
