"""List the commands, and import each only when it is run, so that --help is quick."""

from collections.abc import Mapping
from contextvars import ContextVar
from importlib import import_module
from typing import Any, NamedTuple

from typer.core import TyperCommand, TyperGroup
from typer.main import get_group


class Command(NamedTuple):
    """A menu entry. `module` has a Typer `app`, which holds the command or is its group."""

    name: str
    module: str
    summary: str


class Requirement(NamedTuple):
    """A part that a stack must have for a command to make sense, such as rentals for `pay`."""

    name: str
    switch: str  # the parameter that turns it on
    functions: tuple[str, ...]  # a stack has the part if it has any of these


# What the running command requires, so that connecting to a stack without it can say so.
requirement: ContextVar[Requirement | None] = ContextVar("requirement", default=None)


class Menu(TyperGroup):
    """Lists commands by their summaries, and loads the one that is asked for."""

    def __init__(self, needs: Mapping[Command, Requirement | None], about: str) -> None:
        listed = [TyperCommand(command.name, short_help=command.summary) for command in needs]
        super().__init__(commands=listed, help=about, no_args_is_help=True, rich_markup_mode=None)
        self._by_name = {command.name: (command, its) for command, its in needs.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in self._by_name:
            from afterwrite_cli.arguments import refuse_undecodable

            refuse_undecodable()
            command, required = self._by_name[args[0]]
            requirement.set(required)
            self.commands[command.name] = load(command)
        return super().resolve_command(ctx, args)


def load(command: Command) -> Any:
    """Import a command's module, and give the command ready to run."""
    app = import_module(command.module).app
    app.rich_markup_mode = None
    group = get_group(app)
    return group.commands.get(command.name, group)
