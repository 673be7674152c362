"""Do one job from the fan-out queue."""

from collections.abc import Mapping

from afterwrite.chat.fan_out import chat_notices, jobs
from afterwrite.chat.fan_out.audience import pages
from afterwrite.chat.fan_out.audience.pages import Page
from afterwrite.chat.fan_out.delivery.copies import Progress
from afterwrite.chat.fan_out.delivery.deliver import Delivery, deliver, mend
from afterwrite.chat.fan_out.effort import Budget
from afterwrite.chat.fan_out.jobs import bookmark_for
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.fan_out.removal import clearing, deletion, erasure
from afterwrite.chat.items import Ref
from afterwrite.chat.tables import ChatTables


def run_job(tables: ChatTables, job: jobs.Job, budget: Budget) -> None:
    """Do as much of the job as `budget` allows. Raises NotYet if it must come back for more."""
    match job:
        case jobs.Split():
            _split(tables, job, budget)
        case jobs.Deliver():
            _deliver(tables, job, pages.stored(Reads(tables), job.refs, job.page), budget)
        case jobs.DeliverToOne():
            found = pages.stored(Reads(tables), job.refs, job.page)
            current = states.refresh(tables, found)
            mend(tables, [Delivery(state, found[state.ref]).to({job.user}) for state in current])
        case jobs.ConfirmDeletion():
            deletion.confirm(tables, job)
        case jobs.Purge():
            deletion.purge(tables, job)
        case jobs.Empty():
            clearing.empty_rest(tables, job, budget)
        case jobs.Erase():
            erasure.erase(tables, job, budget)
        case jobs.TellMembers():
            chat_notices.tell_rest(tables, job, budget)


def _split(tables: ChatTables, job: jobs.Split, budget: Budget) -> None:
    """Queue a job for each page of recipients. If there is only one, deliver to it here."""
    messages = states.refresh(tables, job.refs)
    rounds = {state.ref: state.round for state in messages}
    bookmark = bookmark_for(tables, job.model_dump_json(), str(sorted(rounds.items())))
    start = int(bookmark.read().get("page", job.page))
    for number, found in enumerate(pages.walk(tables, messages, start=start), start):
        if number == 0 and not any(page.next for page in found.values()):
            _deliver(tables, job, found, budget)
            return
        if due := tuple(ref.key for ref, page in found.items() if page.delivered < rounds[ref]):
            tables.jobs.send([jobs.Deliver(chat_id=job.chat_id, keys=due, page=number)])
        bookmark.save(page=number + 1)


def _deliver(
    tables: ChatTables, job: jobs.Split | jobs.Deliver, found: Mapping[Ref, Page], budget: Budget
) -> None:
    """The states are read after the pages, so whoever changes one later finds those pages too."""
    due = []
    for state in states.refresh(tables, found):
        is_new = state.round == 1 and not job.is_retry
        each = Delivery(state, found[state.ref], Progress.NEW if is_new else Progress.UNKNOWN)
        if each.delivered < state.round:
            due.append(each)
    if due:
        deliver(Reads(tables), due, budget)
        budget.rest()
