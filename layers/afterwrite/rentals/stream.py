"""What the two status functions do with a step of records.

Both file the same facts and come to the same decisions, so either works while the other is down.
Whichever comes second finds that done. Each then writes its own side: properties or tenants.
"""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Literal

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core import events
from afterwrite.core.engine.facts import Fact
from afterwrite.core.engine.run import Run
from afterwrite.core.runner import Event, Response, run_stream
from afterwrite.core.telemetry import count
from afterwrite.rentals.erasure import is_erased
from afterwrite.rentals.events import payment_received
from afterwrite.rentals.ledger import adoption, erasure, filing, looking
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import unpack
from afterwrite.rentals.statuses.records import Work, read_record
from afterwrite.rentals.statuses.summary import Property
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.receipts import receipts_for
from afterwrite.sms.records import Text

Side = Literal["property", "tenant"]


def update_statuses(side: Side, event: Event, context: LambdaContext) -> Response:
    """Handle one batch of the Tenants stream."""
    rentals = Rentals.load()
    parse = partial(read_record, side=side, table_name=rentals.tenants.name, policy=rentals.policy)
    apply = partial(_update_tenants if side == "tenant" else _update_properties, rentals)
    return run_stream(event, context, parse, apply, step=50, erased=partial(is_erased, rentals))


def _update_properties(rentals: Rentals, works: Sequence[Work]) -> None:
    today = rentals.policy.today()

    def double_lets(run: Run) -> int:
        named = {each.group for work in _file(rentals, run, works) for each in work.filings}
        summaries = (run.head(group).summary for group in named if group.kind == "property")
        homes = filter(None, (unpack(Property, summary or None) for summary in summaries))
        return sum(
            n.kind == "doubleLet" for home in homes for n in home.notes(today, rentals.policy)
        )

    adoption.file_old_items(rentals)
    engine = rentals.engine(today, patches=["property"], publishes=["property"])
    count("DoubleLets", engine.derive(double_lets))


def _update_tenants(rentals: Rentals, works: Sequence[Work]) -> None:
    today = rentals.policy.today()

    def effects(run: Run) -> tuple[list[Text], list[events.BusEvent], set[str]]:
        texts, received, deleted = list[Text](), list[events.BusEvent](), set[str]()
        for work in _file(rentals, run, works):
            if work.group.kind == "tenant":
                filed = looking.as_filed(rentals, _may_earn_receipts(rentals, run, work, today))
                # One whose record comes too late is queued all the same, and so gets listed.
                written_on = min(today, rentals.policy.day_of(work.change.written_at))
                texts += receipts_for(rentals, run, filed, today, earned_on=written_on)
                received += _received(rentals, run, work)
                if work.change.new is None and not work.before and not run.item(work.group):
                    deleted.add(work.group.id)
        return texts, received, deleted

    adoption.file_old_items(rentals)
    texts, received, deleted = rentals.engine(today, patches=["tenant"]).derive(effects)
    for tenant_id in sorted(deleted):
        rentals.outbox.forget(tenant_id)
    rentals.outbox.queue(texts)
    events.publish(received)


def _file(rentals: Rentals, run: Run, works: Sequence[Work]) -> list[Work]:
    """File the records' facts. Gives the records that no erasure voids."""
    filings = [each for work in works for each in work.filings]
    filing.load(rentals, run, filings, [work.group for work in works])
    live = [work for work in works if not _sweep_if_void(rentals, run, work)]
    recorded = (each for work in live if not work.change.is_stand_in for each in work.filings)
    filing.file(rentals, run, recorded, [work.group for work in live])
    _look_again(rentals, run, [work for work in live if work.change.is_stand_in])
    # A tenant who has just been re-let may not have been opened since an upgrade or an adoption.
    looking.visit(rentals, run, [group for group in run.reached if not filing.is_open(run, group)])
    return live


def _sweep_if_void(rentals: Rentals, run: Run, work: Work) -> bool:
    """Whether an erasure voids the record. If so, remove anything that was filed despite it."""
    if not any(filing.is_void(run, each) for each in work.filings):
        return False
    was_filed = any(run.fact(each.group, each.key).versions for each in work.filings)
    if was_filed or run.head(work.group).revision:
        homes = (each.group for each in work.filings if each.group.kind == "property")
        erasure.forget(rentals, run, work.group.id, homes)
    return True


def _look_again(rentals: Rentals, run: Run, stand_ins: Sequence[Work]) -> None:
    """A redrive's stand-in does not have the time of the write that it shows, so read its item."""
    if not stand_ins:
        return
    # What is found must outrank the failed record, however soon that is redriven.
    run.now = max(run.now, *(work.change.version for work in stand_ins))
    groups = dict.fromkeys(work.group for work in stand_ins)
    looking.check_tenants(rentals, run, [group.id for group in groups if group.kind == "tenant"])
    homes = [(its, run.fact(its, layout.DETAILS)) for its in groups if its.kind == "property"]
    filing.file(rentals, run, rentals.source.recheck(run, homes))


def _may_earn_receipts(rentals: Rentals, run: Run, work: Work, today: date) -> list[Fact]:
    """Return the facts of the payments whose receipts this record may have made due.

    For a payment, that is itself. For a new tenant or a Lease, it is the payments that waited for
    them. For an edit of a tenant, it is their post-dated payments whose day has come, since the
    edit may have made the reminder job pass over that tenant.
    """
    if work.entry and work.entry.payment:
        return [run.fact(*work.place)]
    homes = []
    if work.entry and work.entry.lease:
        homes = [work.place[0]]
    elif work.change.is_insert and not work.entry:
        homes = looking.homes_of(run, work.group.id)
    elif not work.entry:
        tenant = looking.tenant_in(run, work.group.id)
        return looking.facts_at(run, looking.post_dated_places(rentals, tenant, today))
    return [fact for _, fact in looking.item_facts(run, work.group.id, homes)]


def _received(rentals: Rentals, run: Run, work: Work) -> list[events.BusEvent]:
    """The event for a payment that this record made count, if it still does."""
    is_new = work.entry and work.entry.paid and not (work.before and work.before.paid)
    if not (is_new and rentals.policy.is_ours(work.change.written_at)):
        return []
    filed = looking.as_filed(rentals, [run.fact(*work.place)])
    told = (payment_received(f.sort_key, f.paid) for f in filed if f.paid and not f.imported)
    return list(filter(None, told))
