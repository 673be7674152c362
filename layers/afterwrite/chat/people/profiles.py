"""A user's own profile: their config item in the Users table."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from afterwrite.chat.inbox import notices
from afterwrite.chat.items import CONFIG, now_sortable, source_key
from afterwrite.chat.people import public_profiles, receipts
from afterwrite.chat.people.blocking import profile_key, public_fields
from afterwrite.chat.people.logins import login_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import with_backoff
from afterwrite.core.items import Item, size_of
from afterwrite.core.refusals import Invalid, NotFound
from afterwrite.core.table import Action

MOST_BYTES = 128 * 1024
ANY_FIELD = "*"

_KEYS = ("PartitionKey", "SortKey")
_READ_ONLY = ("id", "username", "lastLogin")
# These are also kept in Accounts, where other people's requests read them.
_SHARED_FORMS = {
    "invitesFrom": (re.compile("friends|everyone"), "must be friends or everyone"),
    "displayName": (re.compile(r"(?s).{0,200}"), "must be text of at most 200 characters"),
    "avatarUrl": (
        re.compile(r"(?i)(https?://\S{1,2000})?"),
        "must be an http or https URL of at most 2,000 characters",
    ),
}


@dataclass(frozen=True)
class Profile:
    """Another app's item may hold a password hash or a role, so only `open_fields` are reached."""

    tables: ChatTables
    user: str
    sub: str
    open_fields: Collection[str]

    def read(self) -> Item:
        return self._shown(self._config())

    def update(self, fields: Item, announce: Callable[[], Item]) -> Item:
        """Set fields. None removes one, and what was read may be sent back whole.

        `announce` is called before a public field changes, and gives attributes to store with it.
        """
        config = self._config()
        current = self._shown(config)
        if fields.get("id") == self.sub:  # sent back whole, and another device may have logged in
            fields = {name: value for name, value in fields.items() if name != "lastLogin"}
        for name, value in fields.items():
            if name in _KEYS or (name in _READ_ONLY and value != current.get(name)):
                raise Invalid("cannot be changed", name)
            if not self._is_open(name):
                raise Invalid("is not a field of the profile", name, code="unknown_field")
        changes = {name: value for name, value in fields.items() if name not in _READ_ONLY}
        merged = {
            name: value
            for name, value in (config | changes).items()
            if value is not None or name not in changes
        }
        if size_of(merged) > max(MOST_BYTES, size_of(config)):
            largest = max(changes, key=lambda name: size_of(changes[name]))
            raise Invalid(f"would take the profile past {MOST_BYTES} bytes", largest)
        if shared := _shared_changes(changes, config):
            before = self.tables.accounts.get(profile_key(self.user)) or {}
            if public_fields(before) != public_fields(_without_none(before | shared)):
                shared |= announce()
            self._write(changes, public_profiles.publishing(self.tables, self.user, shared))
        elif changes:
            self._write(changes)
        return self._shown(merged)

    def record_login(self) -> Item:
        self._write({"lastLogin": now_sortable()})
        return self.read()

    def _config(self) -> Item:
        return self.tables.users.get(source_key(self.user, CONFIG)) or {}

    def _shown(self, config: Item) -> Item:
        fields = {name: value for name, value in config.items() if self._is_open(name)}
        return fields | {"id": self.sub, "username": self.user}

    def _is_open(self, name: str) -> bool:
        if name in _KEYS:
            return False
        listed = (*_READ_ONLY, *_SHARED_FORMS, *self.open_fields)
        return name in listed or ANY_FIELD in self.open_fields

    def _write(self, changes: Item, *also: Action) -> None:
        """Only while the account stands, so that a slow request cannot undo its erasure."""
        stands = self.tables.accounts.checking(login_key(self.sub), Attr("username").eq(self.user))
        write = self.tables.users.updating(source_key(self.user, CONFIG), changes)
        told = notices.writing(self.tables, notices.about(self.user, "me"))
        if not with_backoff(lambda: receipts.commit(stands, write, *told, *also)):
            raise NotFound("Your account was erased.", code="no_username")


def _without_none(fields: Item) -> Item:
    return {name: value for name, value in fields.items() if value is not None}


def _shared_changes(changes: Item, config: Item) -> Item:
    """A value that could not be public stays private if it is only being sent back."""
    public = {}
    for name, (form, rule) in _SHARED_FORMS.items():
        if name not in changes:
            continue
        value = changes[name]
        if value is None or (isinstance(value, str) and form.fullmatch(value)):
            public[name] = value
        elif value != config.get(name):
            raise Invalid(rule, name)
    return public
