"""Run SAM CLI in a home's build folder, against its emulator."""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from samcli.yamlhelper import yaml_dump, yaml_parse

from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import STACK_NAME
from afterwrite_cli.output import Refusal

_BUILT_TEMPLATE = ".aws-sam/build/template.yaml"
# `python -m samcli`, less the garbage collector, which takes a fifth of so short a run.
_RUN_SAM = "import gc, runpy; gc.disable(); runpy.run_module('samcli', run_name='__main__')"
COMMAND = [sys.executable, "-c", _RUN_SAM]


def build(emulator: Emulator) -> None:
    """Run `sam build` on the staged project, unless the last build was of the very same files."""
    home = emulator.home
    template = home.staged / "template.yaml"
    build_once(home.staged, home.build, lambda: _sam(emulator, "build", f"--template={template}"))


def build_once(source: Path, folder: Path, run_build: Callable[[], None]) -> None:
    """Call `run_build`, which fills `folder`/.aws-sam, unless `source` is as it last was."""
    built_from, fingerprint = folder / ".aws-sam/built-from", _fingerprint(source)
    if built_from.exists() and built_from.read_text(encoding="utf-8") == fingerprint:
        return
    built_from.unlink(missing_ok=True)
    run_build()
    # SAM's next command parses this up to seven times, and tries JSON first.
    built = folder / _BUILT_TEMPLATE
    built.write_text(json.dumps(yaml_parse(built.read_text(encoding="utf-8"))), encoding="utf-8")
    built_from.write_text(fingerprint, encoding="utf-8")


def _fingerprint(folder: Path) -> str:
    """A hash of the folder's files and of this Python, for which they are compiled."""
    whole = hashlib.sha256(sys.version.encode())
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        whole.update(repr((str(file.relative_to(folder)), file.stat().st_mode)).encode())
        whole.update(hashlib.sha256(file.read_bytes()).digest())
    return whole.hexdigest()


def deploy(emulator: Emulator, values: Mapping[str, str]) -> None:
    """Run `sam deploy` on the last build, with a value for every parameter."""
    # A file, because SAM's command line splits values at spaces and quotes.
    # SAM unquotes each value twice: for the file, and for the option that names it.
    quoted = {name: _quoted(_quoted(value)) for name, value in values.items()}
    (emulator.home.build / "parameters.yaml").write_text(yaml_dump(quoted), encoding="utf-8")
    _sam(
        emulator,
        "deploy",
        f"--template={_BUILT_TEMPLATE}",
        "--use-json",
        f"--stack-name={STACK_NAME}",
        *(["--parameter-overrides=file://parameters.yaml"] if values else []),
        *("--capabilities", "CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"),
        "--resolve-s3",
        "--no-confirm-changeset",
        "--no-fail-on-empty-changeset",
    )


def _quoted(value: str) -> str:
    """SAM drops outer quotes, and a backslash before a space or a quote."""
    return '"' + re.sub(r"""\\(?=[ "'])""", r"\\\\", value) + '"'


def _sam(emulator: Emulator, *arguments: str) -> None:
    settings = {
        "LAYER_FOR": "emulator",
        "LAYER_PYTHON": sys.executable,
        "COLUMNS": "1000",  # so that a resource's reason for failing is on one line
        "SAM_CLI_POLL_DELAY": "0.1",
        "TMPDIR": str(emulator.home.scratch),  # SAM leaves temporary folders behind
    }
    result = subprocess.run(
        [*COMMAND, *arguments],
        cwd=emulator.home.build,
        env=emulator.environment() | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode:
        output = re.sub(r"( {2})  +|(-{20})-+", r"\1\2", result.stdout)
        log = emulator.home.build / "sam.log"
        log.write_text(output, encoding="utf-8")
        raise Refusal(f"sam {arguments[0]} failed:\n{_cause(output)}\nThe whole output is in {log}")


def _cause(output: str) -> str:
    """The resources that failed, else SAM's own error, else its last words."""
    lines = [line.strip() for line in output.strip().splitlines()]
    failed = [line for line in lines if re.match(r"[A-Z]+_FAILED", line)]
    error = next((lines[n:] for n, line in enumerate(lines) if line.startswith("Error:")), [])
    return "\n".join((failed or error or lines[-8:])[:8])
