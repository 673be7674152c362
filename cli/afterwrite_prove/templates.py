"""Finding a project's templates, with no slow import."""

from collections.abc import Iterable
from pathlib import Path

_NAMES = ("template.yaml", "template.yml", "template.json")  # in the order that `sam` tries them
_BUILT = ("cdk.out", ".serverless")
_PACKAGED = "cloudformation-template-update-stack.json"  # by `serverless package`


def first_template(folders: Iterable[Path]) -> Path | None:
    """The SAM template of the first of these folders that has one."""
    paths = (folder / name for folder in folders for name in _NAMES)
    return next((path for path in paths if path.is_file()), None)


def project_in(folder: Path) -> Path | None:
    """The folder's SAM template, or else what CDK or the Serverless Framework built there."""
    built = (folder / name for name in _BUILT)
    return first_template([folder]) or next((path for path in built if path.is_dir()), None)


def templates_at(path: Path) -> list[Path]:
    """The top template of each stack that `path` stands for. It may be a file or a folder."""
    if not path.is_dir():
        return [path]
    if inner := project_in(path):
        return templates_at(inner)
    stacks = [*path.glob("*.template.json"), *path.glob("assembly-*/*.template.json")]
    tops = [each for each in sorted(stacks) if not each.name.endswith(".nested.template.json")]
    return tops or [path / (_PACKAGED if (path / _PACKAGED).is_file() else _NAMES[0])]
