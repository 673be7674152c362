"""The items of the Trips table: a trip's config, its entries, and each collaborator's copy."""

import secrets
import time

from afterwrite.core.items import Item, Model, compose_key

CONFIG = "config"
USER = "user#"


class Trip(Model):
    id: str
    name: str | None = None
    created_by: str
    collaborators: list[str]  # in the order they joined. The first is the owner
    revision: int = 0  # rises with each change made through `Trips`

    @classmethod
    def of_config(cls, item: Item) -> "Trip":
        return cls.model_validate(item | {"id": item["PK"]})

    def shown(self) -> Item:
        """What every copy repeats. None means absent."""
        return self.model_dump(by_alias=True, exclude={"revision"})

    def version(self, record_version: str = "") -> str:
        """Guards a copy.

        A request writes copies before its record exists, so the revision leads. The record's
        version orders the writes of anyone who changes a config and leaves its revision alone.
        """
        return f"{self.revision:012d} {record_version}"

    def config(self) -> Item:
        return config_key(self.id) | self.to_item()

    def copy_for(self, user: str, version: str | None = None) -> Item:
        present = {name: value for name, value in self.shown().items() if value is not None}
        own = {"user": user, "version": version or self.version()}
        return copy_key(user, self.id) | present | own


def new_id() -> str:
    """Never repeats, and sorts by when it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def config_key(trip_id: str) -> Item:
    return {"PK": trip_id, "SK": CONFIG}


def user_partition(user: str) -> str:
    return compose_key("user", user)


def copy_key(user: str, trip_id: str) -> Item:
    return {"PK": user_partition(user), "SK": compose_key("trip", trip_id)}
