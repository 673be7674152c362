"""The command's start-up, which would otherwise be most of a short proof."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 50_000  # between collections. A run makes thousands, and nearly all die with it


@contextmanager
def loading_quickly() -> Iterator[None]:
    """What is loaded meanwhile stays for good, so the garbage collector never walks it."""
    hides_pytest = "pytest" not in sys.modules  # time_machine would load it, for its own plugin
    if hides_pytest:
        sys.modules["pytest"] = None  # type: ignore[assignment]
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        gc.set_threshold(_YOUNG_OBJECTS)
        if hides_pytest:
            del sys.modules["pytest"]
