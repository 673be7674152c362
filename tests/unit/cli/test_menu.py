import subprocess
import sys

import pytest

from afterwrite_cli.commands import COMMANDS
from afterwrite_cli.menu import load
from afterwrite_cli.parts import every_part, parts_among

EVERY_COMMAND = [*COMMANDS, *(command for part in every_part() for command in part.commands)]


def test_help_lists_every_command_and_imports_no_domain_or_sdk():
    command = [sys.executable, "-X", "importtime", "-m", "afterwrite_cli", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"afterwrite", "boto3", "botocore", "pydantic", "samcli"}
    assert all(f"\n  {command.name} " in process.stdout for command in EVERY_COMMAND)


@pytest.mark.parametrize("command", EVERY_COMMAND, ids=lambda command: command.name)
def test_each_listed_command_loads_with_its_own_help(command):
    assert load(command).help


def test_a_project_of_ones_own_has_no_part_whatever_its_functions_are_called():
    assert parts_among(["SendSms", "Api"]) == []


INTERRUPTED_IN_A_DESTRUCTOR = """
import time
from afterwrite_cli import main

class Dropped:
    def __del__(self):
        raise KeyboardInterrupt

def command(*_, **__):
    try:
        Dropped()
        time.sleep(20)
    except KeyboardInterrupt:
        print("stopped")

main.Menu.main = command
main.main()
"""


def test_a_ctrl_c_that_lands_in_a_destructor_still_stops_the_command():
    command = [sys.executable, "-c", INTERRUPTED_IN_A_DESTRUCTOR]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (process.stdout, process.stderr) == ("stopped\n", "")
