"""The `effects` commands: settle the Once effects that may or may not have happened."""

from typing import Annotated

import typer

from afterwrite.core.items import Item
from afterwrite_cli.ops.reactions import ask, chosen_functions
from afterwrite_cli.output import AsJson, Refusal, counted, done, report
from afterwrite_cli.stack import Stack, StackName, connect

app = typer.Typer(help="Your reactions' effects whose fate is unknown.", no_args_is_help=True)

Ids = Annotated[list[str], typer.Argument(metavar="ID...")]


@app.command("list")
def list_effects(stack_name: StackName = None, as_json: AsJson = False) -> None:
    """List the effects that may or may not have happened. Ask their receiver which."""
    rows = _unknown(connect(stack_name))
    if not as_json:
        rows = [row | {"keys": " ".join(map(str, row["keys"].values()))} for row in rows]
    report(rows, ("id", "reaction", "keys", "reason"), as_json, empty="No effect is unknown.")


@app.command()
def retry(ids: Ids, stack_name: StackName = None, as_json: AsJson = False) -> None:
    """Try these effects again. If one did happen, it will then have happened twice."""
    _resolve(connect(stack_name), ids, again=True)
    done(f"Queued {counted(len(ids), 'effect')} again.", {"retried": ids}, as_json)


@app.command()
def dismiss(ids: Ids, stack_name: StackName = None, as_json: AsJson = False) -> None:
    """Take these effects off the list, as they happened or no longer matter."""
    _resolve(connect(stack_name), ids, again=False)
    done(f"Dismissed {counted(len(ids), 'effect')}.", {"dismissed": ids}, as_json)


def _unknown(stack: Stack) -> list[Item]:
    return [
        effect | {"function": function}
        for function in chosen_functions(stack)
        for effect in ask(stack, function, "state")["unknown"]
    ]


def _resolve(stack: Stack, ids: list[str], *, again: bool) -> None:
    functions = {effect["id"]: effect["function"] for effect in _unknown(stack)}
    if missing := set(ids) - functions.keys():
        raise Refusal(f"No effect {min(missing)} is unknown. See: afterwrite effects list")
    for function in {functions[effect_id] for effect_id in ids}:
        its = [effect_id for effect_id in set(ids) if functions[effect_id] == function]
        ask(stack, function, "resolve", ids=its, again=again)
