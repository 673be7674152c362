"""A part is rentals, texts, chat, trips or the API. Each folder here defines one, in `part.py`.

`part.py` is imported on every run, so it imports its domain only inside its methods.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from afterwrite.core.audit import Checked
    from afterwrite_cli.demo.story import Story
    from afterwrite_cli.menu import Command
    from afterwrite_cli.report import Report
    from afterwrite_cli.stack import Stack

Scene = Callable[["Story"], None]


class Part:
    name: str
    position: int  # in --help, status, verify and the demo
    switch: str  # the parameter that turns it on
    functions: tuple[str, ...]  # a stack has the part if it has any of these
    commands: tuple[Command, ...] = ()
    tables: tuple[str, ...] = ()  # that an app uses: `tenants` is the output TenantsTable
    local_defaults: Mapping[str, str] = {}  # parameters that differ on the local stack

    def is_among(self, functions: Collection[str]) -> bool:
        """Say whether a stack or template with these functions has this part."""
        return any(function in functions for function in self.functions)

    def check_settings(self, parameters: Mapping[str, str]) -> None:
        """Raise BadSetting for a parameter that its functions would refuse."""

    def audit(self, settings: Mapping[str, str], *, repair: bool) -> Iterable[Checked]:
        """Compare the part's derived data with its source, a page at a time, for `verify`."""
        return ()

    def status(self, stack: Stack) -> Report | None:
        """Report the part's state, for `status`."""
        return None

    def scenes(self) -> Iterable[Scene]:
        """Give the scenes that show the part at work, for `demo`."""
        return ()


@cache
def every_part() -> list[Part]:
    """Load every part, in the order in which they are shown."""
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    found = (import_module(f"{__name__}.{folder}.part").PART for folder in folders)
    return sorted(found, key=lambda part: part.position)


def parts_among(functions: Collection[str]) -> list[Part]:
    """List the parts of a stack or template with these functions. Another project's has none."""
    return [part for part in every_part() if part.is_among(functions)]
