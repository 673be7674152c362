"""How the tenancies at one property bear on each other: re-lets, rolling on and double lets."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from afterwrite.rentals.items import RECENT_DAYS
from afterwrite.rentals.rules.balance import SMALLEST_DEBT, fallen_due
from afterwrite.rentals.rules.occupancy import (
    Standing,
    is_history,
    last_day_of,
    leaves_on,
    uncancelled,
)
from afterwrite.rentals.rules.tenancy import Successor, Tenancy


class Span(NamedTuple):
    """The days that a tenancy lays claim to."""

    begins: date
    reaches: date
    tenant_id: str
    is_by_lease: bool = False
    arrives_on: date = date.min  # at once, unless it has a Lease and nothing is paid


def span_of(tenancy: Tenancy) -> Span | None:
    """None for a tenancy that takes no property."""
    cover = None if is_history(tenancy) else tenancy.cover
    if terms := uncancelled(tenancy):
        begins = min(terms[0].starts_on, cover.first_paid_on if cover else date.max)
        arrives_on = date.min if cover or tenancy.last_paid_on or tenancy.deposit_on else begins
        return Span(begins, last_day_of(terms[-1]), tenancy.tenant_id, True, arrives_on)
    last_day = leaves_on(tenancy) or date.max
    if cover:
        return Span(cover.first_paid_on, min(cover.paid_until, last_day), tenancy.tenant_id)
    if tenancy.first_deposit_on and not tenancy.cover:
        return Span(tenancy.first_deposit_on, last_day, tenancy.tenant_id)
    return None


def linked(
    tenancies: Iterable[Tenancy], erased: Iterable[Span] = (), *, is_shared: bool
) -> list[Tenancy]:
    """One property's tenancies, each with what the others mean for it."""
    tenancies = list(tenancies)
    spans = [] if is_shared else sorted([*filter(None, map(span_of, tenancies)), *erased])
    return [
        each.model_copy(
            update={"successor": _successor(each, spans), "rolls_until": _rolls_until(each, spans)}
        )
        for each in tenancies
    ]


def double_let(standings: Iterable[Standing]) -> tuple[Span, Span] | None:
    """Two tenants who claim the same days. Of such pairs, the one whose overlap ends last."""
    live = {each.tenancy.tenant_id: each.tenancy for each in standings if each.is_live}
    spans = filter(None, map(span_of, live.values()))
    furthest_first = sorted(spans, key=lambda span: (date.max - span.reaches, span.tenant_id))
    for place, shorter in enumerate(furthest_first):
        for longer in furthest_first[:place]:
            overlap = max(shorter.begins, longer.begins) < shorter.reaches
            if overlap and not _is_handover(shorter, longer, live[shorter.tenant_id]):
                return shorter, longer
    return None


def _successor(tenancy: Tenancy, spans: Sequence[Span]) -> Successor | None:
    """Of those that follow its payments, the first to arrive."""
    cover, first = tenancy.cover, None
    if cover is None or is_history(tenancy):
        return None
    for span in _following(tenancy, spans, cover.paid_until, cover.last_claimed_on):
        if first is None or span.arrives_on < first.arrives_on:
            first = Successor(tenant_id=span.tenant_id, arrives_on=span.arrives_on)
        if first.arrives_on <= cover.paid_until:
            break
    return first


def _rolls_until(tenancy: Tenancy, spans: Sequence[Span]) -> date | None:
    """The new last day of a Lease whose tenant has paid for a whole period past its end."""
    term = tenancy.terms[-1] if tenancy.paid_after_end else None
    if term is None or term.ends_on is None or term.ends_on < term.starts_on:
        return None
    if term.moved_out or not term.rent:
        return None
    next_span = next(_following(tenancy, spans, term.ends_on, term.starts_on), None)
    paid = tenancy.paid - sum(payment.amount for payment in tenancy.paid_after_end)
    for payment in tenancy.paid_after_end:
        paid += payment.amount
        if next_span and next_span.begins <= payment.on:
            return None
        if fallen_due(tenancy, payment.on) + term.rent - paid < SMALLEST_DEBT:
            return next_span.begins - timedelta(days=1) if next_span else date.max
    return None


def _following(tenancy: Tenancy, spans: Sequence[Span], end: date, after: date) -> Iterator[Span]:
    """Those of `spans`, which are in order, that take over from a tenancy with this `end`."""
    too_early = max(after, end - timedelta(days=RECENT_DAYS + 1))
    start = bisect_right(spans, too_early, key=lambda span: span.begins)
    for span in islice(spans, start, None):
        if span.tenant_id != tenancy.tenant_id and span.reaches > end:
            yield span


def _is_handover(earlier: Span, later: Span, tenancy: Tenancy) -> bool:
    if earlier.is_by_lease:
        # A payment is made some days before the time that it pays for. A Lease means its dates.
        after = None if later.is_by_lease else earlier.begins
    else:
        after = tenancy.cover.last_claimed_on if tenancy.cover else None
    return after is not None and any(_following(tenancy, [later], earlier.reaches, after))
