"""The artefacts that `sam build` makes, with no Docker."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.e2e.shell import copy_checkout, shell
from tests.template.resources import FUNCTIONS, TEMPLATE, named_in

pytestmark = pytest.mark.slow

SUPPLIED_BY_LAMBDA = ("boto3", "botocore", "dateutil", "jmespath", "s3transfer", "six", "urllib3")
ELF_MACHINES = {"aarch64": b"\xb7\x00", "x86_64": b"\x3e\x00"}
VERSION = TEMPLATE["Globals"]["Function"]["Runtime"].removeprefix("python")
TAG = f"cpython-{VERSION.replace('.', '')}"


def sam_build(folder, resource="", **variables):
    """The folder of artefacts, and what SAM printed."""
    build = shell(copy_checkout(folder), f"sam build {resource} 2>&1", **variables)
    return folder / ".aws-sam/build", build.stdout


@pytest.fixture(scope="module")
def for_lambda(tmp_path_factory):
    return sam_build(tmp_path_factory.mktemp("lambda"))


@pytest.mark.parametrize(
    ("layer", "machines"),
    [
        ("SharedLayer", set()),
        ("Arm64Layer", {"aarch64"}),
        ("X86Layer", {"x86_64"}),
        ("TokenLayer", {"aarch64", "x86_64"}),
    ],
)
def test_a_layer_has_each_compiled_module_for_its_machines(for_lambda, layer, machines):
    found = {}
    for library in (for_lambda[0] / layer).rglob("*.so*"):
        module, machine = library.name.removesuffix("-linux-gnu.so").split(f".{TAG}-")
        header = library.read_bytes()[:20]
        assert (header[:4], header[18:]) == (b"\x7fELF", ELF_MACHINES[machine])
        found.setdefault(module, set()).add(machine)
    assert bool(found) == bool(machines)
    assert all(its_machines == machines for its_machines in found.values())


@pytest.mark.parametrize("compiled", ["Arm64Layer", "X86Layer"])
def test_a_stream_function_carries_at_most_20_mb_of_libraries(for_lambda, compiled):
    artefacts, _ = for_lambda
    files = [file for layer in ("SharedLayer", compiled) for file in (artefacts / layer).rglob("*")]
    ours = artefacts / "SharedLayer/python/afterwrite"
    libraries = [file for file in files if file.is_file() and not file.is_relative_to(ours)]
    assert sum(file.stat().st_size for file in libraries) <= 20_000_000
    carriers = [name for name, its in FUNCTIONS.items() if "TokenLayer" in named_in(its["Layers"])]
    assert carriers == ["AuthorizeSocket"]


def test_the_layer_has_its_bytecode_or_sam_says_that_it_has_none(for_lambda):
    artefacts, printed = for_lambda
    package = artefacts / "SharedLayer/python/afterwrite"
    bytecode = list(package.rglob(f"*.{TAG}.pyc"))
    warned = "SharedLayer has no bytecode" in printed
    assert len(bytecode) == (0 if warned else len(list(package.rglob("*.py"))))
    unchecked_hash = b"\x01\x00\x00\x00"  # a zip's file times cannot void it
    assert all(file.read_bytes()[4:8] == unchecked_hash for file in bytecode)


@pytest.mark.skipif(sys.version.startswith(f"{VERSION}."), reason="this Python can compile it")
def test_without_lambdas_python_sam_shows_the_warning(tmp_path):
    tools = tmp_path / "broken"
    tools.mkdir()
    for name in (f"python{VERSION}", "uv"):
        (tools / name).symlink_to(shutil.which("false"))
    path = os.pathsep.join(map(str, [tools, Path(sys.executable).parent, os.environ["PATH"]]))
    artefacts, printed = sam_build(tmp_path, "SharedLayer", PATH=path)
    assert "WARNING: SharedLayer has no bytecode" in printed
    assert not list(artefacts.rglob("*.pyc"))


def test_each_handler_imports_from_its_own_layers_alone(tmp_path):
    (artefacts, _), runtime = sam_build(tmp_path, LAYER_FOR="host"), tmp_path / "runtime"
    runtime.mkdir()
    for name in SUPPLIED_BY_LAMBDA:
        origin = Path(find_spec(name).origin)
        source = origin.parent if origin.name == "__init__.py" else origin
        (runtime / source.name).symlink_to(source)
    program = "import sys; sys.path += sys.argv[1:]; import app; assert callable(app.handler)"
    everywhere = TEMPLATE["Globals"]["Function"]["Layers"]
    for function, its in FUNCTIONS.items():
        layers = [artefacts / layer / "python" for layer in named_in([everywhere, its["Layers"]])]
        imported = subprocess.run(
            [sys.executable, "-I", "-S", "-c", program, artefacts / function, *layers, runtime],
            capture_output=True,
            text=True,
        )
        assert imported.returncode == 0, imported.stderr
