"""Each domain's audit, one after another."""

from collections.abc import Iterator, Mapping

from afterwrite.chat import audit as chat
from afterwrite.chat.tables import ChatTables
from afterwrite.core.audit import Checked
from afterwrite.rentals import audit as rentals
from afterwrite.rentals.books import Books
from afterwrite.trips import audit as trips
from afterwrite.trips.tables import trips_table


def audit(settings: Mapping[str, str], *, repair: bool) -> Iterator[tuple[str, Checked]]:
    audits = {
        "rentals": rentals.audit(Books.load(settings), repair=repair),
        "chat": chat.audit(ChatTables.load(settings), repair=repair),
        "trips": trips.audit(trips_table(settings), repair=repair),
    }
    for domain, pages in audits.items():
        for page in pages:
            yield domain, page
