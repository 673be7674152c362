"""Look up usernames, and give them out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, ConditionBase, Key

from afterwrite.chat.accounts import account_key, erased_among
from afterwrite.chat.inbox import rows
from afterwrite.chat.items import CONFIG, MEMBER, now_sortable, source_key
from afterwrite.chat.people import names, receipts, search
from afterwrite.chat.people.blocking import move_blocks
from afterwrite.chat.people.logins import Login, Logins, login_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import in_parallel, with_backoff
from afterwrite.core.items import Item, digest
from afterwrite.core.refusals import Conflict, NotFound
from afterwrite.core.table import Action, Table, transact


@dataclass(frozen=True)
class Directory:
    tables: ChatTables

    def login(self, sub: str) -> Login:
        """Get the login of a `sub`.

        Notes a newcomer. One who is back after an erasure has their new name blocked first.
        """
        logins = Logins(self.tables.accounts)
        if (login := logins.get(sub)) is None:
            logins.remember(sub)
            return Login(sub=sub)
        if login.username and login.has_old_blocks:
            move_blocks(self.tables, login.alias, login.username)
            unchanged = Attr("username").eq(login.username)
            self.tables.accounts.update(login_key(sub), {"hasOldBlocks": None}, unchanged)
            return login.model_copy(update={"has_old_blocks": None})
        return login

    def register(self, name: str, sub: str, also: Sequence[Action] = ()) -> None:
        """Bind a name with no past: whoever held it before must not lose their messages to it."""
        receipts.commit_when_settled(lambda: [*self._registering(name, sub), *also])

    def _registering(self, name: str, sub: str) -> list[Action]:
        logins = Logins(self.tables.accounts).get_many([sub, name])
        own = logins.pop(sub, Login(sub=sub))
        if own.username:
            raise Conflict("You already have a username.", "username", code="has_username")
        refuse_while_erasing(own)
        if (
            logins  # the name is someone's sub
            or self.find(name)
            or self.tables.accounts.get(retired_key(name))
            or any(in_parallel(self.is_in_use, names.usual_spellings(name)))
        ):
            raise Conflict("That username is taken.", "username", code="username_taken")
        since = {"registeredAt": now_sortable()}
        return [*self._binding(name, sub, since), self._new_profile(name)]

    def bind(self, name: str, sub: str) -> None:
        """For an operator: give `sub` the name, with all that it already has. Safe to repeat."""
        actions = self._binding(name, sub, {})
        if self.tables.users.get(source_key(name, CONFIG)) is None:
            actions.append(self._new_profile(name))
        if with_backoff(lambda: transact(*actions)):
            return
        login = Logins(self.tables.accounts).get(sub) or Login(sub=sub)
        if login.username == name:
            return
        if login.username:
            raise Conflict(f"{sub} is already bound to {login.username}.")
        if login.erasing:
            raise Conflict(f"The last account of {sub} is still being erased.")
        if self.tables.accounts.get(retired_key(name)):
            raise Conflict(f"{name} was erased, and is never given out again.")
        raise Conflict(f"{name} has another owner.")

    def subs_of(self, usernames: Collection[str]) -> dict[str, str]:
        """Look up the sub of each name that is bound to a login."""
        claims = self.tables.accounts.get_many(map(claim_key, usernames))
        return {c["username"]: c["sub"] for c in claims if c["username"] in usernames}

    def is_in_use(self, name: str) -> bool:
        """Whether exactly this name has a Users item, a membership or an inbox."""
        tables = self.tables
        if has_any(tables.users, Key("PartitionKey").eq(name)):
            return True
        return tables.has_chats and (
            has_any(tables.chats, Key("SortKey").eq(MEMBER + name), tables.chats_index)
            or has_any(tables.inbox, Key("PK").eq(rows.inbox_partition(name)))
        )

    def existing(self, typed: str) -> str:
        """Get a user's name as the tables spell it. Refuses one that does not exist."""
        if (name := self.find(typed)) is None:
            raise NotFound("There is no such user.", "username", code="no_user")
        return name

    def find(self, typed: str) -> str | None:
        return self.find_all([typed])[0]

    def find_all(self, typed: Sequence[str]) -> list[str | None]:
        """Each user's name as the tables spell it. An exact match wins. An erased one is None."""
        configs = self.tables.users.get_many(source_key(name, CONFIG) for name in typed)
        exact = {config["PartitionKey"] for config in configs}
        others = [name for name in typed if name not in exact]
        claims = self.tables.accounts.get_many(map(claim_key, others))
        known = {names.fold(claim["username"]): claim["username"] for claim in claims}
        # Another app's users have no claim.
        known |= search.spelled_as(self.tables, [n for n in others if names.fold(n) not in known])
        found = [name if name in exact else known.get(names.fold(name)) for name in typed]
        erased = erased_among(self.tables.accounts, filter(None, found))
        return [None if name in erased else name for name in found]

    def _binding(self, name: str, sub: str, extras: Item) -> list[Action]:
        accounts, binding = self.tables.accounts, {"username": name, "sub": sub}
        is_free = Attr("username").not_exists() & Attr("erasing").not_exists()
        return [
            accounts.updating(login_key(sub), binding | extras, is_free),
            accounts.putting(claim_key(name) | binding, Attr("PK").not_exists()),
            accounts.checking(retired_key(name), Attr("PK").not_exists()),
        ]

    def _new_profile(self, name: str) -> Action:
        return self.tables.users.putting(source_key(name, CONFIG), Attr("SortKey").not_exists())


def refuse_while_erasing(login: Login) -> None:
    if login.erasing:
        raise Conflict("Your account is still being erased. Try again later.", code="erasing")


def claim_key(name: str) -> Item:
    """The key that holds a name for its owner, in every letter case."""
    return account_key("name", names.fold(name))


def retired_key(name: str) -> Item:
    """The key that takes the place of an erased name's claim."""
    return account_key("retired", digest(names.fold(name)))


def has_any(table: Table, match: ConditionBase, index: str | None = None) -> bool:
    return next(table.items(match, index=index, page_size=1), None) is not None
