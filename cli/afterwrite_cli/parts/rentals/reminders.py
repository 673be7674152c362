"""Run the reminder job now, or show what it would send."""

from collections import Counter
from collections.abc import Callable
from datetime import date
from typing import Annotated

import typer

from afterwrite.core.items import Item
from afterwrite.core.moments import read_date
from afterwrite.rentals.attention import queue_missed_receipts
from afterwrite.rentals.items import TENANT, id_in, is_set, tenant_key
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.tables import Rentals
from afterwrite_cli.output import (
    AsJson,
    Refusal,
    counted,
    print_json,
    print_table,
    progress,
    say,
    warn,
)
from afterwrite_cli.parts.rentals.deferrals import CAUSES, cure_for
from afterwrite_cli.stack import Stack, StackName, connect

app = typer.Typer()

_TOTALS = ("tenants", "properties", "reminders", "statusChanges")


@app.command()
def reminders(
    on: Annotated[str | None, typer.Option(metavar="DATE", help="Act as on this date.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show who is due.")] = False,
    receipts: Annotated[
        bool, typer.Option("--receipts", help="Send the missed receipts that status names instead.")
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Run the reminder job now. A past date runs as today. On AWS, a future one is a dry run."""
    stack = connect(stack_name)
    if receipts:
        _send_missed_receipts(stack, dry_run=dry_run, as_json=as_json)
        return
    policy = Policy.load(stack.settings)
    try:
        day = policy.today() if on is None else read_date(on, policy.time_zone)
    except ValueError as error:
        raise Refusal(f"--on: {error}") from None
    may_run_ahead = policy.allow_future_runs and stack.emulator is not None
    if day > policy.today() and not (may_run_ahead or dry_run):
        warn("That is in the future, so this is a dry run.")
        dry_run = True
    if day < policy.today():
        day = policy.today()
        # Someone who names a past day on a live stack wants to look, not to text.
        dry_run = dry_run or stack.emulator is None
        warn(f"That day has passed, so this {'is a dry run' if dry_run else 'runs'} as of today.")
    with progress("Running the reminder job") as show:
        result = run(stack, day, dry_run=dry_run, show=show)
    _mark_opt_outs(stack, result["texts"])
    if as_json:
        print_json(result)
    else:
        _print_texts(result)
        tenants = counted(result["tenants"], "tenant")
        reminders = counted(result["reminders"], "reminder")
        statuses = counted(result["statusChanges"], "status", "statuses")
        queued, changed = ("would queue", "change") if dry_run else ("queued", "changed")
        say(f"{day}: of {tenants}, the job {queued} {reminders} and {changed} {statuses}.")
    if result["setAside"]:
        bad = counted(result["setAside"], "bad item")
        warn(f"The job set aside {bad}. See: afterwrite failures list")


def _mark_opt_outs(stack: Stack, texts: list[Item]) -> None:
    """The job queues every text, and the sender then drops those of tenants who have opted out."""
    keys = map(tenant_key, {text["tenantId"] for text in texts})
    tenants = Rentals.load(stack.settings).tenants.get_many(keys)
    opted_out = {id_in(tenant, TENANT) for tenant in tenants if is_set(tenant, "smsOptOut")}
    for text in texts:
        text["optedOut"] = text["tenantId"] in opted_out


def _print_texts(result: Item) -> None:
    rows = [its | {"note": "opted out: not sent" * its["optedOut"]} for its in result["texts"]]
    rows += [
        its | {"note": f"deferred, as {CAUSES[its['cause']]}: {its['cure']}"}
        for its in result["deferred"]
    ]
    if rows:
        has_notes = any(row["note"] for row in rows)
        print_table(rows, ("tenantId", "text", "note") if has_notes else ("tenantId", "text"))


def _send_missed_receipts(stack: Stack, *, dry_run: bool, as_json: bool) -> None:
    stack.catch_up()
    queued = queue_missed_receipts(Rentals.load(stack.settings), dry_run=dry_run)
    stack.catch_up()
    texts = [{"id": text.id, "tenantId": text.tenant_id, "text": text.text} for text in queued]
    if as_json:
        print_json({"dryRun": dry_run, "receipts": len(texts), "texts": texts})
        return
    if texts:
        print_table(texts, ("tenantId", "text"))
    say(f"{len(texts)} receipts {'would be' if dry_run else 'were'} queued.")


def run(
    stack: Stack, day: date, *, dry_run: bool = False, show: Callable[[str], None] = lambda _: None
) -> Item:
    stack.catch_up()
    totals: Counter[str] = Counter(dict.fromkeys((*_TOTALS, "setAside"), 0))
    texts: list[Item] = []
    deferred: list[Item] = []
    resume: Item | None = {}
    while resume is not None:
        event = {"on": str(day), "dryRun": dry_run, "manual": True, "resume": resume}
        leg = stack.invoke("SendPaymentReminder", event)
        if leg.failed:
            raise Refusal(f"{leg.response['errorMessage']}. It is safe to run it again.")
        totals.update(
            {name: leg.response[name] for name in _TOTALS}, setAside=len(leg.response["setAside"])
        )
        texts += [
            {name: text[name] for name in ("id", "tenantId", "text")}
            for text in leg.response["texts"]
        ]
        deferred += [
            {name: text[name] for name in ("id", "tenantId", "text", "cause")}
            | {"cure": cure_for(text["cause"], text["tenantId"])}
            for text in leg.response["deferred"]
        ]
        resume = leg.response["resume"]
        show(f"{totals['tenants']} tenants, {totals['properties']} properties")
    stack.catch_up()
    return {"on": str(day), "dryRun": dry_run, **totals, "texts": texts, "deferred": deferred}
