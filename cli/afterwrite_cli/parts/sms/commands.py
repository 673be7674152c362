"""The `sms` commands: list, resend and dismiss texts."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import typer

from afterwrite.core.batching import in_parallel
from afterwrite.core.errors import BadRecord, TryAgain
from afterwrite.rentals.tables import Rentals
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.records import Text
from afterwrite.sms.settings import Sending
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import (
    AsCsv,
    AsJson,
    Refusal,
    counted,
    done,
    print_csv,
    print_json,
    report,
)
from afterwrite_cli.parts.rentals.office import Office
from afterwrite_cli.parts.sms.selection import Selection, Wanted, row
from afterwrite_cli.since import moment
from afterwrite_cli.stack import Stack, StackName, connect

app = typer.Typer(help="Texts, and what became of each.", no_args_is_help=True)

TextIds = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", callback=nonblank)]
WithStatus = Annotated[Wanted | None, typer.Option("--status", case_sensitive=False)]
OfTenant = Annotated[
    str | None,
    typer.Option("--tenant", metavar="TENANT", callback=nonblank, help="An id or a name."),
]
_WHEN = "A date or moment in TimeZone, or a time ago such as 2h or 3d."
Since = Annotated[str | None, typer.Option("--since", metavar="WHEN", help=_WHEN)]
Until = Annotated[str | None, typer.Option("--until", metavar="WHEN", help="Before this.")]

_COLUMNS = ("id", "tenantId", "status", "queuedAt", "reason", "text")
_CSV_COLUMNS = (*_COLUMNS, "kind", "sentAt", "messageId")


@app.command("list")
def list_texts(
    status: WithStatus = None,
    tenant: OfTenant = None,
    since: Since = None,
    until: Until = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List texts, oldest first. `sent` means that SNS accepted one."""
    stack = connect(stack_name)
    texts = _selection(stack, status, tenant, since, until).texts(Outbox.load(stack.settings))
    rows = [row(text) for text in texts]
    if as_csv and not as_json:
        print_csv(rows, _CSV_COLUMNS)
    else:
        report(rows, _COLUMNS, as_json, empty="No texts.")


@app.command()
def resend(
    ids: TextIds = None,
    status: WithStatus = None,
    tenant: OfTenant = None,
    since: Since = None,
    until: Until = None,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm that sent texts go again.")] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Queue texts again, by id or by --status. A sent or unknown one may arrive twice.

    Each is checked again before it goes, and goes to the tenant's present number.
    """
    stack = connect(stack_name)
    outbox = Outbox.load(stack.settings)
    if status == "suppressed":
        raise Refusal("Resend suppressed texts by id, or the held ones with --status held.")
    if status == "sent" and not (since or tenant):
        raise Refusal("Say which sent texts never arrived, with --since or --tenant.")
    texts = _chosen(outbox, ids, _selection(stack, status, tenant, since, until))
    texts = [text for text in texts if ids or text.tenant_id]  # a marker has nothing to send
    if not yes:
        _confirm([text for text in texts if text.status == "sent"])
    queued, problems = _each(outbox.resend, texts)
    stack.catch_up()
    problems += [
        f"{text.id} is {text.status} again: {text.reason}"
        for text in outbox.known(queued).values()
        if text.status not in ("queued", "sent")
    ]
    _finish("Queued {} again.", queued, problems, as_json)


@app.command()
def dismiss(
    ids: TextIds = None,
    status: WithStatus = None,
    tenant: OfTenant = None,
    since: Since = None,
    until: Until = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Give up on unsent texts, by id or by --status, so that `status` stops asking about them."""
    stack = connect(stack_name)
    outbox = Outbox.load(stack.settings)
    if status == "sent":
        raise Refusal("A text that was sent cannot be dismissed.")
    texts = _chosen(outbox, ids, _selection(stack, status, tenant, since, until))
    _finish("Dismissed {}.", *_each(outbox.dismiss, texts), as_json)


def _selection(
    stack: Stack, status: Wanted | None, tenant: str | None, since: str | None, until: str | None
) -> Selection:
    read = partial(moment, zone=Sending.load(stack.settings).time_zone)
    if tenant:
        tenant = Office(stack, Rentals.load(stack.settings)).id_of("tenant", tenant)
    return Selection(status, tenant, read("--since", since), read("--until", until))


def _chosen(outbox: Outbox, ids: list[str] | None, selection: Selection) -> list[Text]:
    if selection.status and not ids:
        return selection.texts(outbox)
    if not ids or selection != Selection():
        raise Refusal("Give either ids, or --status with any of --tenant, --since and --until.")
    known = outbox.known(ids)
    if missing := [text_id for text_id in ids if text_id not in known]:
        raise Refusal(f"there is no text {', '.join(missing)}")
    return [known[text_id] for text_id in dict.fromkeys(ids)]


def _confirm(sent: Sequence[Text]) -> None:
    if not sent:
        return
    which = f"text {sent[0].id} was" if len(sent) == 1 else f"{len(sent)} texts were"
    warning = f"{which} already sent, and whoever received one will get it twice."
    if not sys.stdin.isatty():
        raise Refusal(f"{warning} To go on, add --yes.")
    if not typer.confirm(f"{warning} Send again?", err=True):
        raise Refusal("Nothing was queued.")


def _each(decide: Callable[[Text], None], texts: Sequence[Text]) -> tuple[list[str], list[str]]:
    """The ids that it worked for, and why it did not for the rest."""

    def problem(text: Text) -> str | None:
        try:
            decide(text)
        except (BadRecord, TryAgain) as error:
            return str(error)
        return None

    problems = in_parallel(problem, texts)
    decided = [text.id for text, found in zip(texts, problems, strict=True) if not found]
    return decided, [found for found in problems if found]


def _finish(line: str, ids: list[str], problems: list[str], as_json: bool) -> None:
    result = {"id": ids[0] if len(ids) == 1 else None, "ids": ids}
    if not problems:
        done(line.format(result["id"] or counted(len(ids), "text")), result, as_json)
        return
    if as_json:
        print_json(result | {"problems": problems})
    others = f"\n{line.format(counted(len(ids), 'text'))}" if len(ids) > 1 else ""
    raise Refusal("\n".join(problems) + others)
