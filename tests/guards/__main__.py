"""python -m tests.guards [WORD]: remove each guard whose name has that word, and run its test."""

import io
import multiprocessing
import os
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import pytest
import typer

from tests.api.gateway import Gateway
from tests.guards.removal import guards, without
from tests.world.world import World


def main(word: Annotated[str, typer.Argument()] = "", processes: int = os.cpu_count() or 1):
    """Exit 1 if a guard has no test, or if its test passes without it or fails with it."""
    chosen = [guard for name, guard in guards().items() if word in name]
    if not chosen:
        raise typer.BadParameter(f"no guard has {word!r} in its name")
    if untested := [guard.name for guard in chosen if not guard.test]:
        print("Name a test in tests/guards/guards.toml for:", *untested, sep="\n  ")
        raise typer.Exit(1)
    with World(EnableApi="true") as world:  # so that each process starts with the API loaded
        Gateway(world).user("ada")
    with multiprocessing.get_context("fork").Pool(processes, maxtasksperchild=1) as pool:
        if pool.apply(_run, ({guard.test for guard in chosen},)) != pytest.ExitCode.OK:
            print("Some of the tests in guards.toml are gone, or fail with every guard in place.")
            raise typer.Exit(1)
        missed = 0
        for guard, is_caught in zip(chosen, pool.imap(_is_caught, chosen), strict=True):
            missed += not is_caught
            print(f"{'caught' if is_caught else 'MISSED':8}{guard.name}\n{'':8}{guard.test}")
    print(f"{len(chosen) - missed} caught, {missed} missed")
    raise typer.Exit(1 if missed else 0)


def _is_caught(guard):
    return _run([guard.test], guard) == pytest.ExitCode.TESTS_FAILED


def _run(tests, guard=None):
    with redirect_stdout(io.StringIO()), without(guard) if guard else nullcontext():
        return pytest.main(["-x", "--tb=no", "-p", "no:cacheprovider", *sorted(tests)])


if __name__ == "__main__":
    typer.run(main)
