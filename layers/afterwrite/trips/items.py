"""The items of the Trips table: a trip's config, its entries, and each collaborator's copy."""

import secrets
import time

from boto3.dynamodb.conditions import ConditionBase

from afterwrite.core.items import Item, Model, compose_key
from afterwrite.core.table import as_read

CONFIG = "config"
USER = "user#"
SHOWN = ("id", "name", "createdBy", "collaborators")


class EarlierNames(Model):
    """While the trip is named `in_place_of`, those who block whoever named it see their own."""

    in_place_of: str | None = None
    kept: dict[str, str | None]  # by sub


class Trip(Model):
    id: str
    name: str | None = None
    created_by: str
    collaborators: list[str]  # in the order they joined. The first is the owner
    revision: int = 0  # rises with each change made through `Trips`
    earlier_names: EarlierNames | None = None
    # By sub: those who were not added, as they block that person, and whom that person sees.
    withheld: dict[str, list[str]] | None = None

    @classmethod
    def of_config(cls, item: Item) -> "Trip":
        return cls.model_validate(item | {"id": item["PK"]})

    def name_for(self, user: str) -> str | None:
        earlier = self.earlier_names
        if earlier and earlier.in_place_of == self.name:
            return earlier.kept.get(user, self.name)
        return self.name

    def withheld_for(self, user: str) -> list[str]:
        return [sub for sub in (self.withheld or {}).get(user, []) if sub not in self.collaborators]

    def seen_by(self, user: str) -> Item:
        """What that user's copy repeats. None means absent."""
        return {
            "id": self.id,
            "name": self.name_for(user),
            "createdBy": self.created_by,
            "collaborators": self.collaborators + self.withheld_for(user),
        }

    def version(self, record_version: str = "") -> str:
        """The version that guards a copy.

        A request writes copies before its record exists, so the revision leads. The record's
        version orders the writes of anyone who changes a config and leaves its revision alone.
        """
        return f"{self.revision:012d} {record_version}"

    def config(self) -> Item:
        return config_key(self.id) | self.to_item()

    def copy_for(self, user: str, version: str | None = None) -> Item:
        own = {"user": user, "version": version or self.version()}
        return copy_key(user, self.id) | present(self.seen_by(user)) | own


def present(fields: Item) -> Item:
    return {name: value for name, value in fields.items() if value is not None}


def shown_in(copy: Item) -> Item:
    """The trip as a copy's user sees it."""
    return {name: copy[name] for name in SHOWN if name in copy}


def is_as_read(config: Item) -> ConditionBase:
    return as_read(config, "PK", "revision", "name", "collaborators")


def new_id() -> str:
    """Make an id that never repeats, and sorts by when it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def config_key(trip_id: str) -> Item:
    return {"PK": trip_id, "SK": CONFIG}


def user_partition(user: str) -> str:
    return compose_key("user", user)


def copy_key(user: str, trip_id: str) -> Item:
    return {"PK": user_partition(user), "SK": compose_key("trip", trip_id)}
