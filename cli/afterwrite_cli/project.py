"""Read templates, and find the SAM project that the command carries with it."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

from samcli.yamlhelper import yaml_parse
from yaml import YAMLError  # type: ignore[import-untyped]

import afterwrite
from afterwrite_cli.output import Refusal

_PACKAGED = Path(__file__).parent / "project"
ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]
TEMPLATE = (ROOT / "template.yaml").resolve()


@cache
def template(file: Path = TEMPLATE) -> dict[str, Any]:
    """Parse a SAM template. The result is shared between callers, so do not change it."""
    try:
        parsed = yaml_parse(file.read_text(encoding="utf-8-sig"))
    except (YAMLError, ValueError) as error:
        raise Refusal(f"{file} cannot be read: {error}") from None
    if not isinstance(parsed, dict) or not isinstance(parsed.get("Resources"), dict):
        raise Refusal(f"{file} is not a SAM template: it has no Resources.")
    return dict(parsed)


def copy_to(folder: Path) -> None:
    """Copy the project into a folder, so that a local build is never deployed to AWS by mistake."""
    leftovers = shutil.ignore_patterns("__pycache__")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "functions", folder / "functions", ignore=leftovers)
    shutil.copytree(ROOT / "layers", folder / "layers", ignore=leftovers)
    package = Path(afterwrite.__file__).parent
    shutil.copytree(package, folder / "layers/afterwrite", ignore=leftovers, dirs_exist_ok=True)
    shutil.copy(ROOT / "template.yaml", folder)
