"""Show an error as a person should read it: its cause, and no traceback."""

import os
import traceback

from botocore.exceptions import BotoCoreError
from botocore.parsers import ResponseParserError

from afterwrite.core.errors import explain
from afterwrite_cli.output import Refusal, warn


def in_words(error: Exception) -> str:
    """Describe an error in a sentence."""
    speaks_for_itself = Refusal | BotoCoreError | ResponseParserError | OSError
    return str(error) if isinstance(error, speaks_for_itself) else explain(error)


def complain(error: Exception) -> None:
    """Print an error on stderr, with its traceback only if AFTERWRITE_DEBUG is set."""
    if os.environ.get("AFTERWRITE_DEBUG"):
        traceback.print_exception(error)
    warn(f"Error: {in_words(error)}")
