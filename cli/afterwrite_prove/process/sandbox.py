"""One of Lambda's execution environments: its own variables, modules and working folder."""

import importlib
import importlib.metadata
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, reduce
from itertools import islice
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from afterwrite_prove.deployment.deployment import Code

Handler = Callable[[Any, Any], Any]

_environ: Any = os.environ
_MOST_UNLOADED = 4  # other modules that a library may take out of sys.modules in one step


class Site(NamedTuple):
    file: str
    line: int
    caller: "Site | None" = None  # in the handler's file, where this is in another


def encoded(variables: Mapping[str, str]) -> dict[Any, Any]:
    """As os.environ holds them, so that a whole environment is swapped in at once."""
    return {_environ.encodekey(name): _environ.encodevalue(v) for name, v in variables.items()}


class Sandbox:
    """While it is entered, the process is this function's. Libraries are shared by all."""

    def __init__(self, code: Code, variables: dict[Any, Any]) -> None:
        self._code, self._variables = code, dict(variables)
        self._folders, self._own = _importable(code)
        self._has_files = _has_files(code.folder)
        self._modules: dict[str, ModuleType] = {}
        self._handler: Handler | None = None

    def handler(self) -> Handler:
        """The first call is a cold start."""
        if self._handler is None:
            path, _, name = self._code.handler.replace("/", ".").rpartition(".")
            if self._code.inline:
                module = ModuleType(path)
                exec(compile(self._code.inline, f"{path}.py", "exec"), module.__dict__)
            else:
                module = importlib.import_module(path)
            self._handler = reduce(getattr, name.split("."), module)  # type: ignore[assignment]
        assert self._handler is not None
        return self._handler

    def site(self, frames: Iterable[tuple[FrameType, int]]) -> Site:
        """The first of these frames that is the project's own, or else the handler's definition."""
        path, _, name = self._code.handler.replace("/", ".").rpartition(".")
        own = [
            (module, Site(frame.f_code.co_filename, line))
            for frame, line in frames
            if (module := frame.f_globals.get("__name__", "")).partition(".")[0] in self._own
        ]
        if own:
            caller = next((site for module, site in own if module == path), None)
            return own[0][1]._replace(caller=None if own[0][0] == path else caller)
        return _definition(self._code.folder, path, name)

    def __enter__(self) -> None:
        is_shadowing = any(name in sys.modules for name in self._own)
        hidden = self._take_own(sys.modules) if is_shadowing else {}
        self._outside = _environ._data, sys.path, hidden
        _environ._data, sys.path = self._variables, self._folders + sys.path
        if self._has_files:
            self._folder_outside = Path.cwd()
            os.chdir(self._code.folder)
        self._modules_outside = len(sys.modules)
        sys.modules.update(self._modules)

    def __exit__(self, *_: object) -> None:
        added = max(0, len(sys.modules) - self._modules_outside) + _MOST_UNLOADED
        self._modules = self._take_own(islice(reversed(sys.modules), added))
        _environ._data, sys.path, hidden = self._outside
        if self._has_files:
            os.chdir(self._folder_outside)
        sys.modules.update(hidden)

    def _take_own(self, among: Iterable[str]) -> dict[str, ModuleType]:
        names = [name for name in among if name.partition(".")[0] in self._own]
        return {name: sys.modules.pop(name) for name in names}


@cache
def _definition(folder: Path, module: str, name: str) -> Site:
    file = folder / f"{module.replace('.', '/')}.py"
    lines = file.read_text(errors="replace").splitlines() if file.is_file() else []
    defined = (n for n, text in enumerate(lines, 1) if re.match(rf"(def )?{name}\b", text))
    return Site(str(file), next(defined, 1))


@cache
def _has_files(folder: Path) -> bool:
    """Whether there is anything but code to open by a relative path."""
    return any(path.suffix not in (".py", ".pyc") and path.is_file() for path in folder.rglob("*"))


@cache
def _importable(code: Code) -> tuple[list[str], frozenset[str]]:
    """The function's import path, and the top-level modules there that are the project's own."""
    layers = [folder for layer in code.layers for folder in _layer_folders(layer)]
    own = {name for folder in layers for name in _modules_in(folder) if not _is_installed(name)}
    own |= {code.handler.partition(".")[0]} if code.inline else set(_modules_in(code.folder))
    return [str(folder) for folder in (code.folder, *layers)], frozenset(own)


def _layer_folders(layer: Path) -> list[Path]:
    """A layer is laid out as in /opt, or is source that `sam build` puts under python/."""
    if not (layer / "python").is_dir():
        return [layer]
    return [layer / "python", *layer.glob("python/lib/python*/site-packages")]


def _modules_in(folder: Path) -> Iterator[str]:
    libraries = {"boto3", "botocore", *sys.stdlib_module_names}
    for copied_in in importlib.metadata.distributions(path=[str(folder)]):
        if copied_in.read_text("RECORD"):  # installed there by pip
            libraries |= {file.parts[0].removesuffix(".py") for file in copied_in.files or []}
    for entry in folder.glob("*"):
        name = entry.name.removesuffix(".py")
        if name.startswith(".") or name in libraries:
            continue
        if entry.suffix == ".py" or (entry.is_dir() and any(entry.rglob("*.py"))):
            yield name


def _is_installed(name: str) -> bool:
    return any(True for _ in importlib.metadata.distributions(name=name))
