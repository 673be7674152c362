"""Conclusions that are filed as facts, since they must outlive their reasons."""

from datetime import date

from afterwrite.core.items import Model
from afterwrite.rentals.rules.edits import A_DAY
from afterwrite.rentals.rules.occupancy import Standing, is_over
from afterwrite.rentals.rules.tenancy import Ending, Past, Tenancy


class Noted(Ending):
    """An ending that stands after a change of GraceDays, or an upgrade."""

    tenant_id: str
    # Given for a lapse that is noted on its first day, when a payment or a Lease can still undo it.
    paid_until: date | None = None

    def changes_to(self, tenancy: Tenancy) -> dict[str, object]:
        """What it sets in the tenancy's past."""
        paid_until = tenancy.cover.paid_until if tenancy.cover and not tenancy.terms else None
        if self.paid_until not in (None, paid_until) or tenancy.standing_ending:
            return {}
        return {"ending": Ending(reason=self.reason, at=self.at)}


class Kept(Model):
    """The part of a tenancy's past that rested on a neighbour who has been erased."""

    tenant_id: str
    at: int
    past: Past
    fields: tuple[str, ...]  # those of `past` that are meant

    @classmethod
    def lost_between(cls, before: Tenancy, after: Tenancy, at: int) -> "Kept | None":
        """What the tenancy's past has with the neighbour, and lacks without them."""
        fields = tuple(name for name, value in before.past if value != getattr(after.past, name))
        kept = cls(tenant_id=before.tenant_id, at=at, past=before.past, fields=fields)
        return kept if fields else None

    def changes_to(self, _: Tenancy) -> dict[str, object]:
        """What it sets in the tenancy's past."""
        return {name: getattr(self.past, name) for name in self.fields}


class ErasedHolder(Model):
    """A tenant with no name who held the property when they were erased.

    They stand in for that tenant with any edit whose record was still on its way.
    """

    since: int  # the time of the property's last edit whose record had come
    until: int
    is_leaving: bool  # an Available would have released them
    began_at: int = 0  # the time of their first payment or Lease

    @classmethod
    def of(cls, standing: Standing, since: int, until: int, today: date) -> "ErasedHolder":
        tenancy = standing.tenancy
        is_let_go = tenancy.past.set_not_active_at > max(tenancy.taken_at, until - A_DAY)
        is_leaving = not standing.is_by_lease and (is_let_go or is_over(tenancy, today))
        began_at = tenancy.past.first_at or 0
        return cls(since=since, until=until, is_leaving=is_leaving, began_at=began_at)
