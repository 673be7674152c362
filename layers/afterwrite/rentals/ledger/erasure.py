"""Take all that is filed of one tenant out of the Ledger."""

from collections.abc import Iterable

from afterwrite.core.engine.facts import Filing, Group
from afterwrite.core.engine.run import Run
from afterwrite.rentals.ledger import filing, looking
from afterwrite.rentals.ledger.traces import traces_of
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import EDITS, OPENING, TENANCIES
from afterwrite.rentals.tables import Rentals


def forget(rentals: Rentals, run: Run, tenant_id: str, homes: Iterable[Group]) -> None:
    """Erase each fact older than the tenant's marker, at their properties and at `homes`."""
    tenant, until = layout.tenant_group(tenant_id), filing.erased_until(run, tenant_id)
    theirs, emptied = [], []
    for home in sorted({*homes, *looking.homes_of(run, tenant_id)}):
        facts = run.facts(home, layout.tenant_prefix(tenant_id))
        void = [fact for fact in facts if fact.source and fact.versions[-1].id < until]
        if len(void) == sum(bool(fact.source) for fact in facts):  # or their id is in use again
            void = facts
            emptied.append(Filing(tenant, layout.tenancy_fact(home.id), None))
        if void and filing.is_open(run, home):
            theirs += traces_of(rentals, run, tenant_id, home, void)
        theirs += [Filing(home, fact.key, None) for fact in void]
    own = [fact for fact in run.facts(tenant) if not fact.key.startswith(TENANCIES)]
    # The opening goes first, so that the tenant is decided no more.
    void = sorted((f for f in own if f.versions[-1].id < until), key=lambda f: f.key != OPENING)
    if any(fact.key == OPENING and fact not in void for fact in own):
        void = [fact for fact in void if fact.key.startswith(EDITS)]
    run.file(Filing(tenant, fact.key, None) for fact in void)
    run.file(theirs)
    run.file(emptied)
