"""Run the `afterwrite` command inside the test's own process, which saves a second of imports."""

import contextvars
import io
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from afterwrite_cli import project
from afterwrite_cli.main import main
from tests.clients import new_aws_clients


def run_here(arguments, environment, cwd=None):
    """Call the command's entry point, and return what `subprocess.run` would have."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in range(2))
    with ExitStack() as restore:
        restore.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        restore.enter_context(patch.dict(os.environ, environment, clear=True))
        restore.enter_context(patch.multiple(sys, argv=["", *arguments], stdin=io.StringIO()))
        restore.enter_context(chdir(cwd or "."))
        restore.enter_context(redirect_stdout(stdout))
        restore.enter_context(redirect_stderr(stderr))
        restore.enter_context(new_aws_clients())
        if cwd:  # another project, whose template a test may have changed
            project.template.cache_clear()
        status = contextvars.Context().run(_exit_status)
    return subprocess.CompletedProcess(arguments, status, _text(stdout), _text(stderr))


def _exit_status():
    try:
        main()
    except SystemExit as leaving:
        return leaving.code or 0
    return 0


def _text(stream):
    stream.seek(0)
    return stream.read()
