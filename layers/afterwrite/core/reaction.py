"""A derived table, from a model and a rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import BaseModel

from afterwrite.core.changes import Change
from afterwrite.core.errors import BadRecord, PartlyBad, explain
from afterwrite.core.items import Item, as_stored
from afterwrite.core.runner import Event, Response, run_stream
from afterwrite.core.table import Table
from afterwrite.core.versions import TOMBSTONE, Row, keep_latest

M = TypeVar("M", bound=BaseModel)
Rows = Mapping[str, Any] | Iterable[Mapping[str, Any]] | None


@dataclass(frozen=True)
class Reaction(Generic[M]):
    """A Lambda handler that keeps `table` equal to what `rule` gives for each source item.

    `rule` is pure, and gives one row, several, or None. Each row has the attributes named in `key`,
    and belongs to that source item alone. A row that the rule no longer gives becomes a tombstone.
    An item that does not fit `model` has no rows, and is set aside with the reason.
    """

    model: type[M]
    rule: Callable[[M], Rows]
    _: KW_ONLY
    table: str
    key: str | Sequence[str]
    when: Callable[[Item], object] = lambda _: True  # which of the source's items are the model's
    version_attribute: str = "version"

    def __call__(self, event: Event, context: LambdaContext) -> Response:
        return run_stream(event, context, self._parse, self._apply)

    def _parse(self, change: Change) -> list[Row] | None:
        change.require_images()
        tombstones = []
        with suppress(ValueError, BadRecord):  # an item that could not be read had no rows
            old_rows = self._rows(change.old)
            tombstones = [Row(key, None, change.version, likely_new=False) for key, _ in old_rows]
        try:
            new_rows = self._rows(change.new)
        except (ValueError, BadRecord) as error:
            raise PartlyBad(explain(error), tombstones) from None
        # Of two with the same key and version, the later one is kept.
        rows = tombstones + [Row(*row, change.version, change.is_insert) for row in new_rows]
        return rows or None

    def _apply(self, rows: Sequence[list[Row]]) -> None:
        keep_latest(Table(self.table), chain(*rows), attribute=self.version_attribute)

    def _rows(self, item: Item | None) -> list[tuple[Item, Mapping[str, Any]]]:
        """Each with its key."""
        if item is None or not self.when(item):
            return []
        key_names = [self.key] if isinstance(self.key, str) else self.key
        given = self.rule(self.model.model_validate(item))
        return keyed_rows(given, key_names, [self.version_attribute])


def keyed_rows(
    given: Rows, key_names: Iterable[str], reserved: Iterable[str]
) -> list[tuple[Item, Mapping[str, Any]]]:
    """Pair each row that a rule gave with its key. No row may have a `reserved` attribute."""
    rows = [given] if isinstance(given, Mapping) else list(given or [])
    for name in (*reserved, *TOMBSTONE):
        if any(name in row for row in rows):
            raise TypeError(f"a row may not have {name!r}, which the reaction keeps itself")
    keys = [{name: row[name] for name in key_names} for row in rows]
    if empty := [name for key in keys for name, value in key.items() if value in (None, "", b"")]:
        raise BadRecord(f"{empty[0]} is empty, and a key cannot be")
    return list(zip(map(as_stored, keys), rows, strict=True))
