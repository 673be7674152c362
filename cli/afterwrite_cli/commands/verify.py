"""The `verify` command: compare derived data with its source, and mend it."""

from itertools import chain
from typing import Annotated

import typer

from afterwrite_cli.ops.reactions import functions_with_reactions
from afterwrite_cli.ops.verify import audit, audit_reactions
from afterwrite_cli.output import AsJson, Refusal, counted, print_json, progress, say
from afterwrite_cli.parts import parts_among
from afterwrite_cli.stack import StackName, connect

app = typer.Typer()

_MOST_IN_JSON = 10_000  # JSON is printed whole, so its list is what would grow without bound


@app.command()
def verify(
    repair: Annotated[
        bool, typer.Option("--repair", help="Mend what differs. Sends nothing.")
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Recompute derived data from the source items, and name each difference."""
    stack = connect(stack_name)
    parts, functions = parts_among(stack.functions), functions_with_reactions(stack)
    if not parts and not functions:
        raise Refusal(
            "verify knows only afterwrite's own parts and handlers made with "
            f"afterwrite.reactions, and {stack.name} has none."
        )
    pages = chain(
        audit(stack.settings, parts, repair=repair),
        audit_reactions(stack, functions, repair=repair),
    )
    stack.catch_up()
    checked = found = left = 0
    listed = []
    with progress("Verifying") as show:
        for domain, page in pages:
            checked += page.items
            show(f"{domain}, {checked} items checked, {found} differences")
            for drift in page.drift:
                mended = repair and drift.repairable
                found, left = found + 1, left + (not mended)
                if not as_json:
                    keys = " ".join(map(str, drift.keys.values()))
                    say(f"{'mended' if mended else 'differs'}: {keys}: {drift.problem}")
                elif found <= _MOST_IN_JSON:
                    where = {"domain": domain, "keys": drift.keys}
                    listed.append(where | {"problem": drift.problem, "repaired": mended})
    if as_json:
        print_json({"checked": checked, "differences": found, "left": left, "drift": listed})
    else:
        say(f"{checked} items checked: {counted(found, 'difference')}, {found - left} mended.")
    raise typer.Exit(1 if left else 0)
