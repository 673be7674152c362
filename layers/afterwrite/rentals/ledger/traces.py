"""What a property keeps of a tenant who is erased, so that nobody else's status changes.

None of it has their name. Without it, an earlier tenant could come back, or an old edit could seem
to have taken the property off the market or to be about a neighbour.
"""

from collections.abc import Sequence
from datetime import date

from afterwrite.core.changes import seconds_in, version_at
from afterwrite.core.engine.facts import Fact, Filing, Group, Version
from afterwrite.core.engine.run import Run
from afterwrite.rentals.rules.conclusions import ErasedHolder, Kept
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.neighbours import span_of
from afterwrite.rentals.rules.occupancy import Standing, standing_of
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import pack
from afterwrite.rentals.statuses.properties import PropertyRules
from afterwrite.rentals.statuses.summary import Property
from afterwrite.rentals.tables import Rentals

_Values = dict[str, object]  # by the fact's key


def traces_of(
    rentals: Rentals, run: Run, tenant_id: str, home: Group, void: Sequence[Fact]
) -> list[Filing]:
    """The filings that take the place of `void`, which are the tenant's facts there."""
    policy, today, now = rentals.policy, rentals.policy.today(), seconds_in(run.now) + 1
    rules, facts = PropertyRules(rentals.tenants, policy, today), run.facts(home)
    before, edits = rules.recounted(home.id, facts), layout.edits_among(facts, policy)
    values: _Values = {}
    for tenancy in (each for each in before.tenancies if each.tenant_id == tenant_id):
        values |= _their_stay(tenancy, standing_of(tenancy, today, policy), edits, now, today)
    left = [fact for fact in facts if fact not in void]
    left += [Fact(key, (Version(run.now, value),)) for key, value in values.items()]
    values |= _conclusions(before, rules.recounted(home.id, left), edits, now, tenant_id)
    return [Filing(home, key, Version(run.now, value)) for key, value in values.items()]


def _their_stay(
    tenancy: Tenancy, standing: Standing, edits: Sequence[Edit], now: int, today: date
) -> _Values:
    """Its first and last day and, if it is still running, the time in which edits may be late."""
    values: _Values = {}
    span = span_of(tenancy)
    if span and max(span.begins, span.arrives_on) <= today:
        days = [str(span.begins), str(min(span.reaches, today))]
        values[layout.ERASED_STAYS + "#".join(days)] = days
    if standing.holds:
        recorded = (e.at for e in edits if e.how in ("insert", "status") and not e.is_found)
        holder = ErasedHolder.of(standing, max(recorded, default=0), now, today)
        values[f"{layout.ERASED_HOLDERS}{now}#{holder.is_leaving:d}"] = pack(holder)
    return values


def _conclusions(
    before: Property, after: Property, edits: Sequence[Edit], now: int, erased_id: str
) -> _Values:
    """Whatever follows from the facts with the tenant, and would not without them."""
    values: _Values = {}
    if before.off_market_until != after.off_market_until:
        # Dated with the last edit, so that one whose record is still on its way has the last word.
        is_off, last = before.off_market_until == date.max, edits[-1]
        listing = Edit(how="kept", at=last.at, seen_at=last.seen_at, is_taken=is_off)
        values[f"{layout.EDITS}{version_at(now)}#kept"] = pack(listing)
    tenancies = {tenancy.tenant_id: tenancy for tenancy in before.tenancies}
    for tenancy in (each for each in after.tenancies if each.tenant_id != erased_id):
        if kept := Kept.lost_between(tenancies[tenancy.tenant_id], tenancy, now):
            values[layout.tenants_fact(tenancy.tenant_id, f"{now}{layout.KEPT}")] = pack(kept)
    return values
