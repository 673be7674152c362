"""The user's tables, as their reactions name them."""

import base64
import json
import os
import re
from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from typing import Any
from uuid import UUID

from afterwrite.core.errors import BadRecord, BadSetting
from afterwrite.core.items import Item, as_stored, from_wire, size_of, to_wire
from afterwrite.core.table import Table
from afterwrite.reactions.rules import BadDeclaration

EXACT = Context(prec=300)  # adds any of DynamoDB's numbers without rounding

_STORED_AS = {str: str, int: Decimal, Decimal: Decimal, bytes: bytes}
_MOST_KEY_BYTES = (2048, 1024)


class Items:
    """The items of a table, or those of one kind in a table that has several.

    `variable` is the environment variable that holds the table's name. `key` names the partition
    key, and the sort key if there is one. A key that is not text needs its type: {"id": int}.

    `where` picks items by their attributes: {"SK": "profile"}. Text that ends in * is a prefix,
    and None means that the attribute is absent.
    """

    def __init__(
        self,
        variable: str,
        *,
        key: str | Sequence[str] | Mapping[str, type],
        where: Mapping[str, Any] | None = None,
    ) -> None:
        names = [key] if isinstance(key, str) else key
        types = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, str)
        if not re.fullmatch(r"[A-Z][A-Z0-9_]*", variable):
            raise BadDeclaration(
                f'Items takes a variable that holds the table\'s name, such as "POSTS_TABLE", '
                f"and not {variable!r}."
            )
        if len(types) not in (1, 2) or not set(types.values()) <= set(_STORED_AS):
            raise BadDeclaration(f"The key of {variable} is one or two of str, int or bytes.")
        if not isinstance(where or {}, Mapping):
            raise BadDeclaration(f'`where` of {variable} is a dict, such as {{"SK": "POST#*"}}.')
        self.variable, self.key_types, self.where = variable, types, as_stored(where or {})

    @property
    def table(self) -> Table:
        return Table(variable_value(self.variable))

    def picks(self, item: Item | None) -> bool:
        """Say whether the item is one of these."""
        return item is not None and all(_fits(item.get(n), its) for n, its in self.where.items())

    def may_share_items_with(self, other: "Items") -> bool:
        """Say whether some item could be among both."""
        pairs = ((self.where[name], other.where[name]) for name in self.where.keys() & other.where)
        return self.variable == other.variable and all(_fits(a, b) or _fits(b, a) for a, b in pairs)

    def key_of(self, item: Item) -> Item:
        """Give the key of an item that is in this table."""
        if missing := self.key_types.keys() - item.keys():
            raise BadSetting(f"{min(missing)} is no key of {self.variable}. Correct its Items.")
        return {name: item[name] for name in self.key_types}

    def key_from(self, given: Any) -> Item | None:
        """Make a key of what a `by` rule gave: a value, or a pair. None refers to no item."""
        values = given if isinstance(given, tuple) else (given,)
        if any(value is None for value in values):
            return None
        if len(values) != len(self.key_types):
            raise TypeError(f"`by` must give a value for each of {', '.join(self.key_types)}")
        texts = (str(value) if isinstance(value, UUID) else value for value in values)
        key = as_stored(dict(zip(self.key_types, texts, strict=True)))
        for (name, value), most in zip(key.items(), _MOST_KEY_BYTES, strict=False):
            if not isinstance(value, _STORED_AS[self.key_types[name]]):
                shown = "a number" if isinstance(value, Decimal) else f"a {type(value).__name__}"
                kind = self.key_types[name].__name__
                raise BadRecord(
                    f"it refers to {self.variable} by {shown}, "
                    f"and Items declares that table's key {name} as {kind}"
                )
            if not 0 < size_of(value) <= most:
                raise BadRecord(f"it refers to {self.variable} by an empty or overlong {name}")
        return key


def variable_value(name: str) -> str:
    """Read an environment variable that the function cannot work without."""
    if not (value := os.environ.get(name)):
        raise BadSetting(f"the function has no variable {name}. Add it to the template.")
    return value


def encode(item: Item) -> str:
    """Write an item as JSON that loses nothing. Equal keys give equal text."""
    plain = {n: v.normalize(EXACT) if isinstance(v, Decimal) else v for n, v in item.items()}
    return json.dumps(to_wire(plain), sort_keys=True, separators=(",", ":"), default=_base64)


def decode(text: str) -> Item:
    """Read what `encode` wrote."""
    item = from_wire(json.loads(text))
    return {n: Decimal(f"{v:f}") if isinstance(v, Decimal) else v for n, v in item.items()}


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, str) and wanted.endswith("*"):
        return isinstance(value, str) and value.startswith(wanted[:-1])
    return bool(value == wanted)
