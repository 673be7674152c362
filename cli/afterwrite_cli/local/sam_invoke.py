"""`sam local invoke`, in Docker, wired to the local stack and to nothing else."""

import json
import os
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from afterwrite_cli import project
from afterwrite_cli.local.emulator import HOST, Emulator
from afterwrite_cli.local.home import Home
from afterwrite_cli.output import Refusal
from afterwrite_cli.stack import Stack

DOCKER_HOST = "host.docker.internal"


def write_env_file(stack: Stack, home: Home) -> None:
    """Each function's deployed variables. Inside a container, loopback is the container."""
    variables = {
        function: {
            name: value.replace(f"//{HOST}:", f"//{DOCKER_HOST}:")
            for name, value in stack.environment(function).items()
        }
        for function in stack.functions
    }
    home.sam_env.write_text(json.dumps(variables, indent=2), encoding="utf-8")


def arguments(home: Home, function: str, event: Path) -> list[str]:
    return [
        *("local", "invoke", function),
        *("--event", str(event.resolve())),
        *("--env-vars", str(home.sam_env)),
        *("--add-host", f"{DOCKER_HOST}:host-gateway"),
    ]


def run(emulator: Emulator, function: str, event: Path) -> int:
    if not shutil.which("docker") or _docker("info").returncode:
        raise Refusal("sam local invoke needs a running Docker. Without it, use: afterwrite invoke")
    sam = [sys.executable, "-m", "samcli"]
    folder = emulator.home.build / "for-docker"
    project.copy_to(folder)
    # The build calls no AWS, and may need the shell's proxy to fetch the layer's libraries.
    building = {"LAYER_FOR": "lambda", "LAYER_PYTHON": sys.executable, "SAM_CLI_TELEMETRY": "0"}
    if code := subprocess.run([*sam, "build"], cwd=folder, env=os.environ | building).returncode:
        return code
    with ExitStack() as cleanup:
        if sys.platform == "linux":  # Docker Desktop reaches the host's loopback by itself
            gateway = "{{(index .IPAM.Config 0).Gateway}}"
            bridge = _docker("network", "inspect", "bridge", "--format", gateway).stdout.strip()
            if not bridge:
                raise Refusal("Docker has no bridge network, so it cannot reach the local stack.")
            cleanup.enter_context(relay(bridge, emulator.home.read().port))
        command = [*sam, *arguments(emulator.home, function, event)]
        return subprocess.run(command, cwd=folder, env=emulator.environment()).returncode


@contextmanager
def relay(address: str, port: int) -> Iterator[None]:
    """Meanwhile, pass connections to `address` on to the emulator, which stays on loopback."""

    class Forward(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((HOST, port)) as emulator:
                other_end = {self.request: emulator, emulator: self.request}
                while True:
                    for end in select.select(list(other_end), [], [])[0]:
                        if not (data := end.recv(65536)):
                            return
                        other_end[end].sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with Server((address, port), Forward) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _docker(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, check=False)
