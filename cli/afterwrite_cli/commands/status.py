"""The `status` command: say what needs a person, and its cure."""

import typer

from afterwrite_cli.ops.status import gather
from afterwrite_cli.output import AsJson, Refusal, print_json, print_table, say
from afterwrite_cli.stack import StackName, connect

app = typer.Typer()


@app.command()
def status(stack_name: StackName = None, as_json: AsJson = False) -> None:
    """Show the stack's health on one screen.

    Exits non-zero when the pipeline needs attention. What the office must decide is listed apart,
    and leaves the exit code alone.
    """
    stack = connect(stack_name)
    if not stack.functions:
        raise Refusal(f"The stack {stack.name} has no functions, so there is nothing to report.")
    reports = gather(stack)
    fields = {name: value for report in reports for name, value in report.fields.items()}
    needs_attention = [line for report in reports for line in report.needs_attention]
    to_decide = [line for report in reports for line in report.to_decide]
    if as_json:
        print_json(fields | {"needsAttention": needs_attention, "toDecide": to_decide})
    else:
        if fields.get("functions"):
            print_table(fields["functions"], ("function", "state", "lagSeconds"))
            say("")
        for report in reports:
            for label, line in report.lines.items():
                say(f"{label + ':':<17} {line}")
        say("")
        for line in to_decide:
            say(f"For the office: {line}", "yellow")
        for line in needs_attention:
            say(f"Needs attention: {line}", "bold red")
        if not needs_attention:
            say("Nothing needs attention.", "green")
    raise typer.Exit(1 if needs_attention else 0)
