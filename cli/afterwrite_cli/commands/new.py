"""The `new` command: start a SAM project that uses the library."""

import json
import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Annotated

import typer

from afterwrite_cli import project
from afterwrite_cli.output import AsJson, Refusal, done

app = typer.Typer()

_EXAMPLES = project.ROOT / "examples"
_LEFTOVERS = shutil.ignore_patterns("__pycache__", ".afterwrite", ".aws-sam", ".pytest_cache")


@app.command()
def new(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The folder to make.")],
    example: Annotated[str, typer.Option(help="The example to start from.")] = "counter",
    library: Annotated[
        str | None,
        typer.Option(
            metavar="REQUIREMENT",
            help="Where pip gets afterwrite-core.",
            show_default="where this command came from",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start a project with a reaction, its tables, alarms and permissions, and a test."""
    examples = sorted(file.parent.name for file in _EXAMPLES.glob("*/template.yaml"))
    if example not in examples:
        raise Refusal(f"No example {example}. There are: {', '.join(examples)}")
    if name.exists() and (not name.is_dir() or any(name.iterdir())):
        raise Refusal(f"{name} is already there. Give the name of a new or empty folder.")
    requirement = library or _our_library()
    shutil.copytree(_EXAMPLES / example, name, ignore=_LEFTOVERS, dirs_exist_ok=True)
    (name / "function/requirements.txt").write_text(f"{requirement}\n", encoding="utf-8")
    line = f"Made {name}. Its reactions are in function/app.py, and README.md says what comes next."
    done(line, {"folder": str(name), "library": requirement}, as_json)


def _our_library() -> str:
    """Give a requirement for the library of this very version."""
    if (project.ROOT / "library").is_dir():
        return f"afterwrite-core @ {(project.ROOT / 'library').as_uri()}"
    origin = json.loads(distribution("afterwrite").read_text("direct_url.json") or "{}")
    if commit := origin.get("vcs_info", {}).get("commit_id"):
        return f"afterwrite-core @ git+{origin['url']}@{commit}#subdirectory=library"
    if "dir_info" in origin:
        return f"afterwrite-core @ {origin['url']}/library"
    raise Refusal("Say where the library is, such as: --library /path/to/afterwrite/library")
