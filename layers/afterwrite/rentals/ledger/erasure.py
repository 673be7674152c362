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
    own = _void_in_own_group(run, tenant, until, {each.key for each in emptied})
    # The opening goes first, so that the tenant is decided no more.
    run.file(Filing(tenant, key, None) for key in sorted(own, key=lambda key: key != OPENING))
    run.file(theirs)
    run.file(emptied)


def _void_in_own_group(run: Run, tenant: Group, until: str, emptied: set[str]) -> list[str]:
    """Return the keys of the facts to erase in the tenant's own group, apart from tenancies.

    `emptied` has the keys of the tenancies that the caller is about to erase.
    """
    facts = [fact for fact in run.facts(tenant) if fact.key not in emptied]
    own = [fact for fact in facts if not fact.key.startswith(TENANCIES)]
    void = [fact.key for fact in own if fact.versions[-1].id < until]
    newer = {fact.key for fact in facts} - set(void)
    if OPENING in newer and run.item(tenant):  # the id is in use again
        return [key for key in void if key.startswith(EDITS)]
    # A function that raced with the erasure may have opened the group again, for void facts alone.
    return [*void, OPENING] if newer == {OPENING} else void
