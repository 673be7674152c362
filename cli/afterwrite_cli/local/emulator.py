"""Start, reach and stop the emulator's process."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

import psutil

from afterwrite.core import aws
from afterwrite_cli.local.home import BACKLOG_PATH, CREDENTIAL, REGION, Home
from afterwrite_cli.output import Refusal

HOST = "127.0.0.1"
_SERVER = "afterwrite_cli.local.server"
_FILE_TIME_SLACK = 1  # a file system may keep times to the second


def wait_until(ready: Callable[[], object], seconds: float) -> bool:
    """Call `ready` until it gives a true value. Return False if `seconds` pass first."""
    give_up = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.05)
    return True


@dataclass(frozen=True)
class Emulator:
    """The emulator of one home, whether or not it is running."""

    home: Home

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.home.read().port}"

    def variables(self) -> dict[str, str]:
        """Return the environment variables that send an AWS SDK to this emulator."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": CREDENTIAL,
            "AWS_SECRET_ACCESS_KEY": CREDENTIAL,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def environment(self) -> dict[str, str]:
        """Return this process's environment, changed so that it cannot lead to real AWS."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("AWS_", "SAM_")) and not name.upper().endswith("_PROXY")
        }
        return kept | self.variables() | {"SAM_CLI_TELEMETRY": "0", "NO_PROXY": "*"}

    def capture_this_process(self) -> None:
        """Send all later AWS calls of this process to the emulator."""
        environment = self.environment()
        os.environ.clear()
        os.environ.update(environment)
        aws.reconnect()

    def is_running(self) -> bool:
        return self._process() is not None

    def start(self, *, outlive_us: bool) -> None:
        """Start the emulator, and wait until it answers.

        Unless it is to `outlive_us`, it ends when this process does, and saves nothing as it runs.
        """
        self.home.save(port=_free_port(self.home.read().port))
        self.home.scratch.mkdir(parents=True, exist_ok=True)
        owner = [] if outlive_us else [str(os.getpid())]
        with self.home.log.open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", _SERVER, str(self.home.path), *owner],
                env=self.environment() | self._server_variables(),
                cwd=self.home.path,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # its workers share the group, so one signal ends them all
            )
        self.home.save(pid=process.pid)
        wait_until(lambda: process.poll() is not None or self._answers(), 120)
        if process.poll() is not None or not self._answers():
            self.stop(save=False)
            raise Refusal(f"The emulator did not start. Its log is {self.home.log}")

    def stop(self, *, save: bool) -> str | None:
        """Stop the emulator and its functions. Return a message if any data was lost."""
        loss = self.loss()
        if process := self._process():
            family, asked_at = [process, *process.children(recursive=True)], time.time()
            if save:
                process.terminate()
                wait_until(lambda: not lives(process), 300)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            wait_until(lambda: not any(map(lives, family)), 10)
            if save and self._last_save() < asked_at - _FILE_TIME_SLACK:
                loss = self._lost_because(f"could not save its data (see {self.home.log})")
        if self.home.read().pid:
            shutil.rmtree(self.home.scratch, ignore_errors=True)
            self.home.save(pid=None)
        return loss

    def loss(self) -> str | None:
        """Say what was lost if the emulator was started, and has ended without `stop`."""
        if self.home.read().pid and not self.is_running():
            return self._lost_because("had ended without afterwrite down")
        return None

    def _lost_because(self, cause: str) -> str:
        saved = self._last_save()
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(saved)) if saved else "its start"
        return f"The emulator {cause}. Anything written after {when} is lost; the rest is kept."

    def _last_save(self) -> float:
        files = [self.home.last_save]
        if not files[0].exists():  # an emulator that an earlier release started
            files = list(self.home.data.glob("state/*.json"))
        return max((file.stat().st_mtime for file in files), default=0)

    def backlog(self) -> dict[str, dict[str, Any]]:
        """Return what each event source mapping has left to do, by its UUID.

        Each has its `source`, the `records` not yet handled, their age in `seconds`, and `enabled`.
        """
        return dict(self._get(BACKLOG_PATH))

    def drain(self, seconds: float) -> bool:
        """Wait until every enabled mapping has handled all that it can."""

        def idle() -> bool:
            return not any(left["records"] and left["enabled"] for left in self.backlog().values())

        return wait_until(idle, seconds)

    def texts(self) -> list[dict[str, Any]]:
        """Return the texts that SNS was asked to send."""
        by_phone = self._get("/_ministack/sns/sms-messages")["sms_messages"]
        return [text for texts in by_phone.values() for text in texts]

    def _server_variables(self) -> dict[str, str]:
        return {
            "AUTH": "true",
            "BIND_HOST": HOST,
            "GATEWAY_PORT": str(self.home.read().port),
            "MINISTACK_HOST": HOST,
            "MINISTACK_REGION": REGION,
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "LAMBDA_EXECUTOR": "local",
            "PERSIST_STATE": "1",
            "STATE_DIR": str(self.home.data / "state"),
            "S3_PERSIST": "1",
            "S3_DATA_DIR": str(self.home.data / "s3"),
            "TMPDIR": str(self.home.scratch),
        }

    def _process(self) -> psutil.Process | None:
        """Find the emulator's process. After a reboot its pid may be anyone's, so check that."""
        if pid := self.home.read().pid:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if _SERVER in process.cmdline() and process.cwd() == str(self.home.path):
                    return process
        return None

    def _answers(self) -> bool:
        with suppress(OSError):
            return bool(self._get("/_ministack/health"))
        return False

    def _get(self, path: str) -> Any:
        with closing(HTTPConnection(HOST, self.home.read().port, timeout=60)) as connection:
            connection.request("GET", path)
            return json.load(connection.getresponse())


def lives(process: psutil.Process) -> bool:
    """Say whether any thread of a process still runs.

    Linux calls it a zombie once its first thread has ended, though the others keep its port open.
    """
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    return False


def _free_port(preferred: int) -> int:
    with suppress(OSError), socket.create_server((HOST, preferred)) as probe:
        return int(probe.getsockname()[1])
    return _free_port(0)
