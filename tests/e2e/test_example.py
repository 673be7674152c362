"""The example runs by its own README, in a new folder, on the library alone."""

import os
import shutil
import subprocess
import sys

import pytest

from afterwrite_cli import project
from tests.e2e.shell import blocks, shell

EXAMPLE = project.ROOT / "examples/orders-by-product"
COPY, RUN, TEST, BUILD, *_ = blocks(EXAMPLE / "README.md", "sh")
CORE = project.ROOT / "layers/afterwrite/core"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What the example needs of the checkout as it is now, in a git repository of its own."""
    folder = tmp_path_factory.mktemp("afterwrite")
    leftovers = shutil.ignore_patterns("__pycache__", ".afterwrite", ".aws-sam")
    for name in ("examples", "layers", "library"):
        shutil.copytree(project.ROOT / name, folder / name, ignore=leftovers)
    shutil.copy(project.ROOT / "LICENSE", folder)
    shell(folder, "git init && git add . && git -c user.name=t -c user.email=t@t.test commit -m t")
    return folder


@pytest.fixture
def example(repository, tmp_path):
    shell(tmp_path, COPY, AFTERWRITE=str(repository))
    return tmp_path / EXAMPLE.name


def check_holds_only_the_library(function):
    ours = {file.relative_to(function).as_posix() for file in function.glob("afterwrite*/**/*.py")}
    files = [*CORE.rglob("*.py"), *CORE.with_name("reactions").rglob("*.py")]
    library = {file.relative_to(CORE.parents[1]).as_posix() for file in files}
    assert ours == {"afterwrite/__init__.py", *library}
    names = {path.name for path in function.iterdir()}
    assert not names & {"samcli", "samtranslator", "ministack", "typer", "phonenumbers", "jwt"}


@pytest.mark.slow
def test_it_runs_locally(example):
    try:
        printed = shell(example, RUN).stdout
        (promised,) = blocks(EXAMPLE / "README.md", "text")
        assert promised in printed
        assert "products.tea: Input should be a valid integer" in printed

        built = example / ".afterwrite/local-build/.aws-sam/build/template.yaml"
        code = project.template(built)["Resources"]["KeepLines"]["Properties"]["CodeUri"]
        function = built.parent / code
        check_holds_only_the_library(function)
        # With no site-packages, so that a dependency which the library fails to declare shows.
        modules = ", ".join(f"afterwrite.core.{file.stem}" for file in CORE.glob("[!_]*.py"))
        modules += ", afterwrite.reactions"
        subprocess.run([sys.executable, "-ES", "-c", f"import {modules}"], cwd=function, check=True)
    finally:
        shell(example, "afterwrite down --wipe")


@pytest.mark.slow
def test_its_own_tests_pass_and_prove_finds_nothing(example):
    assert "3 passed" in shell(example, TEST).stdout


@pytest.mark.slow
def test_sam_builds_it_from_a_git_url(example, repository):
    pyenv = {"PYENV_VERSION": "3.13"}
    if subprocess.run("python3.13 -V", shell=True, env=os.environ | pyenv).returncode:
        pytest.skip("SAM needs python3.13 to build a function that has requirements")
    requirement = f"afterwrite-core @ git+{repository.as_uri()}#subdirectory=library\n"
    (example / "function/requirements.txt").write_text(requirement)
    shell(example, f"sam validate --lint && {BUILD}", **pyenv)
    check_holds_only_the_library(example / ".aws-sam/build/KeepLines")


def test_the_guide_shows_the_examples_own_code():
    guide = project.ROOT / "docs/lower-level.md"
    assert blocks(guide, "python")[0] == (EXAMPLE / "function/app.py").read_text()
    assert blocks(guide, "yaml")[0] in (EXAMPLE / "template.yaml").read_text()
