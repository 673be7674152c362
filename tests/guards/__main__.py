"""python -m tests.guards [WORD]: remove each guard whose name has that word, and run its test."""

import io
import multiprocessing
import os
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import pytest
import typer

from tests.guards.removal import guards, without
from tests.world.world import World


def main(word: Annotated[str, typer.Argument()] = "", processes: int = os.cpu_count() or 1):
    """Exit 1 if a test passes without its guard, or fails with it."""
    chosen = [guard for name, guard in guards().items() if word in name]
    tested = [guard for guard in chosen if guard.test]
    with World():  # so that each process starts with the template read
        pass
    with multiprocessing.get_context("fork").Pool(processes, maxtasksperchild=1) as pool:
        if tested and pool.apply(_run, ({guard.test for guard in tested},)) != pytest.ExitCode.OK:
            print("Some of the tests in guards.toml are gone, or fail with every guard in place.")
            raise typer.Exit(1)
        missed = 0
        for guard, is_caught in zip(tested, pool.imap(_is_caught, tested), strict=True):
            missed += not is_caught
            print(f"{'caught' if is_caught else 'MISSED':8}{guard.name}\n{'':8}{guard.test}")
    for guard in chosen:
        if not guard.test:
            print(f"no test {guard.name}")
    print(
        f"{len(tested) - missed} caught, {missed} missed, {len(chosen) - len(tested)} with no test"
    )
    raise typer.Exit(1 if missed else 0)


def _is_caught(guard):
    return _run([guard.test], guard) == pytest.ExitCode.TESTS_FAILED


def _run(tests, guard=None):
    with redirect_stdout(io.StringIO()), without(guard) if guard else nullcontext():
        return pytest.main(["-x", "--tb=no", "-p", "no:cacheprovider", *sorted(tests)])


if __name__ == "__main__":
    typer.run(main)
