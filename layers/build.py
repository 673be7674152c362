"""Build the shared layer without Docker: python build.py TARGET FOLDER.

lambda    the package and its libraries, for Lambda's Python and architecture on any host
host      the same for this Python, to test and measure the layer as built
emulator  the package alone: the local stack runs functions on a Python that has the libraries
"""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
LAMBDA_PYTHON = "3.13"
LAMBDA_WHEELS = [
    f"--python-version={LAMBDA_PYTHON}",
    "--implementation=cp",
    # Amazon Linux 2023 has glibc 2.34.
    "--platform=manylinux2014_aarch64",
    "--platform=manylinux_2_28_aarch64",
]


def install_libraries(folder: Path, wheels: list[str]) -> None:
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", *wheels]
    requirements = ["--requirement", str(HERE / "requirements.txt"), "--target", str(folder)]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *requirements], check=True)
    shutil.rmtree(folder / "bin", ignore_errors=True)


def compile_bytecode(folder: Path, python: str) -> None:
    """Lambda cannot cache bytecode. It is hash-based because SAM's zip resets file times."""
    command = [python, "-m", "compileall", "-qf", "--invalidation-mode=unchecked-hash", str(folder)]
    if not shutil.which(python) or subprocess.run(command, check=False).returncode:
        print(
            f"{python} did not run, so the layer has no bytecode and starts slower.",
            file=sys.stderr,
        )


def build(target: str, folder: Path) -> None:
    if target != "emulator":
        install_libraries(folder, {"lambda": LAMBDA_WHEELS, "host": []}[target])
    leftovers = shutil.ignore_patterns("__pycache__")
    shutil.copytree(HERE / "afterwrite", folder / "afterwrite", ignore=leftovers)
    compile_bytecode(folder, f"python{LAMBDA_PYTHON}" if target == "lambda" else sys.executable)


if __name__ == "__main__":
    build(sys.argv[1], Path(sys.argv[2]))
