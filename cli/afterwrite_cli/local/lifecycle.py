"""Bring a local stack up and down."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from afterwrite.core import aws
from afterwrite_cli import project
from afterwrite_cli.local import loops, parameters, sam, sam_invoke
from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import STACK_NAME, Home
from afterwrite_cli.local.staging import stage
from afterwrite_cli.output import Refusal, warn, working
from afterwrite_cli.parts import parts_among
from afterwrite_cli.stack import Stack, connect_local
from afterwrite_prove.templates import first_template

_DRAIN_SECONDS = 20


def template_of(home: Home, asked: Path | None = None) -> Path:
    """Choose the template to deploy.

    That is the one asked for, else the home's last, else the current folder's, else afterwrite's.
    """
    if asked:
        return asked.resolve()
    if home.is_new:
        return first_template([Path.cwd()]) or project.TEMPLATE
    remembered = home.read().template or project.TEMPLATE
    if not remembered.is_file():
        raise Refusal(f"This stack's template, {remembered}, is gone. Name it with --template")
    return remembered


def up(
    home: Home,
    chosen: Mapping[str, str],
    template_file: Path = project.TEMPLATE,
    *,
    outlive_us: bool = True,
) -> Stack:
    """Start the emulator if need be, then build and deploy the template to it.

    `chosen` gives template parameters. Those that were set before keep their values.
    """
    emulator, template = Emulator(home), project.template(template_file)
    to_remember = None if template_file == project.TEMPLATE else template_file
    with home.lock():
        chosen = {**home.read().parameters, **chosen}
        values = parameters.complete(chosen, template)
        if home.is_new:
            home.save(template=to_remember)
        if loss := emulator.loss():
            warn(loss)
        if not emulator.is_running():
            with working("Starting the emulator"):
                emulator.start(outlive_us=outlive_us)
        if parameters.ENDPOINT in values:
            values[parameters.ENDPOINT] = emulator.endpoint
        with working("sam build"):
            stage(template_file, loops.expanded(template, values), home)
            sam.build(emulator)
        with working("sam deploy"):
            _remove_failed_creation(emulator)
            if parts_among(template["Resources"]):  # another project may make its own
                _make_event_bus(values.get("EventBusName"))
            sam.deploy(emulator, values)
        home.save(parameters=chosen, template=to_remember)
        stack = connect_local(home)
        sam_invoke.write_env_file(stack, home)
        return stack


def down(home: Home, *, wipe: bool) -> str | None:
    """Stop the stack, and with `wipe` delete its data. Return a message if a save was missed."""
    emulator = Emulator(home)
    with home.lock():
        if emulator.is_running() and not wipe:
            with working("Finishing work in progress"):
                emulator.drain(_DRAIN_SECONDS)  # what is left goes on after the next `up`
        loss = emulator.stop(save=not wipe)
        if wipe:
            home.wipe()
        return None if wipe else loss


@contextmanager
def throwaway() -> Iterator[Stack]:
    """Run a stack of our template that leaves no file and no process behind."""
    with TemporaryDirectory(prefix="afterwrite-") as folder:
        home = Home(Path(folder).resolve())
        try:
            yield up(home, {}, outlive_us=False)
        finally:
            Emulator(home).stop(save=False)


def _remove_failed_creation(emulator: Emulator) -> None:
    """Delete a stack that never came up, as CloudFormation cannot update it."""
    emulator.capture_this_process()
    cloudformation = aws.client("cloudformation")
    for stack in cloudformation.describe_stacks()["Stacks"]:
        if (stack["StackName"], stack["StackStatus"]) == (STACK_NAME, "ROLLBACK_COMPLETE"):
            cloudformation.delete_stack(StackName=STACK_NAME)
            gone = cloudformation.get_waiter("stack_delete_complete")
            gone.wait(StackName=STACK_NAME, WaiterConfig={"Delay": 1})


def _make_event_bus(name: str | None) -> None:
    """Create the bus that EventBusName names. On AWS it is the user's to make."""
    events = aws.client("events")
    if name and name != "default":
        with suppress(events.exceptions.ResourceAlreadyExistsException):
            events.create_event_bus(Name=name)
