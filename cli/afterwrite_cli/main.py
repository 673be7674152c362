"""The command's entry point."""

import io
import os
import signal
import sys
import threading

from afterwrite_cli.commands import COMMANDS
from afterwrite_cli.menu import Command, Menu, Requirement
from afterwrite_cli.parts import every_part

_ABOUT = (
    "Everything that must happen after a write to DynamoDB. "
    "Commands act on the local stack unless you pass --stack NAME."
)


def main() -> None:
    """Run the command that was typed, and print any error without a traceback."""
    # Unwind on SIGTERM as on Ctrl-C, so that a throwaway stack is cleaned up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    needs: dict[Command, Requirement | None] = dict.fromkeys(COMMANDS)
    for part in every_part():
        needs |= dict.fromkeys(part.commands, Requirement(part.name, part.switch, part.functions))
    try:
        Menu(needs, _ABOUT).main(prog_name="afterwrite")
    except Exception as error:
        from afterwrite_cli.errors import complain  # it knows the libraries, so it is slow to load

        complain(error)
        sys.exit(1)


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Raise Ctrl-C again if it landed in a destructor, where Python drops it."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)
