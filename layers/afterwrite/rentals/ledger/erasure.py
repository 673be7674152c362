"""Take all that is filed of one tenant out of the Ledger."""

from collections.abc import Iterable
from datetime import date

from afterwrite.core.changes import seconds_in
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.run import Run
from afterwrite.rentals.ledger import filing, looking
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.neighbours import span_of
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import EDITS, OPENING, TENANCIES, pack, unpack
from afterwrite.rentals.statuses.properties import Property


def forget(run: Run, tenant_id: str, homes: Iterable[Group], today: date) -> None:
    """Erase each fact older than the tenant's marker, at their properties and at `homes`."""
    tenant, until = layout.tenant_group(tenant_id), filing.erased_until(run, tenant_id)
    theirs, emptied = [], []
    for home in sorted({*homes, *looking.homes_of(run, tenant_id)}):
        facts = run.facts(home, layout.tenant_prefix(tenant_id))
        void = [fact for fact in facts if fact.source and fact.versions[-1].id < until]
        if len(void) == sum(bool(fact.source) for fact in facts):  # or their id is in use again
            void = facts
            emptied.append(Filing(tenant, layout.tenancy_fact(home.id), None))
        if void:
            theirs += _keeping_its_listing(run, home) + _keeping_the_stay(run, tenant, home, today)
        theirs += [Filing(home, fact.key, None) for fact in void]
    own = [fact for fact in run.facts(tenant) if not fact.key.startswith(TENANCIES)]
    # The opening goes first, so that the tenant is decided no more.
    void = sorted((f for f in own if f.versions[-1].id < until), key=lambda f: f.key != OPENING)
    if any(fact.key == OPENING and fact not in void for fact in own):
        void = [fact for fact in void if fact.key.startswith(EDITS)]
    run.file(Filing(tenant, fact.key, None) for fact in void)
    run.file(theirs)
    run.file(emptied)


def _keeping_the_stay(run: Run, tenant: Group, home: Group, today: date) -> list[Filing]:
    """Keep its first and last day, with no name, so that whoever it followed stays re-let."""
    tenancy = unpack(Tenancy, run.fact(tenant, layout.tenancy_fact(home.id)).value)
    span = span_of(tenancy) if tenancy else None
    if span is None or max(span.begins, span.arrives_on) > today:
        return []
    days = [str(span.begins), str(min(span.reaches, today))]
    return [Filing(home, layout.ERASED_STAYS + "#".join(days), Version(run.now, days))]


def _keeping_its_listing(run: Run, home: Group) -> list[Filing]:
    """Without these payments, an old edit could seem to have taken the property off the market."""
    summary = unpack(Property, run.head(home).summary or None)
    if summary is None or summary.off_market_until:
        return []
    kept = Edit(how="kept", at=seconds_in(run.now), is_taken=False)
    return [Filing(home, f"{EDITS}{run.now}#kept", Version(run.now, pack(kept)))]
