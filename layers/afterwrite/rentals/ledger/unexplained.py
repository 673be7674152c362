"""Edits of the app's that an item shows, and that no record has brought yet."""

from collections.abc import Iterable, Iterator

from afterwrite.core.changes import seconds_in
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.patches import stamp_on
from afterwrite.core.engine.run import Run
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.tenant import Tenant
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout, records
from afterwrite.rentals.statuses.layout import EDITS, STAMP, pack, unpack


def unexplained_edits(run: Run, groups: Iterable[Group], policy: Policy) -> Iterator[Filing]:
    """File these before their groups are decided, as that would mend the item and lose the edit.

    Each is filed once, since mending raises the stamp. It gives way to its record, if that comes.
    """
    for group in groups:
        if edit := _shown_by_the_item(run, group, policy):
            dated = pack(edit.model_copy(update={"at": seconds_in(run.now)}))
            yield Filing(group, f"{EDITS}{run.now}#found", Version(run.now, dated))


def _shown_by_the_item(run: Run, group: Group, policy: Policy) -> Edit | None:
    """An item that has our latest stamp, and does not say what we wrote, has been edited."""
    item, head = run.item(group), run.head(group)
    if not (item and item.get("status") and head.stamp) or stamp_on(item, STAMP) != head.stamp:
        return None
    edit = records.edit_of(item, policy, how="status", at=0, stamp=head.stamp, is_found=True)
    if edit.is_taken != layout.is_taken(item | (head.patch or {})):
        return edit
    tenant = unpack(Tenant, head.summary) if group.kind == "tenant" and edit.is_taken else None
    if tenant is None or tenant.has_paid:
        return None
    known = tenant.own_notify_on, tenant.notify_on_problem
    is_new = (edit.notify_on, edit.notify_on_problem) != known
    return edit.model_copy(update={"how": "notifyOn"}) if is_new else None
