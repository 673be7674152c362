import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from afterwrite_cli.local.emulator import wait_until
from tests.e2e.local_stack import COMMAND


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def run_demo(folder, interrupt_at=None, signal_number=signal.SIGINT):
    """Its exit status and output, once it and all that it started are gone."""
    family, output = set(), ""
    with subprocess.Popen(
        [*COMMAND, "demo"],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell has its background jobs ignore Ctrl-C, and the tests may be one.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        for line in demo.stdout:
            output += line
            family |= set(psutil.Process(demo.pid).children(recursive=True))
            if interrupt_at and interrupt_at in line:
                os.killpg(demo.pid, signal_number)  # to the whole group, as a terminal does
                interrupt_at = None
    assert family
    assert wait_until(lambda: not any(map(is_alive, family)), 60)
    assert "Traceback" not in output
    return demo.returncode, output


def test_the_demo_passes_and_leaves_nothing_behind(tmp_path):
    status, output = run_demo(tmp_path)
    assert status == 0, output
    assert "property NotAvailable, tenant Active" in output
    assert "MISSING" not in output
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["sam deploy", "before"])
def test_ctrl_c_leaves_nothing_behind(tmp_path, moment):
    status, output = run_demo(tmp_path, moment)
    assert status == 130, output
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_killing_the_demo_leaves_no_process(tmp_path):
    status, _ = run_demo(tmp_path, "sam build", signal.SIGKILL)
    assert status == -signal.SIGKILL
