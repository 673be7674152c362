"""The artefacts that `sam build` makes, with no Docker."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from afterwrite_cli import project
from tests.template.resources import FUNCTIONS, TEMPLATE

SUPPLIED_BY_LAMBDA = ("boto3", "botocore", "dateutil", "jmespath", "s3transfer", "six", "urllib3")
ELF_FOR_ARM64 = (b"\x7fELF", b"\xb7\x00")


def sam_build(folder, **variables):
    project.copy_to(folder)
    build = subprocess.run(
        [sys.executable, "-m", "samcli", "build"],
        cwd=folder,
        env=os.environ | {"SAM_CLI_TELEMETRY": "0", "LAYER_PYTHON": sys.executable} | variables,
        capture_output=True,
        text=True,
    )
    assert build.returncode == 0, build.stdout + build.stderr
    return folder / ".aws-sam/build"


def test_the_layer_is_for_lambdas_python_and_architecture(tmp_path):
    layer = sam_build(tmp_path) / "SharedLayer/python"
    runtime = TEMPLATE["Globals"]["Function"]
    assert runtime["Architectures"] == ["arm64"]
    python = runtime["Runtime"].removeprefix("python").replace(".", "")
    libraries = list(layer.rglob("*.so"))
    assert libraries
    for library in libraries:
        assert library.name.endswith((f".cpython-{python}-aarch64-linux-gnu.so", ".abi3.so"))
        header = library.read_bytes()[:20]
        assert (header[:4], header[18:]) == ELF_FOR_ARM64
    assert all(f".cpython-{python}." in bytecode.name for bytecode in layer.rglob("*.pyc"))
    assert sum(file.stat().st_size for file in layer.rglob("*")) < 250_000_000


def test_each_handler_imports_from_the_artefacts_alone(tmp_path):
    artefacts, runtime = sam_build(tmp_path, LAYER_FOR="host"), tmp_path / "runtime"
    runtime.mkdir()
    for name in SUPPLIED_BY_LAMBDA:
        origin = Path(find_spec(name).origin)
        source = origin.parent if origin.name == "__init__.py" else origin
        (runtime / source.name).symlink_to(source)
    program = "import sys; sys.path += sys.argv[1:]; import app; assert callable(app.handler)"
    for function in FUNCTIONS:
        path = [artefacts / function, artefacts / "SharedLayer/python", runtime]
        imported = subprocess.run(
            [sys.executable, "-I", "-S", "-c", program, *path], capture_output=True, text=True
        )
        assert imported.returncode == 0, imported.stderr
