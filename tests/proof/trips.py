"""Histories of shared trips, and a model of what each collaborator then sees."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from boto3.dynamodb.conditions import Attr

from afterwrite.core.refusals import NotAllowed, NotFound
from afterwrite.core.table import Table
from afterwrite.trips.entries import Entries
from afterwrite.trips.trips import Trips
from tests.proof.history import FIRST_DAY, Day

FUNCTIONS = ("PropagateTrip",)
TABLE = Table("TripsTable")
PEOPLE = ("a", "a#b", "b", "c")
BLOCKERS = {"b": {"c"}}  # of each person


@dataclass
class Model:
    """One trip, by docs/trips.md. One with no people is deleted."""

    people: list
    name: str
    kept: dict = field(default_factory=dict)  # the name that a blocker still sees
    seeming: dict = field(default_factory=dict)  # blockers whom only their inviter sees
    entries: set = field(default_factory=set)

    def is_owner(self, user):
        return self.people[:1] == [user]

    def rename(self, name, blockers=()):
        self.kept = {u: self.kept.get(u, self.name) for u in self.people if u in blockers}
        self.name = name

    def share(self, user, other):
        if self.is_owner(user) and other not in self.people:
            if other in BLOCKERS.get(user, ()):
                self.seeming[user] = [other]
            else:
                self.people.append(other)

    def remove(self, user, other):
        if user == other or self.is_owner(user):
            self.people = [person for person in self.people if person != other]
            self.seeming.pop(other, None)
            self.seeming[user] = [one for one in self.seeming.get(user, []) if one != other]

    def rows(self, trip):
        if self.people:
            yield trip, "config", self.name, tuple(self.people)
            yield from ((trip, entry, entry, ()) for entry in self.entries)
        for user in self.people:
            seeming = [one for one in self.seeming.get(user, []) if one not in self.people]
            place = f"user#{user.replace('#', '%23')}", f"trip#{trip}"
            yield *place, self.kept.get(user, self.name), (*self.people, *seeming)


class History:
    def __init__(self, random):
        self.random, self.trips = random, {}
        self.parameters, self.patches, self.exempt = {}, {}, Counter()
        self.days = [Day(FIRST_DAY).after(2 * number) for number in range(2)]
        for number, day in enumerate(self.days):
            self._add(day, self.create, f"trip{number}", "a", None)
            for other in PEOPLE[1:]:
                self._add(day, self.share, f"trip{number}", "a", other)
            requests = [self.rename, self.rename_directly, self.share, self.remove, self.add_entry]
            directly = [self.add_directly, self.remove_directly] * 2
            for _ in range(random.randint(8, 14)):
                request = random.choice([*requests * 3, *directly, self.delete])
                trip, user = f"trip{random.randint(0, number)}", random.choice(("a", *PEOPLE))
                self._add(day, request, trip, user, random.choice(PEOPLE))

    def judge(self, world, day):
        due = {row for trip, model in self.trips.items() for row in model.rows(trip)}
        found = {
            (item["PK"], item["SK"], item["name"], tuple(item.get("collaborators", ())))
            for item in world.items(TABLE.name)
        }
        yield from (f"lost: {row}" for row in sorted(due - found))
        yield from (f"doubled: {row}" for row in sorted(found - due))
        yield from (f"lost: {failure.reason}" for failure in day.failures)

    # Each tells the model first, so that a wrong refusal shows as a difference.

    def create(self, trip, user, _other, name):
        self.trips[trip] = Model([user], name)
        Trips(TABLE, user).create(trip, name)

    def rename(self, trip, user, _other, name):
        if user in self.trips[trip].people:
            self.trips[trip].rename(name, BLOCKERS.get(user, ()))
        Trips(TABLE, user).rename(trip, name, BLOCKERS.get(user, ()))

    def rename_directly(self, trip, _user, _other, name):
        self.trips[trip].rename(name)
        TABLE.update({"PK": trip, "SK": "config"}, {"name": name}, Attr("PK").exists())

    def add_directly(self, trip, _user, other, _name):
        if (people := self.trips[trip].people) and other not in people:
            people.append(other)
            TABLE.update({"PK": trip, "SK": "config"}, {"collaborators": people})

    def remove_directly(self, trip, _user, other, _name):
        model = self.trips[trip]
        if other in model.people[1:] and not model.seeming.get(other):
            model.people.remove(other)
            TABLE.update({"PK": trip, "SK": "config"}, {"collaborators": model.people})

    def share(self, trip, user, other, _name):
        self.trips[trip].share(user, other)
        Trips(TABLE, user).share(trip, other, is_blocked=other in BLOCKERS.get(user, ()))

    def remove(self, trip, user, other, _name):
        self.trips[trip].remove(user, other)
        if user == other:
            Trips(TABLE, user).leave(trip, known=lambda subs: subs)
        else:
            Trips(TABLE, user).remove(trip, other)

    def add_entry(self, trip, user, _other, name):
        if user in self.trips[trip].people:
            self.trips[trip].entries.add(name)
        Entries(TABLE, user, trip).create(name, {"name": name})

    def delete(self, trip, user, _other, _name):
        if self.trips[trip].is_owner(user):
            self.trips[trip].people = []
        Trips(TABLE, user).delete(trip)

    def _add(self, day, request, *about):
        name = f"name {self.random.getrandbits(24)}"

        def write(_world):
            with suppress(NotAllowed, NotFound):
                request(*about, name)

        day.writes.append(write)
