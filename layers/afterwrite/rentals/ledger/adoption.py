"""File the payments, Leases and Charges that a table held before the stack adopted it."""

from collections.abc import Iterator, Sequence
from functools import partial

from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.engine.run import Run
from afterwrite.core.items import Item, compose_key
from afterwrite.core.table import Page
from afterwrite.rentals.items import kind_of
from afterwrite.rentals.ledger import filing
from afterwrite.rentals.statuses.records import FILED_KINDS, has_sound_keys
from afterwrite.rentals.tables import Rentals

_PAGE = 200  # small enough to file in one attempt, however slow the calls


def file_old_items(rentals: Rentals) -> None:
    """Scan the table, once in its life. If that is cut short, the next caller goes on with it."""
    if rentals.policy.adopted_at is None:
        return
    key = {"PK": compose_key("adoption", rentals.tenants.name), "SK": "scan"}
    engine, versions = rentals.engine(rentals.policy.today()), []

    def read_after(place: Item | None) -> Iterator[Page]:
        versions.append(rentals.ledger.repair_version(key))
        return rentals.tenants.pages(after=place, page_size=_PAGE)

    for page in Bookmark(rentals.ledger, key, expires=False).pages(read_after):
        items = [i for i in page.items if kind_of(i) in FILED_KINDS and has_sound_keys(i)]
        engine.derive(partial(_file, rentals, items, versions[0]))


def _file(rentals: Rentals, items: Sequence[Item], version: str, run: Run) -> None:
    """No group is opened here, so none is decided before all its payments are in."""
    found = rentals.source.found(items, version)
    filing.load(rentals, run, found, ())
    run.file(each for each in found if not filing.is_void(run, each))
