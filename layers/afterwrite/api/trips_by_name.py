"""Hand a trip that lists a username in place of a `sub` to the user of that name."""

from contextlib import suppress

from afterwrite.chat.people import blocking, names
from afterwrite.chat.people.logins import Login, Logins
from afterwrite.chat.tables import ChatTables
from afterwrite.core.refusals import NotFound
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips


def claim(tables: ChatTables, caller: Login) -> None:
    """Once: put the caller's sub in place of their username, except in a blocked person's trips.

    Not for a newly registered name: whoever shared a trip with it before meant someone else.
    """
    if (name := caller.username) is None or caller.registered_at or caller.has_claimed_trips:
        return
    logins = Logins(tables.accounts)

    def is_blocked(sub: str) -> bool:
        other = (logins.get(sub) or Login(sub=sub)).blocked_as
        return other is not None and blocking.is_blocked(tables, other, by=name)

    for spelling in listed_spellings(tables, name):
        trips = Trips(trips_table(), spelling)
        for trip in trips.all():
            if not is_blocked(trip["createdBy"]):
                with suppress(NotFound):  # the copy is behind its config
                    trips.hand_to(trip["id"], caller.sub)
    logins.note_trips_claimed(caller.sub)


def listed_spellings(tables: ChatTables, username: str) -> list[str]:
    """List the spellings of a name that trips list, and that cannot be somebody's real sub."""
    if names.looks_like_a_sub(username):
        return []
    spellings = names.usual_spellings(username)
    logins = Logins(tables.accounts).get_many(spellings)

    def is_only_a_name(spelling: str) -> bool:
        creators = {trip["createdBy"] for trip in Trips(trips_table(), spelling).all()}
        return bool(creators) and spelling not in creators and spelling not in logins

    return list(filter(is_only_a_name, spellings))
