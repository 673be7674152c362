"""What has not happened, or needs a person to decide, as `afterwrite status` names it."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from afterwrite.core.batching import chunked
from afterwrite.core.engine.facts import Group
from afterwrite.core.engine.run import Run
from afterwrite.rentals.items import is_indexed
from afterwrite.rentals.ledger import looking, upgrade
from afterwrite.rentals.rules.notes import Note, tenant_notes
from afterwrite.rentals.rules.tenant import doubts_about, standings_of
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.summary import Property
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.receipts import receipt_id, receipts_for
from afterwrite.sms.records import Text


class Matter(NamedTuple):
    group: Group  # the tenant or the property
    note: Note
    labels: dict[Group, str]  # its name or address, and then those of the others in the note


def open_matters(rentals: Rentals) -> Iterator[Matter]:
    """Every note that applies today. It reads only flagged groups, and writes nothing."""
    today = rentals.policy.today()
    engine = rentals.engine(today)
    flagged = {group for group, _ in engine.flagged()} | set(upgrade.flagged(rentals.ledger))
    for groups in chunked(sorted(flagged), 100):
        matters = engine.derive(partial(_matters, rentals, groups, today), is_dry=True)
        sent = rentals.outbox.known(filter(None, map(_missed_receipt, matters)))
        yield from (matter for matter in matters if _missed_receipt(matter) not in sent)


def queue_missed_receipts(rentals: Rentals, *, dry_run: bool) -> list[Text]:
    """Queue a receipt for each payment that `open_matters` says has had none."""
    missed, today = list(filter(_missed_receipt, open_matters(rentals))), rentals.policy.today()

    def receipts(run: Run) -> list[Text]:
        looking.visit(rentals, run, [matter.group for matter in missed])
        places = [
            (
                layout.property_group(note.property_id),
                layout.tenants_fact(tenant.id, note.sort_key or ""),
            )
            for tenant, note, _ in missed
        ]
        filed = looking.as_filed(rentals, looking.facts_at(run, places))
        return list(receipts_for(rentals, run, filed, today))

    texts = rentals.engine(today).derive(receipts, is_dry=True)
    return rentals.outbox.would_queue(texts) if dry_run else rentals.outbox.queue(texts)


def _matters(rentals: Rentals, groups: Sequence[Group], today: date, run: Run) -> list[Matter]:
    looking.visit(rentals, run, groups)
    noted = [(group, note) for group in groups for note in _notes(rentals, run, group, today)]
    run.load(named for pair in noted for named in _named(*pair))
    return [
        Matter(group, note, {named: _label(run, named) for named in _named(group, note)})
        for group, note in noted
        if note.kind != "unindexed" or ((item := run.item(group)) and not is_indexed(item))
    ]


def _notes(rentals: Rentals, run: Run, group: Group, today: date) -> list[Note]:
    policy = rentals.policy
    if group.kind == "property":
        home = layout.unpack(Property, run.head(group).summary or None)
        return home.notes(today, policy) if home else []
    tenant = looking.tenant_in(run, group.id)
    standings = standings_of(tenant, today, policy)
    return list(
        tenant_notes(tenant, standings, doubts_about(tenant, standings, today, policy), today)
    )


def _missed_receipt(matter: Matter) -> str | None:
    is_one = matter.note.kind == "missedReceipt"
    return receipt_id(matter.group.id, matter.note.sort_key or "") if is_one else None


def _named(group: Group, note: Note) -> list[Group]:
    homes = [layout.property_group(note.property_id)] if note.property_id else []
    return [group, *homes, *map(layout.tenant_group, note.tenant_ids)]


def _label(run: Run, group: Group) -> str:
    return str((run.item(group) or {}).get("name" if group.kind == "tenant" else "address") or "")
