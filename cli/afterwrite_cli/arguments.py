"""Check what was typed, so that a refusal names the argument."""

import sys
from pathlib import Path

import typer

from afterwrite_cli.output import Refusal

_LONGEST_BYTES = 1000  # with its prefix, it still fits a key


def nonblank(typed: str | list[str] | None) -> object:
    """Refuse a name or id that is blank or too long. It is a Typer callback."""
    for value in [typed] if isinstance(typed, str) else typed or []:
        if not value.strip() or len(value.encode()) > _LONGEST_BYTES:
            raise typer.BadParameter(f"must be 1 to {_LONGEST_BYTES} bytes, and not blank")
    return typed


def refuse_undecodable() -> None:
    """Refuse an argument whose bytes are not text, unless it names a file."""
    for argument in sys.argv[1:]:
        if (
            any("\udc80" <= letter <= "\udcff" for letter in argument)
            and not Path(argument).exists()
        ):
            raise Refusal(f"{argument!a} is not text in this terminal's encoding.")
