"""Join the `sub`s that trips list to usernames, profiles and blocks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from afterwrite.chat.people import blocking, public_profiles
from afterwrite.chat.people import names as usernames
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.friends import closed_to
from afterwrite.chat.people.logins import Login, Logins
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.refusals import Conflict, NotFound

SUB = "sub:"  # starts the id of someone who may have yet to sign in


@dataclass(frozen=True)
class Collaborators:
    tables: ChatTables
    caller: Login

    def known(self, subs: Sequence[str]) -> dict[str, Login]:
        """Look up those who have used the API, without reading the caller again."""
        caller = self.caller
        others = Logins(self.tables.accounts).known(sub for sub in subs if sub != caller.sub)
        return others | ({caller.sub: caller} if caller.sub in subs and not caller.erasing else {})

    def sub_of(self, who: str) -> str:
        """Find the sub that `who` means.

        A known sub wins, then a username. What could be a name or an address must be known.
        """
        if self.known([who]):
            return who
        if who.startswith(SUB) and who != SUB:
            return who.removeprefix(SUB)
        directory = Directory(self.tables)
        if name := directory.find(who):
            if sub := directory.subs_of([name]).get(name):
                return sub
            raise Conflict("That user has no login yet.", "who", code="no_login")
        if "@" in who or usernames.could_be_a_name(who.strip()):
            reason = f"There is no such user. For someone yet to sign in, give {SUB} and their sub."
            raise NotFound(reason, "who", code="no_user")
        return who

    def listed_as(self, who: str, listed: Sequence[str]) -> list[str]:
        """The ids among a trip's collaborators that `who` may mean. A name means its owner too."""
        if who not in listed:
            return [self.sub_of(who)]
        with suppress(NotFound, Conflict):
            return [who, self.sub_of(who)]
        return [who]

    def is_closed_to_caller(self, sub: str) -> bool:
        """Whether they take invitations only from friends, and the caller is none."""
        names = list(Logins(self.tables.accounts).usernames([sub]).values())
        return bool(closed_to(self.tables, self.caller.username, names))

    def blockers(self) -> set[str]:
        """The subs of those who block the caller."""
        if (name := self.caller.blocked_as) is None:
            return set()
        return set(Directory(self.tables).subs_of(blocking.blockers_of(self.tables, name)).values())

    def blocks_caller(self, sub: str) -> bool:
        name, other = self.caller.blocked_as, self.known([sub]).get(sub)
        if name is None or other is None or other.username is None:
            return False
        return blocking.is_blocked(self.tables, name, by=other.username)

    def named_in(self, trips: list[Item], most: int | None = None) -> list[Item]:
        """Each trip with `people`: its first collaborators' public profiles."""
        logins = self.known([sub for trip in trips for sub in trip["collaborators"][:most]])
        names = {sub: login.username for sub, login in logins.items() if login.username}
        profiles = public_profiles.seen_by(self.tables, self.caller.username, names.values())

        def person(sub: str) -> Item:
            return {"id": sub} | (profiles[names[sub]] if sub in names else {})

        return [t | {"people": [person(sub) for sub in t["collaborators"][:most]]} for t in trips]
