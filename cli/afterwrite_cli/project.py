"""The SAM project that this command carries: in the checkout, or inside the installed wheel."""

import shutil
from functools import cache
from pathlib import Path
from typing import Any

from samcli.yamlhelper import yaml_parse

import afterwrite

_PACKAGED = Path(__file__).parent / "project"
ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]


@cache
def template() -> dict[str, Any]:
    return dict(yaml_parse((ROOT / "template.yaml").read_text(encoding="utf-8")))


def copy_to(folder: Path) -> None:
    """A copy to build in, so that a local build can never be deployed to AWS by mistake."""
    leftovers = shutil.ignore_patterns("__pycache__")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "functions", folder / "functions", ignore=leftovers)
    shutil.copytree(ROOT / "layers", folder / "layers", ignore=leftovers)
    package = Path(afterwrite.__file__).parent
    shutil.copytree(package, folder / "layers/afterwrite", ignore=leftovers, dirs_exist_ok=True)
    shutil.copy(ROOT / "template.yaml", folder)
