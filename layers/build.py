"""Build the template's layers without Docker: python build.py TARGET FOLDER [LAYER...].

TARGET is one of

lambda    for Lambda's Python and architectures, on any host
host      for this Python, to test and measure the layers as built
emulator  no libraries: the local stack runs functions on a Python that has them

With no LAYER, the folder gets all that a stream function carries.

SAM does not tell a makefile which architecture will be deployed. So one build serves both: the
compiled libraries have a layer for each, and the template's `Architecture` picks one.
"""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
LAMBDA_PYTHON = "3.13"
ARM64, X86 = "aarch64", "x86_64"


@dataclass(frozen=True)
class Layer:
    requirements: str
    machines: tuple[str, ...]
    has_package: bool = False


LAYERS = {
    "SharedLayer": Layer("requirements.txt", (ARM64,), has_package=True),  # pure: runs on both
    "Arm64Layer": Layer("requirements-native.txt", (ARM64,)),
    "X86Layer": Layer("requirements-native.txt", (X86,)),
    "TokenLayer": Layer("requirements-tokens.txt", (ARM64, X86)),
}

# Large, and never loaded by a running function.
UNUSED = (
    "bin",
    "*.dist-info/RECORD",
    "aws_lambda_powertools/event_handler/openapi/swagger_ui/*.min.*",
    "phonenumbers/shortdata/region_*",  # emergency numbers and the like
    "pydantic/v1",
    "regex/tests",
)
# The Powertools utilities that we do not import stay usable, but get no bytecode.
NOT_COMPILED = r"aws_lambda_powertools.utilities.(?!__init__|typing|data_classes)"

# Ways to start Lambda's Python, in order. uv fetches it if this machine has none.
LAMBDA_PYTHONS = (
    [f"python{LAMBDA_PYTHON}"],
    ["uv", "run", "--no-project", f"--python={LAMBDA_PYTHON}", "python"],
)
NO_BYTECODE = (
    f"WARNING: {{layer}} has no bytecode, as neither python{LAMBDA_PYTHON} nor uv could compile it."
    " The functions will work, but start more slowly."
    f" Put python{LAMBDA_PYTHON} on the PATH, and run sam build again."
)


def install(requirements: str, folder: Path | str, *options: str) -> None:
    """Install a requirements file's wheels, and none of their dependencies, into `folder`."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    command += ["--only-binary=:all:", f"--requirement={HERE / requirements}", f"--target={folder}"]
    subprocess.run([*command, *options], check=True)


def install_for_lambda(requirements: str, folder: Path, machine: str) -> None:
    """Add the libraries for one machine. Another machine's can stand in the same folder."""
    with TemporaryDirectory() as scratch:
        install(
            requirements,
            scratch,
            f"--python-version={LAMBDA_PYTHON}",
            "--implementation=cp",
            # Amazon Linux 2023 has glibc 2.34.
            f"--platform=manylinux2014_{machine}",
            f"--platform=manylinux_2_28_{machine}",
        )
        # Python looks first for a module whose name says the machine that it is for.
        suffix = f".cpython-{LAMBDA_PYTHON.replace('.', '')}-{machine}-linux-gnu.so"
        for module in list(Path(scratch).rglob("*.abi3.so")):
            module.rename(module.with_name(module.name.replace(".abi3.so", suffix)))
        shutil.copytree(scratch, folder, dirs_exist_ok=True)


def remove_unused(folder: Path) -> None:
    for path in [path for pattern in UNUSED for path in folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def find_lambda_python() -> list[str] | None:
    """Return a command that starts Lambda's Python, as only that can write its bytecode."""
    if platform.python_version().startswith(f"{LAMBDA_PYTHON}."):
        return [sys.executable]
    for python in LAMBDA_PYTHONS:
        if shutil.which(python[0]) and _run([*python, "--version"]).returncode == 0:
            return python
    return None


def compile_bytecode(folder: Path, python: list[str]) -> None:
    """Compile the layer ahead, as Lambda cannot cache bytecode.

    The bytecode is hash-based, because SAM's zip resets file times.
    """
    options = ["-qf", "--invalidation-mode=unchecked-hash", "-x", NOT_COMPILED, "-d", "/opt/python"]
    compiled = _run([*python, "-m", "compileall", *options, str(folder)])
    if compiled.returncode:
        sys.exit(compiled.stdout + compiled.stderr)


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    # pyenv's python3.13 starts only when that version is selected.
    variables = os.environ | {"PYENV_VERSION": LAMBDA_PYTHON}
    variables.pop("PYTHONPYCACHEPREFIX", None)  # it would put the bytecode outside the layer
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def build(name: str, target: str, folder: Path) -> None:
    """Fill `folder` with one of `LAYERS`."""
    layer = LAYERS[name]
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / layer.requirements, folder)  # says what is inside; no layer may be empty
    if target == "lambda":
        for machine in layer.machines:
            install_for_lambda(layer.requirements, folder, machine)
    elif target == "host":
        install(layer.requirements, folder)
    elif target != "emulator":
        sys.exit(__doc__)
    remove_unused(folder)
    if layer.has_package:
        leftovers = shutil.ignore_patterns("__pycache__")
        shutil.copytree(HERE / "afterwrite", folder / "afterwrite", ignore=leftovers)

    if python := find_lambda_python() if target == "lambda" else [sys.executable]:
        compile_bytecode(folder, python)
    else:
        print(NO_BYTECODE.format(layer=name))  # sam build shows stdout, and hides stderr


if __name__ == "__main__":
    for layer_name in sys.argv[3:] or ["SharedLayer", "Arm64Layer"]:
        build(layer_name, sys.argv[1], Path(sys.argv[2]))
