"""up, down, env, invoke and sam-invoke."""

import json
import os
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.alias_generators import to_snake

from afterwrite.core.table import Table
from afterwrite_cli import project
from afterwrite_cli.local import lifecycle, parameters, sam_invoke
from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import CREDENTIAL, REGION, Home
from afterwrite_cli.output import AsJson, Refusal, done, print_json, warn
from afterwrite_cli.parts import parts_among
from afterwrite_cli.stack import Stack, connect_local

app = typer.Typer()

Function = Annotated[str, typer.Argument(help="Its name in template.yaml.")]
EventFile = Annotated[
    Path, typer.Option("--event", "-e", exists=True, dir_okay=False, help="A JSON event.")
]


@app.command()
def up(
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="A template parameter, or file://PATH for a file of them. It is remembered.",
        ),
    ] = None,
    template: Annotated[
        Path | None,
        typer.Option(
            "--template",
            "-t",
            exists=True,
            dir_okay=False,
            help="Default: this stack's last, else ./template.yaml, else afterwrite's own.",
        ),
    ] = None,
    docker: Annotated[
        bool, typer.Option("--docker", help="Let containers reach it, for sam local invoke.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Start the local stack in the background, and deploy a SAM template to it."""
    home = Home.default()
    file = lifecycle.template_of(home, template)
    warn(f"Deploying {file}")
    chosen = parameters.parse(settings or [], project.template(file))
    description = _describe(lifecycle.up(home, chosen, file), home)
    if docker:
        sam_invoke.open_to_docker(Emulator(home))
    done(f"The local stack is up at {description['endpoint']}, from {file}", description, as_json)


@app.command()
def down(
    wipe: Annotated[bool, typer.Option("--wipe", help="Delete its data and parameters.")] = False,
    as_json: AsJson = False,
) -> None:
    """Stop the local stack."""
    loss = lifecycle.down(Home.default(), wipe=wipe)
    outcome = loss or f"Its data is {'gone' if wipe else 'kept'}."
    done(f"The local stack is down. {outcome}", {"wiped": wipe, "lost": loss}, as_json)


@app.command()
def env(as_json: AsJson = False) -> None:
    """Print what points your shell or app at the local stack: eval "$(afterwrite env)"."""
    home = Home.default()
    variables = Emulator(home).variables()
    # A profile or a per-service endpoint would win over ours, and could lead to real AWS.
    stale = sorted(name for name in os.environ if name.startswith("AWS_") and name not in variables)
    description = _describe(connect_local(home), home)
    if as_json:
        print_json(description)
        return
    variables |= {f"{name.upper()}_TABLE": table for name, table in description["tables"].items()}
    variables |= {name.upper(): description[name] for name in ("api_url", "websocket_url")}
    variables["SAM_CLI_TELEMETRY"] = "0"
    if stale:
        print("unset", shlex.join(stale))
    for name, value in variables.items():
        if value:
            print(f"export {name}={shlex.quote(value)}")


@app.command()
def seed(as_json: AsJson = False) -> None:
    """Write the items that the sample events in events/ refer to."""
    stack = connect_local(Home.default())
    every_item = json.loads((project.ROOT / "events/seed/items.json").read_bytes())
    items = {table: its for table, its in every_item.items() if table in stack.outputs}
    if not parts_among(stack.functions):
        raise Refusal("The sample items are for afterwrite's own template.")
    for table, its_items in items.items():
        Table(stack.outputs[table]).put_many(its_items)
        stack.catch_up()  # so that one table's effects do not use up the next one's items
    written = sum(map(len, items.values()))
    done(f"Wrote {written} items.", {"items": written}, as_json)


@app.command()
def invoke(function: Function, event: EventFile, as_json: AsJson = True) -> None:
    """Run one local function on one event: its response on stdout, its logs on stderr."""
    try:
        payload = json.loads(event.read_bytes())
    except ValueError as error:
        raise Refusal(f"{event} is not JSON: {error}") from None
    stack = connect_local(Home.default())
    result = stack.invoke(function, payload)
    stack.catch_up()
    warn(result.logs)
    print_json(result.response)
    unfinished = isinstance(result.response, dict) and result.response.get("batchItemFailures")
    if result.failed or unfinished:
        raise typer.Exit(1)
    _explain_what_verify_will_find(stack, function)


@app.command("sam-invoke")
def invoke_in_docker(
    function: Function,
    event: EventFile,
    image: Annotated[
        str | None, typer.Option(metavar="NAME", help="A local image to use in place of Lambda's.")
    ] = None,
) -> None:
    """The same through `sam local invoke`: Lambda's own image, against the local stack."""
    home = Home.default()
    stack = connect_local(home)
    if function not in stack.functions:
        raise Refusal(f"No function {function} in the local stack.")
    template = lifecycle.template_of(home)
    if status := sam_invoke.run(Emulator(home), template, function, event, image):
        raise typer.Exit(status)
    _explain_what_verify_will_find(stack, function)


def _explain_what_verify_will_find(stack: Stack, function: str) -> None:
    """A stream function acts on the event's records, but `verify` goes by the tables."""
    sources = (mapping["EventSourceArn"] for mapping in stack.mappings(function))
    if parts_among(stack.functions) and any(":dynamodb:" in source for source in sources):
        warn(
            "If the table does not hold this event's items, as with the samples in events/, "
            "afterwrite verify reports their effects as differences. "
            "To undo them: afterwrite verify --repair"
        )


def _describe(stack: Stack, home: Home) -> dict[str, Any]:
    return {
        "endpoint": Emulator(home).endpoint,
        "region": REGION,
        "access_key_id": CREDENTIAL,
        "secret_access_key": CREDENTIAL,
        "tables": _tables(stack),
        "template": str(home.read().template or project.TEMPLATE),
        "api_url": stack.outputs.get("ApiUrl"),
        "websocket_url": stack.outputs.get("WebSocketUrl"),
    }


def _tables(stack: Stack) -> dict[str, str]:
    """Those that an app uses: the ones that the parts name, or else all."""
    if parts := parts_among(stack.functions):
        outputs = {name: f"{name.title()}Table" for part in parts for name in part.tables}
        return {name: stack.outputs[its] for name, its in outputs.items() if its in stack.outputs}
    every = stack.resources("AWS::DynamoDB::Table") | stack.resources("AWS::DynamoDB::GlobalTable")
    return {to_snake(name).removesuffix("_table"): table for name, table in every.items()}
