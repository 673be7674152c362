"""afterwrite-prove stands alone, and the private names of libraries that it uses are there."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import tomllib
from operator import attrgetter
from pathlib import Path

import boto3
import pytest
import urllib3.util.connection
from botocore import args, client, hooks, httpsession
from ministack.services import _dynamodb_keywords, dynamodb
from packaging.requirements import Requirement

import afterwrite_prove

SOURCES = list(Path(afterwrite_prove.__file__).parent.rglob("*.py"))
PACKAGE = tomllib.loads((Path(__file__).parents[2] / "cli/pyproject.toml").read_text())
REQUIRED = {each.name: each for each in map(Requirement, PACKAGE["project"]["dependencies"])}


def test_it_imports_only_what_it_requires():
    imported = set()
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
            imported |= {name.partition(".")[0] for name in names}
    libraries = imported - sys.stdlib_module_names - {"afterwrite_prove", "pytest"}
    providers = importlib.metadata.packages_distributions()
    needed = {providers[name][0].lower().replace("_", "-") for name in libraries}
    assert needed <= REQUIRED.keys()


@pytest.mark.parametrize(
    "name", ["aws-sam-translator", "boto3", "botocore", "ministack", "urllib3"]
)
def test_a_library_whose_private_names_we_use_is_within_its_upper_bound(name):
    bounds = REQUIRED[name].specifier
    assert any(bound.operator in ("<", "==") for bound in bounds)
    assert importlib.metadata.version(name) in bounds, f"{name} has moved past what was checked"


def test_botocores_and_urllib3s_names_have_not_moved():
    session = boto3.Session("test", "test", region_name="us-east-1")
    used = {
        session._session: ["_events._emitter._lookup_cache"],
        session.client("sqs"): [
            *("_make_api_call", "_emit_api_params", "_serializer", "_cache"),
            *("_endpoint._needs_retry", "_endpoint._event_emitter"),
            *("meta.events._emitter._handlers._root", "meta.events._emitter._unique_id_handlers"),
        ],
        args: ["ClientArgsCreator._build_endpoint_resolver"],
        client: ["ClientCreator._load_service_model"],
        hooks: ["BaseEventHooks._verify_accept_kwargs", "_PrefixTrie.append_item"],
        httpsession: ["URLLib3Session._get_ssl_context"],
        urllib3.util.connection: ["create_connection"],
    }
    for owner, names in used.items():
        attrgetter(*names)(owner)  # its AttributeError names what has moved


@pytest.mark.parametrize("module", [dynamodb, _dynamodb_keywords], ids=attrgetter("__name__"))
def test_ministacks_names_have_not_moved(module):
    pattern = rf"\b{module.__name__.rpartition('.')[2]}\.(_\w+)"
    used = {name for path in SOURCES for name in re.findall(pattern, path.read_text())}
    assert used and [name for name in used if not hasattr(module, name)] == []


@pytest.mark.slow
def test_installed_alone_it_finds_the_doubled_counter(tmp_path):
    root, uv, venv = (
        Path(__file__).parents[2],
        [sys.executable, "-m", "uv", "-q"],
        tmp_path / "venv",
    )
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--python", venv, root / "cli", "boto3"], check=True)
    (tmp_path / "writes.jsonl").write_text('{"table": "Orders", "put": {"id": "a", "amount": 2}}')
    project = ["-t", root / "tests/prove/handlers", "--set", "Handler=counter.wrong"]
    command = [venv / "bin/afterwrite-prove", *project, "--seeded-runs", "0"]
    proved = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (proved.returncode, "amount is 4 and should be 2" in proved.stdout) == (1, True)
    assert not list(venv.glob("lib/*/site-packages/samcli"))
