"""Usernames, profiles, search and erasing an account."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NotRequired

from aws_lambda_powertools.event_handler import Depends
from aws_lambda_powertools.event_handler.openapi.params import Body, Query
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import AfterValidator, Field, with_config
from typing_extensions import TypedDict

from afterwrite.api.erasure import jobs
from afterwrite.api.ids import Id
from afterwrite.api.inputs import Caller, Input, Me, Sub, Tables
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Pager, Paging
from afterwrite.api.repeats import First
from afterwrite.api.settings import Parts, ProfileSettings
from afterwrite.api.values import shaped, stored
from afterwrite.chat.people import names, public_profiles, search
from afterwrite.chat.people.blocking import profile_key
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.profiles import Profile
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.table import Action
from afterwrite.trips.tables import trips_table
from afterwrite.trips.trips import Trips

router = APIGatewayHttpRouter()

Prefix = Annotated[str, Query(max_length=names.LONGEST, description="In any letter case.")]
LongPrefix = Annotated[  # so that nobody can simply list every user
    str, Query(min_length=2, max_length=names.LONGEST, description="In any letter case.")
]
# One update expression holds them all, and that may not pass 4 KB.
ProfileFields = Annotated[dict[str, Any], Body(max_length=200)]


class NewUser(Input):
    username: Annotated[
        str, Field(min_length=1, max_length=names.LONGEST), AfterValidator(names.checked_new)
    ]


class Person(TypedDict):
    """A public profile."""

    username: str
    displayName: NotRequired[str]
    avatarUrl: NotRequired[str]


@with_config(extra="allow")
class Account(TypedDict):
    """With `lastLogin` and the profile's own fields. `id` is the token's `sub`."""

    id: str
    username: str


def _profile(me: Me, sub: Sub, tables: Tables) -> Profile:
    return Profile(tables, me, sub, ProfileSettings.load().profile_fields)


OwnProfile = Annotated[Profile, Depends(_profile)]


def with_profiles(tables: ChatTables, viewer: str | None, people: list[Item]) -> list[Item]:
    profiles = public_profiles.seen_by(tables, viewer, (person["username"] for person in people))
    return [person | profiles[person["username"]] for person in people]


@dataclass(frozen=True)
class NameLister:
    """Gives a list of usernames as a page of public profiles."""

    tables: ChatTables
    viewer: str | None
    pager: Pager

    def page(
        self, source: Callable[[str | None, int], Iterable[str]], limit: int, cursor: str | None
    ) -> Page[Any]:
        return self.pager.of_items(
            lambda after, size: ({"username": name} for name in source(after, size)),
            limit,
            cursor,
            by="username",
            complete=lambda people: with_profiles(self.tables, self.viewer, people),
        )


def _name_lister(caller: Caller, tables: Tables, paging: Paging) -> NameLister:
    return NameLister(tables, caller.username, paging)


Names = Annotated[NameLister, Depends(_name_lister)]


@router.post("/user", summary="Choose your username, once", status_code=201)
def create_user(body: NewUser, sub: Sub, tables: Tables, first: First) -> Account:
    directory = Directory(tables)
    if first is None:
        directory.register(body.username, sub, _announcing_name(tables, body.username, sub))
    directory.login(sub)  # moves any blocks against an erased name to the new one
    return {"id": sub, "username": body.username}


@router.get("/user", summary="Find users by the start of their name")
def search_users(
    tables: Tables, lister: Names, prefix: LongPrefix, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Person]:
    return lister.page(lambda after, _: search.beginning_with(tables, prefix, after), limit, cursor)


@router.get("/user/<username>", summary="Someone's public profile")
def get_user(username: Id, caller: Caller, tables: Tables) -> Person:
    name = Directory(tables).existing(username)
    return shaped(Person, public_profiles.seen_by(tables, caller.username, [name])[name])


@router.get("/me", summary="Your profile")
def get_profile(profile: OwnProfile) -> Account:
    return shaped(Account, profile.read())


@router.put("/me", summary="Set profile fields. null removes one")
def update_profile(body: ProfileFields, profile: OwnProfile, first: First) -> Account:
    announce = partial(jobs.announce_profile, profile.tables, profile.user, profile.sub)
    return shaped(
        Account, profile.update(stored(body), announce) if first is None else profile.read()
    )


@router.delete("/me", summary="Erase your account, and all that you wrote", status_code=204)
def erase_account(caller: Caller, tables: Tables) -> None:
    if not caller.erasing:
        jobs.erase_account(tables, caller.username, caller.sub, caller.named_since)


@router.post("/me/login", summary="Set lastLogin to now")
def record_login(profile: OwnProfile, first: First) -> Account:
    return shaped(Account, profile.record_login() if first is None else profile.read())


def _announcing_name(tables: ChatTables, username: str, sub: str) -> list[Action]:
    """The trips that someone was in before they had a name now show it."""
    has_trips = Parts.load().enable_trips and any(Trips(trips_table(), sub).all(page_size=1))
    announced = jobs.announce_profile(tables, username, sub) if has_trips else {}
    return [tables.accounts.updating(profile_key(username), announced)] if announced else []
