import os
import shutil

import pytest

from tests.docker import stand_in
from tests.docker.stand_in import run


@pytest.fixture(scope="session")
def image():
    if not shutil.which("docker") or run("docker", "info", check=False).returncode:
        pytest.skip("no Docker engine answers")
    return os.environ.get("INVOKE_IMAGE") or stand_in.image()


@pytest.fixture(scope="session", autouse=True)
def _python_3_13_on_the_path(image, tmp_path_factory):
    """The builds need it, for bytecode and for the example: this machine's, or else conda's."""
    with pytest.MonkeyPatch.context() as patch:
        if python := _installed_python() or _python_from_conda(tmp_path_factory.mktemp("conda")):
            folder = tmp_path_factory.mktemp("python")
            (folder / "python3.13").symlink_to(python)
            patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield


def _installed_python():
    if not shutil.which("python3.13"):
        return None
    selected = os.environ | {"PYENV_VERSION": "3.13"}  # or pyenv's does not start
    program = "import pip, sys; print(sys.executable)"
    return run("python3.13", "-c", program, check=False, env=selected).stdout.strip()


def _python_from_conda(folder):
    if not shutil.which("micromamba"):
        return None
    run(*stand_in.CONDA_CREATE, "--prefix", folder / "env", "python=3.13", "pip")
    return folder / "env/bin/python3.13"
