"""Copy a SAM project into a home, ready for a `sam build` that needs no Docker.

The emulator runs every function on this Python, whatever its Runtime, so requirements are
installed for this Python. The project's own folder is never written to.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from samcli.commands._utils.template import move_template

from afterwrite.core.items import digest
from afterwrite_cli import project
from afterwrite_cli.local.home import Home
from afterwrite_cli.output import Refusal

_CODE_PROPERTY = {
    "AWS::Serverless::Function": "CodeUri",
    "AWS::Serverless::LayerVersion": "ContentUri",
    "AWS::Lambda::Function": "Code",
    "AWS::Lambda::LayerVersion": "Content",
}
_NOT_CODE = {".afterwrite", ".aws-sam", ".git", ".venv", "__pycache__"}


def stage(template_file: Path, template: dict[str, Any], home: Home) -> None:
    """Fill `home.staged` with `template`, as template.yaml, and all the code that it names.

    Its paths start from the folder of `template_file`. They are changed in place.
    """
    if template_file == project.TEMPLATE:
        project.copy_to(home.staged)
        # JSON is YAML too, and SAM reads it far sooner.
        (home.staged / "template.yaml").write_text(json.dumps(template), encoding="utf-8")
        return
    shutil.rmtree(home.staged, ignore_errors=True)
    home.staged.mkdir(parents=True)
    for section in {"Parameters", "Conditions"} & set(template):
        template[section] = _with_booleans_as_words(template[section])
    for resource, name in _resources_with_code(template):
        source = (template_file.parent / resource["Properties"][name]).resolve()
        if not source.is_dir():
            continue  # a zip file or an S3 address
        is_layer, metadata = "Layer" in resource["Type"], resource.setdefault("Metadata", {})
        method = metadata.get("BuildMethod", "" if is_layer else "python")
        copy = home.staged / "code" / digest(str(source), method, str(is_layer))
        is_new, uses_pip = not copy.exists(), method.startswith("python")
        code = copy / "python" if is_layer and uses_pip else copy
        if is_new:
            _copy(source, code, home)
        if uses_pip:  # SAM would install for Lambda's Python, and leave out our compiled modules
            metadata["SkipBuild"] = True
            if is_new and (source / "requirements.txt").exists():
                _install(source / "requirements.txt", code, template_file.parent)
        resource["Properties"][name] = str(copy)
    move_template(str(template_file), str(home.staged / "template.yaml"), template)


def _with_booleans_as_words(node: Any) -> Any:
    """CloudFormation takes an unquoted true for the word, and the emulator does not."""
    if isinstance(node, dict):
        return {name: _with_booleans_as_words(inner) for name, inner in node.items()}
    if isinstance(node, list):
        return [_with_booleans_as_words(inner) for inner in node]
    return str(node).lower() if isinstance(node, bool) else node


def _resources_with_code(template: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each function and layer, with the name of its property that holds a path."""
    shared_code = template.get("Globals", {}).get("Function", {}).pop("CodeUri", ".")
    for resource in template["Resources"].values():
        if not isinstance(resource, dict) or not (name := _CODE_PROPERTY.get(resource["Type"])):
            continue
        properties = resource.setdefault("Properties", {})
        is_zip = properties.get("PackageType", "Zip") == "Zip" and "InlineCode" not in properties
        if name == "CodeUri" and is_zip:
            properties.setdefault(name, shared_code)
        if isinstance(properties.get(name), str):
            yield resource, name


def _copy(source: Path, copy: Path, home: Home) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        ours = (home.path, home.build, home.data, home.scratch)
        return [name for name in names if name in _NOT_CODE or Path(folder, name) in ours]

    shutil.copytree(source, copy, ignore=left_out)


def _install(requirements: Path, copy: Path, project_folder: Path) -> None:
    options = ["--quiet", "--disable-pip-version-check", "--target", str(copy)]
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "--requirement", str(requirements)],
        cwd=project_folder,  # as under `sam build`, a requirement may be a path from there
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if pip.returncode:
        raise Refusal(f"pip could not install {requirements}:\n{pip.stderr.strip()}")
