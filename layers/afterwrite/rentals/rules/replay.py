"""Play one property's writes in the order of their times, to see what they leave.

Each edit is judged by the tenancies as they were at its time. So the result depends on the writes
alone, and never on when their records came or when a function looked.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import groupby, zip_longest

from afterwrite.rentals.items import RECENT_DAYS
from afterwrite.rentals.rules import month_before
from afterwrite.rentals.rules.building import (
    advanced,
    has_stale_payment,
    is_new_payment,
    with_payments,
)
from afterwrite.rentals.rules.conclusions import ErasedHolder, Kept, Noted
from afterwrite.rentals.rules.edits import A_DAY, Edit, is_called_active
from afterwrite.rentals.rules.filed import Filed, Step
from afterwrite.rentals.rules.occupancy import Standing, is_history, is_over, standing_of
from afterwrite.rentals.rules.tenancy import Ending, Tenancy
from afterwrite.rentals.settings import Policy

# The order within one second.
_ADDED, _FREED, _ITEMS, _TAKEN, _NOTED = range(5)

_Event = tuple[int, int, Callable[[], None]]


@dataclass
class Replay:
    """Call `play`, and then read `tenancies`, `off_market_until` and `judged_until`."""

    property_id: str
    linked: Callable[[Iterable[Tenancy], int], list[Tenancy]]  # `neighbours.linked`, as of a time
    tenants_edits: Mapping[str, Sequence[Edit]]
    policy: Policy
    erased_holders: list[ErasedHolder]
    tenancies: dict[str, Tenancy] = field(default_factory=dict)
    off_market_until: date | None = None  # date.max while the app keeps it so
    judged_until: int = 0  # a payment up to this time could change what an edit meant
    _items: dict[str, dict[str, Filed]] = field(default_factory=lambda: defaultdict(dict))
    _versions: dict[str, list[Filed]] = field(default_factory=lambda: defaultdict(list))
    _excused_until: int = -1  # a payment or Lease by then shows that it was not withdrawn
    _was_added: bool = False
    _was_found_taken: bool = False  # when the stack first saw it

    def play(
        self, steps: Iterable[Step], edits: Sequence[Edit], noted: Iterable[Noted | Kept]
    ) -> None:
        # Sorting is stable, so the steps of one item keep their order.
        in_order = sorted(steps, key=lambda step: (step.at, step.tenant_id))
        for step in in_order:
            self._versions[step.tenant_id] += [step.filed] if step.filed else []
        events: list[_Event] = [
            (at, _ITEMS, partial(self._write, at, together))
            for at, its in groupby(in_order, lambda step: step.at)
            for together in _in_turns(its)
        ]
        judged = [*self._of_the_property(edits), *self._of_the_tenants()]
        began_at = {step.tenant_id: step.at for step in reversed(in_order)}
        for each in (each for each in noted if each.tenant_id in began_at):
            judged.append(
                (max(each.at, began_at[each.tenant_id]), _NOTED, partial(self._note, each))
            )
        self.judged_until = max((at for at, order, _ in judged if order != _ADDED), default=0)
        for _, _, happen in sorted([*events, *judged], key=lambda event: event[:2]):
            happen()
        self.judged_until = max(self.judged_until, self._excused_until)
        for tenant_id, its_edits in self.tenants_edits.items():
            if tenant_id in self.tenancies and any(edit.is_taken for edit in its_edits):
                self._mark(tenant_id, was_set_active=True)

    def _of_the_property(self, edits: Sequence[Edit]) -> Iterator[_Event]:
        for edit, following in zip_longest(edits, edits[1:]):
            if edit.how == "insert":
                yield edit.at, _ADDED, partial(self._added, edit)
            elif edit.how == "first":
                self._was_found_taken = edit.is_taken
                yield 0, _ADDED, partial(self._added, edit)
                yield edit.at, _TAKEN, partial(self._first_seen, edit)
            elif edit.how == "kept":
                yield edit.at, _NOTED, partial(self._set_off_market, edit.is_taken)
            elif not edit.is_taken:
                yield edit.at, _FREED, partial(self._set_available, edit.at)
            elif not (following and following.at == edit.at and not following.is_taken):
                yield edit.at, _TAKEN, partial(self._set_not_available, edit.at)
                yield edit.at + A_DAY, _NOTED, partial(self._a_day_after, edit.at)

    def _of_the_tenants(self) -> Iterator[_Event]:
        for tenant_id in self.tenants_edits:
            for at in self._set_not_active_at(tenant_id):
                yield at, _FREED, partial(self._set_not_active, tenant_id, at)

    def _write(self, at: int, steps: Sequence[Step]) -> None:
        for tenant_id, its in groupby(steps, lambda step: step.tenant_id):
            items, written, only_adds = self._items[tenant_id], [], True
            for step in its:
                only_adds &= step.sort_key not in items and is_new_payment(step.filed)
                before = items.pop(step.sort_key, None)
                if step.filed:
                    items[step.sort_key] = step.filed
                    written += [] if before and before.paid else [step.filed]
            blank = Tenancy(tenant_id=tenant_id, property_id=self.property_id)
            everything = None if only_adds else items.values()
            tenancy = self.tenancies.get(tenant_id, blank)
            self.tenancies[tenant_id] = advanced(tenancy, at, written, everything, self.policy)
            if has_stale_payment(written) and self._seems_to_live_there(tenant_id, at):
                self._mark(tenant_id, lived_there=True)
                self._set_off_market(False)
        if at <= self._excused_until and self._holders(at):
            self._set_off_market(False)

    def _seems_to_live_there(self, tenant_id: str, at: int) -> bool:
        edits = self.tenants_edits.get(tenant_id, ())
        if not is_history(self.tenancies[tenant_id]) or not is_called_active(edits, at):
            return False
        if not self.policy.is_ours(at):
            return self._was_found_taken
        return self.off_market_until == date.max or self._is_held(at)

    def _added(self, edit: Edit) -> None:
        # Unlike a change of status, this is not excused by a tenancy that begins just afterwards.
        erased = [its for its in self._erased_holders(edit.at) if its.began_at < edit.at]
        is_held = bool(erased or self._holders(edit.at))
        is_held_again = self._was_added and not self.off_market_until and is_held
        self._set_off_market(edit.is_taken and not is_held_again)
        self._was_added = True

    def _first_seen(self, edit: Edit) -> None:
        """Nobody recorded why the property had this status, so the tenancies have to say."""
        day, grace = self.policy.day_of(edit.at), self.policy.grace_days
        if edit.is_taken:
            ends = (its.cover.paid_until for its in self.tenancies.values() if its.cover)
            days = RECENT_DAYS if grace is None else grace
            if self._holders(edit.at) or any((day - end).days <= days for end in ends):
                self._set_off_market(False)
            elif self.off_market_until:
                self._excused_until = max(edit.at + A_DAY, edit.seen_at)
            return
        for tenancy in list(self.tenancies.values()):
            its_edits = self.tenants_edits.get(tenancy.tenant_id, ())
            first = next((its for its in its_edits if its.how == "first"), None)
            standing = standing_of(tenancy, day, self.policy)
            could_hold = standing.state in ("holds", "history") and not standing.is_by_lease
            if (
                first
                and could_hold
                and is_over(tenancy, day)
                and not _is_active_for(first, tenancy)
            ):
                self._mark(tenancy.tenant_id, ending=Ending(reason="released", at=edit.at))

    def _set_available(self, at: int) -> None:
        self._set_off_market(False)
        holders = self._holders(at)
        released = [each for each in holders if not each.is_by_lease and self._lets_go(each, at)]
        for each in released:
            tenant_id, ending = each.tenancy.tenant_id, Ending(reason="released", at=at)
            before = (t for t in self._set_not_active_at(tenant_id) if 0 <= at - t <= A_DAY)
            self._mark(
                tenant_id, ending=ending, let_go_at=max([each.tenancy.past.let_go_at, *before])
            )
        erased = [its for its in self._erased_holders(at) if its.is_leaving]
        self.erased_holders = [its for its in self.erased_holders if its not in erased]
        for each in [] if released or erased else holders:
            self._mark(each.tenancy.tenant_id, set_available_at=at)

    def _lets_go(self, standing: Standing, at: int) -> bool:
        """Whether setting the property Available then releases this tenancy."""
        tenancy = standing.tenancy
        times = self._set_not_active_at(tenancy.tenant_id)
        is_paired = any(
            abs(other - at) <= A_DAY and not self._is_taken_between(tenancy, *sorted((at, other)))
            for other in times
        )
        return is_paired or is_over(tenancy, self.policy.day_of(at))

    def _is_taken_between(self, tenancy: Tenancy, start: int, end: int) -> bool:
        """Whether a payment took the property then, whatever became of that payment later."""
        for filed in self._versions[tenancy.tenant_id]:
            alone = with_payments(Tenancy(tenant_id=tenancy.tenant_id), [filed], self.policy)
            if start <= alone.taken_at < end and (alone.cover or not tenancy.cover):
                return True
        return False

    def _set_not_available(self, at: int) -> None:
        if not self._is_held(at):
            self._set_off_market(True)
            self._excused_until = at + A_DAY

    def _a_day_after(self, at: int) -> None:
        """A Lease that was already there may take the property by starting."""
        if self._excused_until == at + A_DAY and self._holders(at + A_DAY):
            self.off_market_until = self.policy.day_of(at)

    def _set_not_active(self, tenant_id: str, at: int) -> None:
        if any(each.tenancy.tenant_id == tenant_id for each in self._holders(at)):
            self._mark(tenant_id, set_not_active_at=at)
        elif tenant_id in self.tenancies:
            ending = self.tenancies[tenant_id].past.ending
            if ending and ending.reason == "released" and at - ending.at <= A_DAY:
                self._mark(tenant_id, let_go_at=at)

    def _note(self, noted: Noted | Kept) -> None:
        self._mark(noted.tenant_id, **noted.changes_to(self.tenancies[noted.tenant_id]))

    def _set_off_market(self, is_off: bool) -> None:
        self.off_market_until, self._excused_until = date.max if is_off else None, -1

    def _set_not_active_at(self, tenant_id: str) -> list[int]:
        edits = self.tenants_edits.get(tenant_id, ())
        return [edit.at for edit in edits if edit.changes_status and not edit.is_taken]

    def _is_held(self, at: int) -> bool:
        return bool(self._holders(at) or self._erased_holders(at))

    def _erased_holders(self, at: int) -> list[ErasedHolder]:
        return [its for its in self.erased_holders if its.since < at <= its.until]

    def _holders(self, at: int) -> list[Standing]:
        day = self.policy.day_of(at)
        running = (each for each in self.tenancies.values() if not each.is_empty)
        tenancies = self.linked(running, at)
        return [its for each in tenancies if (its := standing_of(each, day, self.policy)).holds]

    def _mark(self, tenant_id: str, **changes: object) -> None:
        tenancy = self.tenancies[tenant_id]
        past = tenancy.past.model_copy(update=changes)
        self.tenancies[tenant_id] = tenancy.model_copy(update={"past": past})


def _in_turns(steps: Iterable[Step]) -> Iterable[list[Step]]:
    """Split one second's steps. Different items have no order, but one item's writes do."""
    turns, seen = defaultdict[int, list[Step]](list), Counter[tuple[str, str]]()
    for step in steps:
        turns[seen[step.tenant_id, step.sort_key]].append(step)
        seen[step.tenant_id, step.sort_key] += 1
    return turns.values()


def _is_active_for(first: Edit, tenancy: Tenancy) -> bool:
    """Whether the tenant was found Active, and no later notifyOn says that they had moved on."""
    its_own = month_before(tenancy.cover.paid_until) if tenancy.cover else date.max
    return first.is_taken and (first.notify_on or date.min) <= its_own
