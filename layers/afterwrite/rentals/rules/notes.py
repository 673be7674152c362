"""What `afterwrite status` should name about a tenant or a property."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal, NamedTuple

from afterwrite.rentals.rules.neighbours import double_let
from afterwrite.rentals.rules.occupancy import Standing
from afterwrite.rentals.rules.schedule import is_recent, overdue_since
from afterwrite.rentals.rules.tenant import Cause, Details, Doubt, Tenant

Kind = Literal[
    "waiting", "awaitsLease", "doubleLet", "late", "unindexed", "missedReceipt", "postDated"
]


class Note(NamedTuple):
    kind: Kind | Cause
    property_id: str | None = None
    sort_key: str | None = None
    day: date | None = None  # until when it matters, or since when
    tenant_ids: tuple[str, ...] = ()  # of a double let


def tenant_notes(
    tenant: Tenant, standings: Sequence[Standing], doubts: Sequence[Doubt], today: date
) -> Iterator[Note]:
    yield from _about_the_item(tenant.details, tenant.deleted_at, standings)
    for standing in standings:
        tenancy, since = standing.tenancy, overdue_since(standing, today)
        home = tenancy.property_id
        if standing.holds and since and not is_recent(since, today):
            yield Note("late", home, day=since)
        if tenancy.awaits_lease:
            yield Note("awaitsLease", home)
        yield from (
            Note("postDated", home, p.sort_key, p.on) for p in tenancy.post_dated if p.on > today
        )
        for payment in tenancy.unheard if tenant.details else ():
            if is_recent(payment.on, today):
                yield Note("missedReceipt", home, payment.sort_key, payment.on)
    if tenant.details:
        yield from (Note(*doubt) for doubt in doubts)


def property_notes(
    details: Details | None, deleted_at: int, standings: Sequence[Standing], today: date
) -> Iterator[Note]:
    yield from _about_the_item(details, deleted_at, standings)
    pair = None if details and details.shared else double_let(standings)
    if pair and pair[0].reaches >= today:
        until = None if pair[0].reaches == date.max else pair[0].reaches
        yield Note("doubleLet", day=until, tenant_ids=tuple(span.tenant_id for span in pair))


def _about_the_item(
    details: Details | None, deleted_at: int, standings: Sequence[Standing]
) -> Iterator[Note]:
    if details:
        yield from [] if details.is_indexed else [Note("unindexed")]
        return
    # An item that was deleted after these were written is not waited for.
    live = [each.tenancy for each in standings if each.is_live]
    if any(tenancy.past.last_at > deleted_at or not deleted_at for tenancy in live):
        ends = (tenancy.cover.paid_until for tenancy in live if tenancy.cover)
        yield Note("waiting", day=max(ends, default=None))
