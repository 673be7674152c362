"""Rentals' share of `verify`. With `repair` it files what it finds, and it never queues a text.

An item that cannot be checked or mended is named, whatever it raises, and the rest go on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from afterwrite.core.audit import Checked, Drift
from afterwrite.core.engine.check import facts_among, version_for_a_scan
from afterwrite.core.engine.facts import Filing
from afterwrite.core.engine.rules import Changed
from afterwrite.core.engine.run import Behind, Run
from afterwrite.core.errors import explain
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item, key_in
from afterwrite.rentals.items import is_indexed, kind_of, notify_on_of
from afterwrite.rentals.ledger import adoption, filing, looking
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.statuses import layout, records
from afterwrite.rentals.statuses.layout import DETAILS, DUE, TENANCIES, unpack
from afterwrite.rentals.tables import Rentals

_PAGE = 500
_UNINDEXED = {
    "tenant": "GSI2PK is not type#Tenant, so the reminder job never sees this tenant",
    "property": "GSI1PK is not type#Property, so the reminder job never sees this property",
}


def audit(rentals: Rentals, *, repair: bool) -> Iterator[Checked]:
    """Check each item against its fact, each fact against its item, and then each status."""
    check = _Audit(rentals, repair)
    if repair:
        adoption.file_old_items(rentals)
    version = version_for_a_scan(rentals.ledger, is_dry=not repair)
    for page in rentals.tenants.pages(page_size=_PAGE):
        yield check.page(partial(check.items, version), [i for i in page.items if kind_of(i)])
        if mistyped := list(filter(records.wrong_type_of, page.items)):
            yield check.page(check.types, mistyped)
    for page in rentals.ledger.pages(page_size=_PAGE):
        yield check.page(check.facts, [row for row in page.items if "source" in row])
    for page in rentals.tenants.pages(page_size=_PAGE):
        own = (item for item in page.items if kind_of(item) in ("Tenant", "Property"))
        yield check.page(check.statuses, list(filter(records.has_sound_keys, own)), patches=True)


@dataclass(frozen=True)
class _Audit:
    rentals: Rentals
    repair: bool

    def page(
        self,
        check: Callable[[Sequence[Item], Run], list[Drift]],
        items: Sequence[Item],
        *,
        patches: bool = False,
    ) -> Checked:
        """Statuses are written last, when all the facts are in."""
        engine = self.rentals.engine(self.rentals.policy.today(), patches=None if patches else ())
        drift: list[Drift] = []

        def check_some(some: Sequence[Item]) -> None:
            drift.extend(engine.derive(partial(check, some), is_dry=not self.repair))

        failed = list(attempt_together(check_some, items))
        drift += [Drift(key_in(item), explain(error), repairable=False) for item, error in failed]
        return Checked(len(items), drift)

    def items(self, version: str, items: Sequence[Item], run: Run) -> list[Drift]:
        unreadable = []
        for item in items:
            try:
                if layout.group_of(item) is None:
                    records.read_entry(item, self.rentals.policy)
            except ValueError as error:
                unreadable.append(Drift(key_in(item), explain(error), repairable=False))
        sound = filter(records.has_sound_keys, items)
        return unreadable + self._file(run, self.rentals.source.found(sound, version))

    def types(self, items: Sequence[Item], run: Run) -> list[Drift]:
        """Name each item whose `Type` contradicts its key.

        One that was once filed is passed over, as the app changed its `Type` to take it away.
        """
        places = list(map(records.place_of, items))
        run.load((group for group, _ in places), places)
        return [
            Drift(key_in(item), records.wrong_type_of(item) or "", repairable=False)
            for item, place in zip(items, places, strict=True)
            if not run.fact(*place).versions
        ]

    def facts(self, rows: Sequence[Item], run: Run) -> list[Drift]:
        rechecked = self.rentals.source.recheck(run, list(facts_among(rows)))
        return self._file(run, [f for f in rechecked if f.version and f.version.value is None])

    def statuses(self, items: Sequence[Item], run: Run) -> list[Drift]:
        groups = {group: item for item in items if (group := layout.group_of(item))}
        run.load(groups)
        were_open = {group for group in groups if filing.is_open(run, group)}
        looking.visit(self.rentals, run, list(groups), recount=True)
        stale = {g for g, change in run.changes if g in were_open and _changes_a_tenancy(change)}
        problems = dict.fromkeys(stale, "the dates and totals that texts go by are out of date")
        problems |= {its.group: said for its in run.behind() if (said := self._wrong_in(its))}
        drift = [Drift(layout.item_key(g), said) for g, said in problems.items() if g in groups]
        return drift + [
            Drift(key_in(item), _UNINDEXED[group.kind], repairable=False)
            for group, item in groups.items()
            if not is_indexed(item)
        ]

    def _file(self, run: Run, filings: Sequence[Filing]) -> list[Drift]:
        """File these, and name each payment, Lease or Charge whose fact they change."""
        filing.load(self.rentals, run, filings, ())
        live = [each for each in filings if not filing.is_void(run, each)]
        filing.open_groups(self.rentals, run, live)
        before = [run.fact(each.group, each.key).value for each in live]
        filing.file(self.rentals, run, live)
        return [
            Drift(each.source or {}, _describe(each))
            for each, value in zip(live, before, strict=True)
            if run.fact(each.group, each.key).value != value
        ]

    def _wrong_in(self, behind: Behind) -> str:
        def shown(name: str, value: object) -> object:
            if name == "notifyOn" and value is not None:
                return notify_on_of({name: value}, self.rentals.policy.time_zone) or "unreadable"
            return value or "unset"

        return "; ".join(
            f"{name} is {shown(name, behind.item.get(name))}, should be {shown(name, value)}"
            for name, value in behind.differences.items()
            if name != DUE
        )


def _changes_a_tenancy(change: Changed) -> bool:
    """Who came next is left out, as a summary stops following that for a tenancy that is past."""
    if not change.after.key.startswith(TENANCIES):
        return False
    before, after = (unpack(Tenancy, fact.value) for fact in change)
    return (
        not (before and after) or before.model_copy(update={"successor": after.successor}) != after
    )


def _describe(mended: Filing) -> str:
    is_gone = mended.version is None or mended.version.value is None
    if mended.key == DETAILS:
        return f"the Ledger has missed {'its deletion' if is_gone else 'a change to it'}"
    what = str(kind_of((mended.source or {}) | {"Type": ""}) or "Payment").lower()
    verb = "still counts" if is_gone else "is missing or out of date"
    return f"the {what} {verb} for property {mended.group.id}, whose status may change"
