"""Build a tenancy from its Leases, Charges and payments, or add payments to one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import takewhile

from afterwrite.rentals.items import Lease, Payment, period_length
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.occupancy import is_past_grace
from afterwrite.rentals.rules.tenancy import Cover, Dated, Debt, Ending, MoveOut, Tenancy, Term
from afterwrite.rentals.settings import Policy

# An app may write the statuses itself just after a payment, and get them wrong.
_SECONDS_EXCUSED_BY_A_PAYMENT = 600


def tenancies_of(filed: Iterable[Filed], policy: Policy) -> list[Tenancy]:
    """The tenancies that these items give by themselves, with no past and no neighbours."""
    grouped: dict[tuple[str, str], list[Filed]] = defaultdict(list)
    for each in filed:
        if each.source and each.counts:
            grouped[each.tenant_id, each.source.property_id].append(each)
    return [
        rebuilt(Tenancy(tenant_id=tenant_id, property_id=property_id), its_own, policy)
        for (tenant_id, property_id), its_own in sorted(grouped.items())
    ]


def advanced(
    tenancy: Tenancy,
    at: int,
    written: Sequence[Filed],
    everything: Collection[Filed] | None,
    policy: Policy,
) -> Tenancy:
    """The tenancy after one second's writes.

    `written` leaves out edits of payments that already counted. `everything` is needed unless the
    writes are all of new payments.
    """
    past, day = tenancy.past, policy.day_of(at)
    changes: dict[str, object] = {"last_at": at}
    yesterday = day - timedelta(days=1)  # on its first day, a lapse can still be undone
    had_lapsed = policy.day_of(past.last_at) < day and is_past_grace(tenancy, yesterday, policy)
    # Under a Lease, `cover` lacks the payments that went toward it, so it cannot show a lapse.
    if had_lapsed and not (tenancy.terms or tenancy.standing_ending):
        changes["ending"] = Ending(reason="lapsed", at=policy.start_of(day))
    has_paid = any(each.paid or (each.lease and each.lease.rent is not None) for each in written)
    if has_paid and past.first_at in (None, at):
        ends = [past.first_until, *(each.paid.expires_on for each in written if each.paid)]
        changes |= {"first_at": at, "first_until": max(filter(None, ends), default=None)}
    was_fresh = _has_fresh_payment(tenancy)
    if everything is None:
        tenancy = with_payments(tenancy, written, policy)
    else:
        tenancy = rebuilt(tenancy, everything, policy)
        # `lived_there` keeps stale rent payments from being history. Drop it once none is left.
        stale = (each.payment for each in everything if each.payment and each.stale)
        changes["lived_there"] = past.lived_there and any(not each.deposit for each in stale)
    if (was_fresh or _has_fresh_payment(tenancy)) and has_stale_payment(written):
        changes["lived_there"] = True
    return tenancy.model_copy(update={"past": past.model_copy(update=changes)})


def _has_fresh_payment(tenancy: Tenancy) -> bool:
    """Whether payments alone have taken the property. A deposit does so only if it is all."""
    if tenancy.cover:
        return tenancy.cover.has_fresh
    return tenancy.deposit_at is not None and not tenancy.terms


def has_stale_payment(written: Iterable[Filed]) -> bool:
    return any(each.paid and each.stale and not each.paid.deposit for each in written)


def is_new_payment(filed: Filed | None) -> bool:
    """For the first version of an item: whether adding it is all that it takes."""
    return bool(filed and filed.payment and not filed.unreadable)


def rebuilt(tenancy: Tenancy, filed: Iterable[Filed], policy: Policy) -> Tenancy:
    """The tenancy with the same past, and with just these items, in any order."""
    in_order = sorted(filed, key=lambda each: (each.since, each.sort_key))
    leases = [(each.lease, each.since) for each in in_order if each.lease]
    move_outs = [
        MoveOut(on=lease.ends_on, at=at)
        for lease, at in leases
        if lease.rent is None and lease.ends_on
    ]
    terms = _terms([lease for lease, _ in leases], [move_out.on for move_out in move_outs])
    openings = [
        Debt(on=lease.opening_on, amount=lease.opening_balance or Decimal(0))
        for lease, _ in leases
        if lease.opening_on
    ]
    charges = sorted((each.charge.due_on, each.charge.amount) for each in in_order if each.charge)
    before_lease = [each for each in move_outs if not terms or each.on < terms[0].starts_on]
    left_at = (at for lease, at in leases if lease.moved_out or lease.rent is None)
    unpaid = Tenancy(
        tenant_id=tenancy.tenant_id,
        property_id=tenancy.property_id,
        move_out=max(before_lease, key=lambda each: (each.on, each.at), default=None),
        terms=terms,
        opening=max(openings, key=lambda opening: opening.on, default=None),
        charges=tuple(Debt(on=day, amount=amount) for day, amount in charges),
        unreadable=tuple(sorted(each.sort_key for each in in_order if each.unreadable)),
        answered_at=max(left_at, default=0),
        past=tenancy.past,
    )
    return with_payments(unpaid, in_order, policy)


def with_payments(tenancy: Tenancy, filed: Iterable[Filed], policy: Policy) -> Tenancy:
    """Add payments that the tenancy does not have yet. Their order makes no difference."""
    for each in filed:
        if each.paid:
            changes = _money(tenancy, each, each.paid, policy) | _listed(tenancy, each, each.paid)
            answered_at = max(tenancy.answered_at, each.since + _SECONDS_EXCUSED_BY_A_PAYMENT)
            tenancy = tenancy.model_copy(update=changes | {"answered_at": answered_at})
    return tenancy


def _terms(leases: Sequence[Lease], move_outs: Sequence[date]) -> tuple[Term, ...]:
    """Of Leases that start on one day, the last in `leases` stands."""
    by_start = {its.starts_on: its for its in leases if its.starts_on and its.rent is not None}
    terms: list[Term] = []
    for start, lease in sorted(by_start.items()):
        left = [day for day in move_outs if day >= start]
        first_due_on = lease.first_due_on or start
        day_of_month = first_due_on.day
        if terms:
            earlier = terms[-1] = terms[-1].model_copy(update={"replaced_on": start})
            due_dates = takewhile(first_due_on.__ge__, earlier.due_dates())
            if not period_length(earlier.every).days and first_due_on in due_dates:
                day_of_month = earlier.day_of_month
        terms.append(
            Term(
                rent=lease.rent or Decimal(0),
                every=lease.every,
                starts_on=start,
                first_due_on=first_due_on,
                day_of_month=day_of_month,
                ends_on=min(filter(None, [*left, lease.ends_on]), default=None),
                moved_out=bool(left or lease.moved_out),
            )
        )
    return tuple(terms)


def _money(tenancy: Tenancy, filed: Filed, payment: Payment, policy: Policy) -> dict[str, object]:
    if payment.deposit:
        held: dict[str, object] = {
            "deposit": tenancy.deposit + payment.amount,
            "deposit_on": max(payment.paid_on, tenancy.deposit_on or date.min),
        }
        if not filed.stale:
            held["first_deposit_on"] = min(payment.paid_on, tenancy.first_deposit_on or date.max)
            held["deposit_at"] = max(filed.since, tenancy.deposit_at or 0)
        return held
    if tenancy.is_under_lease(payment):
        return {
            "last_paid_on": max(payment.paid_on, tenancy.last_paid_on or date.min),
            "paid": tenancy.paid + payment.amount * tenancy.is_in_balance(payment),
        }
    if payment.expires_on is None:
        return {"has_waiting_payment": True}
    made_on, out = max(payment.paid_on, policy.day_of(filed.since)), tenancy.move_out
    cover = _cover_of(filed, payment.paid_on, payment.expires_on, made_on)
    came_back = out and cover.renewed_at > out.at and made_on > out.on
    return {"cover": _joined(tenancy.cover or cover, cover), "move_out": None if came_back else out}


def _listed(tenancy: Tenancy, filed: Filed, payment: Payment) -> dict[str, object]:
    """The few payments that are kept one by one, as their own dates matter."""
    is_in_balance = tenancy.is_in_balance(payment)
    is_after_end = is_in_balance and payment.paid_on > (tenancy.terms[-1].ends_on or date.max)
    is_owed_a_receipt = filed.ours and not filed.imported and payment.amount > 0
    lists = {
        "paid_after_end": is_after_end,
        "post_dated": filed.post_dated,
        "unheard": filed.unheard and is_owed_a_receipt and not filed.post_dated,
    }
    if not any(lists.values()):
        return {}
    new = Dated(
        on=payment.paid_on,
        amount=payment.amount * is_in_balance,
        sort_key=filed.sort_key,
        expires_on=payment.expires_on,
    )
    return {
        name: tuple(sorted([*getattr(tenancy, name), new], key=lambda its: (its.on, its.sort_key)))
        for name, belongs in lists.items()
        if belongs
    }


def _cover_of(filed: Filed, paid_on: date, expires_on: date, made_on: date) -> Cover:
    return Cover(
        paid_until=expires_on,
        set_on=paid_on,
        first_paid_on=paid_on,
        last_paid_on=paid_on if expires_on > paid_on else date.min,
        renewed_at=filed.since if expires_on > made_on else 0,
        has_fresh=not filed.stale,
    )


def _joined(one: Cover, other: Cover) -> Cover:
    paid_until = max(one.paid_until, other.paid_until)
    return Cover(
        paid_until=paid_until,
        set_on=min(cover.set_on for cover in (one, other) if cover.paid_until == paid_until),
        first_paid_on=min(one.first_paid_on, other.first_paid_on),
        last_paid_on=max(one.last_paid_on, other.last_paid_on),
        renewed_at=max(one.renewed_at, other.renewed_at),
        has_fresh=one.has_fresh or other.has_fresh,
    )
