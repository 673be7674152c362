"""The `pin` command: keep tables while a part is off, or use restored ones."""

from typing import Annotated

import typer

from afterwrite_cli.ops import pins
from afterwrite_cli.output import AsJson, Refusal, print_json
from afterwrite_cli.stack import StackName, connect

app = typer.Typer()


@app.command()
def pin(
    wanted: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME[=TABLE]...", help="Such as Ledger, UserPool or Inbox=restored."
        ),
    ],
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print the parameters that point the stack at these tables. It deploys nothing.

    NAME alone is the stack's present table or user pool, and changes nothing. NAME=TABLE is a
    restored or kept table, and turns on its stream, expiry and backups. Tenants is restored
    together with Ledger, and Chats with Inbox and Deliveries.
    """
    known = {name.casefold(): name for name in pins.names()}
    chosen = {}
    for typed in wanted:
        given, equals, table = (piece.strip() for piece in typed.partition("="))
        if (name := known.get(given.casefold().removesuffix("table"))) is None:
            raise Refusal(f"There is no {given} to pin. There are: {', '.join(known.values())}")
        if equals and (not table or name == pins.USER_POOL):
            raise Refusal(f"Only a restored table's name can follow the = in {typed}")
        chosen[name] = table or None
    parameters = pins.pin(connect(stack_name), chosen)
    if as_json:
        print_json(parameters)
    else:
        print(*(f"{name}={value}" for name, value in parameters.items()), sep="\n")
