"""status."""

import typer

from afterwrite.core.items import Item
from afterwrite_cli.ops.status import gather
from afterwrite_cli.output import AsJson, print_json, print_table, say
from afterwrite_cli.stack import StackName, connect

app = typer.Typer()

_MOST_NAMED = 5


@app.command()
def status(stack_name: StackName = None, as_json: AsJson = False) -> None:
    """One screen of health. Exits non-zero when something needs a person."""
    state = gather(connect(stack_name))
    if as_json:
        print_json(state)
    else:
        _show(state)
    raise typer.Exit(1 if state["needsAttention"] else 0)


def _show(state: Item) -> None:
    print_table(state["functions"], ("function", "state", "lagSeconds"))
    say("")
    say("Queues:           " + ", ".join(f"{name} {n}" for name, n in state["queues"].items()))
    say(f"Failures:         {state['failures']}")
    texts = (f"{state[f'{kind}Texts']} {kind}" for kind in ("queued", "failed", "unknown"))
    say(f"Texts:            {', '.join(texts)}")
    say(f"Waiting payments: {_named(state['waitingPayments'])}")
    say(f"Double lets:      {_named(state['doubleLets'])}")
    say("")
    for line in state["needsAttention"]:
        say(f"Needs attention: {line}", "bold red")
    if not state["needsAttention"]:
        say("Nothing needs attention.", "green")


def _named(flagged: list[Item]) -> str:
    names = [
        f"tenant {flag['tenantId']}" if "tenantId" in flag else f"property {flag['propertyId']}"
        for flag in flagged[:_MOST_NAMED]
    ]
    more = f" and {len(flagged) - len(names)} more" if len(flagged) > len(names) else ""
    return ", ".join(names) + more or "none"
