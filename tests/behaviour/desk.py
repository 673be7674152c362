"""The rentals commands, run in this process against a world."""

import json
from types import SimpleNamespace
from unittest.mock import patch

from typer.testing import CliRunner

from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals import commands, office, reminders
from tests.world.ops import Operator


class Desk:
    def __init__(self, world):
        self.world = world
        self._stack = SimpleNamespace(settings=world.environment, catch_up=world.settle)

    def run(self, *arguments, typing=None):
        """With `typing`, a person is at the terminal and types that."""
        terminal = SimpleNamespace(isatty=lambda: typing is not None)
        with (
            patch.object(office, "connect", lambda _: self._stack),
            patch.object(office, "sys", SimpleNamespace(stdin=terminal, stderr=terminal)),
        ):
            words = list(map(str, arguments))
            return CliRunner().invoke(commands.app, words, typing, catch_exceptions=False)

    def __call__(self, *arguments, typing=None):
        result = self.run(*arguments, typing=typing)
        assert result.exit_code == 0, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def reminders(self, *arguments):
        """The JSON of `afterwrite reminders`."""
        stack = SimpleNamespace(
            **vars(self._stack), invoke=Operator(self.world).invoke, emulator=None
        )
        with patch.object(reminders, "connect", lambda _: stack):
            result = CliRunner().invoke(
                reminders.app, [*arguments, "--json"], catch_exceptions=False
            )
        return json.loads(result.stdout)

    def refusal(self, *arguments):
        """What it said. It must have written nothing."""
        before = self.world.items("TenantsTable")
        try:
            result = self.run(*arguments)
        except Refusal as refusal:
            assert self.world.items("TenantsTable") == before
            return str(refusal)
        raise AssertionError(f"it was not refused: {result.output}")

    def roll(self, fields, *arguments):
        return [tuple(map(row.get, fields.split())) for row in self.json("list", *arguments)]

    def stored(self, kind):
        return [item for item in self.world.items("TenantsTable") if item.get("Type") == kind]
