"""Run `sam local invoke` in Docker, so that its calls go to the local stack and nowhere else."""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from copy import deepcopy
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Any

import psutil
from samcli.commands._utils.template import move_template

from afterwrite_cli import project
from afterwrite_cli.local import loops, parameters, relay, sam
from afterwrite_cli.local.emulator import HOST, Emulator, wait_until
from afterwrite_cli.local.home import Home
from afterwrite_cli.output import Refusal
from afterwrite_cli.stack import Stack

DOCKER_HOST = "host.docker.internal"
_PARAMETERS_FILE = "sam-parameters.yaml"
_FUNCTIONS = ("AWS::Serverless::Function", "AWS::Lambda::Function")


def host_architecture() -> str:
    """Return Lambda's name for this machine's processor."""
    return "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64"


def write_env_file(stack: Stack, home: Home) -> None:
    """Write the two files that samconfig.toml gives to `sam local invoke`."""
    variables = {
        function: {
            # Inside a container, loopback is the container. An issuer is a name, and is not called.
            name: value if name == "JWT_ISSUER" else _from_container(value)
            for name, value in stack.environment(function).items()
        }
        for function in stack.functions
    }
    # SAM gives these to every function, also to one that the local stack does not have.
    variables["Parameters"] = {"AWS_ENDPOINT_URL": _from_container(Emulator(home).endpoint)}
    home.sam_env.write_text(json.dumps(variables, indent=2), encoding="utf-8")
    overrides = f"Architecture: {host_architecture()}\n"
    (home.path / _PARAMETERS_FILE).write_text(overrides, encoding="utf-8")


def open_to_docker(emulator: Emulator) -> None:
    """Let containers reach the emulator for as long as it runs."""
    state = emulator.home.read()
    if bridge := _bridge_to_relay(state.port):
        subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                relay.__name__,
                *map(str, (bridge, state.port, state.pid)),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        if not wait_until(lambda: _listens(bridge, state.port), 30):
            raise Refusal(f"Could not listen on Docker's bridge, at {bridge.ip}:{state.port}.")


def run(emulator: Emulator, template: Path, function: str, event: Path, image: str | None) -> int:
    """Build for Lambda and invoke. The response goes to stdout, and a failed one gives 1."""
    home = emulator.home
    bridge = _bridge_to_relay(home.read().port)
    folder = home.build / "for-docker"
    _build(template, folder, home)
    command = [
        *(*sam.COMMAND, "local", "invoke", function),
        *("--event", str(event.resolve())),
        *("--env-vars", str(home.sam_env)),
        *("--parameter-overrides", f"Architecture={host_architecture()}"),
        *("--add-host", f"{DOCKER_HOST}:host-gateway"),
        *(("--invoke-image", image, "--skip-pull-image") if image else ()),
    ]
    with ExitStack() as cleanup:
        if bridge:
            cleanup.enter_context(relay.relay(bridge, home.read().port))
        invoked = subprocess.run(
            command, cwd=folder, env=emulator.environment(), stdout=subprocess.PIPE, text=True
        )
    print(invoked.stdout.strip())
    return invoked.returncode or int(_is_failure(invoked.stdout))


def for_this_host(template: dict[str, Any]) -> dict[str, Any]:
    """Return a copy whose functions run on this processor, and can reach the local stack."""
    template = deepcopy(template)
    for resource in template["Resources"].values():
        if isinstance(resource, dict) and resource.get("Type") in _FUNCTIONS:
            properties = resource.setdefault("Properties", {})
            properties["Architectures"] = [host_architecture()]
            # SAM passes a container only the variables that the template declares.
            variables = properties.setdefault("Environment", {}).setdefault("Variables", {})
            variables["AWS_ENDPOINT_URL"] = ""
    template.get("Globals", {}).get("Function", {}).pop("Architectures", None)
    return template


def _build(template: Path, folder: Path, home: Home) -> None:
    """Run `sam build` for Lambda into `folder`, where `sam deploy` will not find it."""
    written = project.template(template)
    values = parameters.complete(home.read().parameters, written)
    values["Architecture"] = host_architecture()
    adapted = for_this_host(loops.expanded(written, values))
    if template == project.TEMPLATE:
        copy = folder / "staged"
        project.copy_to(copy)  # an installed command's project is whole only as a copy
        (copy / "template.yaml").write_text(json.dumps(adapted), encoding="utf-8")
        sam.build_once(copy, folder, lambda: _sam_build(copy / "template.yaml", folder, copy))
    else:  # it may need files from anywhere, so nothing shows that it is unchanged
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        move_template(str(template), str(folder / "for-this-host.yaml"), adapted)
        _sam_build(folder / "for-this-host.yaml", folder, template.parent)


def _sam_build(template: Path, folder: Path, project_folder: Path) -> None:
    # The build calls no AWS, and may need the shell's proxy to fetch libraries.
    settings = {"LAYER_FOR": "lambda", "LAYER_PYTHON": sys.executable, "SAM_CLI_TELEMETRY": "0"}
    options = [f"--template={template}", f"--build-dir={folder / '.aws-sam/build'}"]
    process = subprocess.run(
        [*sam.COMMAND, "build", *options],
        cwd=project_folder,  # a requirement may be a path from there
        env=os.environ | settings,
        stdout=sys.stderr,
    )
    if process.returncode:
        raise Refusal("sam build failed. Its output is above.")


def _is_failure(response: str) -> bool:
    """Say whether the function failed. SAM exits with 0 anyway, and is silent on a timeout."""
    try:
        reply = json.loads(response)
    except ValueError:
        return True
    return isinstance(reply, dict) and bool(
        reply.get("errorType") or reply.get("batchItemFailures")
    )


def _from_container(value: str) -> str:
    return value.replace(f"//{HOST}:", f"//{DOCKER_HOST}:")


def _bridge_to_relay(port: int) -> IPv4Interface | None:
    """Return the address for a relay, or None if containers can already reach the emulator."""
    engine = _docker("info", "--format", "{{.OperatingSystem}}")
    if engine is None:
        raise Refusal("sam local invoke needs a running Docker. Without it, use: afterwrite invoke")
    if sys.platform != "linux" or "Docker Desktop" in engine:
        return None
    # The engine does not always report a gateway for its default bridge, but the host knows it.
    device_option = '{{index .Options "com.docker.network.bridge.name"}}'
    device = _docker("network", "inspect", "bridge", "--format", device_option)
    for address in psutil.net_if_addrs().get(device or "", []):
        if address.family == socket.AF_INET:
            bridge = IPv4Interface(f"{address.address}/{address.netmask}")
            return None if _listens(bridge, port) else bridge
    raise Refusal("Docker has no bridge on this host, so containers cannot reach the local stack.")


def _listens(bridge: IPv4Interface, port: int) -> bool:
    with suppress(OSError), socket.create_connection((str(bridge.ip), port), timeout=2):
        return True
    return False


def _docker(*arguments: str) -> str | None:
    """Run docker and return its output, or None if it is absent or fails."""
    if not shutil.which("docker"):
        return None
    process = subprocess.run(["docker", *arguments], capture_output=True, text=True, check=False)
    return None if process.returncode else process.stdout.strip()
