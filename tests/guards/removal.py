"""Find the layer's guards, and take one out of the running code. No file is changed."""

import ast
import gc
import importlib
import tomllib
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

import afterwrite

LAYER = Path(afterwrite.__file__).parent
_LISTED = tomllib.loads(Path(__file__).with_name("guards.toml").read_text("utf-8"))
# The writes of `Table`, and which of their arguments is the condition.
_CONDITION_AT = {"put": 1, "putting": 1, "update": 2, "updating": 2, "delete": 1, "deleting": 1}
_CONDITION_AT |= {"checking": 1}


@dataclass(frozen=True)
class Guard:
    name: str
    file: str
    source: str  # of the whole file, with this guard removed and each line in its place
    test: str | None


def guards():
    """Return each guard by its name: those that are listed, then every write's condition."""
    found = [_listed(name, **entry) for name, entry in _LISTED["other"].items()]
    for path in sorted(LAYER.rglob("*.py")):
        found += _conditions(path.relative_to(LAYER).as_posix())
    by_name = {guard.name: guard for guard in found}
    if gone := _LISTED["conditions"].keys() - by_name.keys():
        raise LookupError(f"guards.toml names conditions that are gone: {sorted(gone)}")
    return by_name


def listed(name):
    return _listed(name, **_LISTED["other"][name])


@contextmanager
def without(guard):
    """Give the file's functions their code without the guard, wherever they were imported."""
    module = importlib.import_module("afterwrite." + guard.file[:-3].replace("/", "."))
    changed = {
        _place(code): code for code in _nested(compile(guard.source, module.__file__, "exec"))
    }
    functions = [each for each in gc.get_objects() if type(each) is FunctionType]
    before = {f: f.__code__ for f in functions if f.__code__.co_filename == module.__file__}
    for function, code in before.items():
        function.__code__ = changed.get(_place(code), code)
    try:
        yield
    finally:
        for function, code in before.items():
            function.__code__ = code


def _listed(name, file, code, becomes, test):
    source = (LAYER / file).read_text("utf-8")
    if source.count(code) != 1:
        raise LookupError(f"guards.toml: {file} must have {code!r} once, for {name!r}")
    return Guard(name, file, source.replace(code, becomes), test)


def _conditions(file):
    """Each is named by its file, its function, and its number there if that is over 1."""
    source, seen = (LAYER / file).read_text("utf-8"), Counter()
    for function, call, condition in conditions_in(ast.parse(source)):
        seen[function] += 1
        name = f"{file} {function} {seen[function]}".removesuffix(" 1")
        text = ast.get_source_segment(source, condition)
        always = "(lambda c: c | ~c)" if call.func.attr == "checking" else "(lambda _: None)"
        lines = source.encode().splitlines(keepends=True)
        start = sum(map(len, lines[: condition.lineno - 1])) + condition.col_offset
        head, tail = source.encode()[:start].decode(), source.encode()[start:].decode()
        removed = head + tail.replace(text, f"{always}({text})", 1)
        if file != "core/table.py":  # which only passes its callers' conditions on
            yield Guard(name, file, removed, _LISTED["conditions"].get(name))


def conditions_in(node, function=None):
    """Yield each conditional write, with the outermost function that it is in."""
    if isinstance(node, ast.FunctionDef):
        function = function or node.name
    method = getattr(getattr(node, "func", None), "attr", None)
    if function and method in _CONDITION_AT and ast.unparse(node.func.value) != "self.store":
        place = _CONDITION_AT[method] + (ast.unparse(node.func.value) == "statements")
        named = [each.value for each in node.keywords if each.arg in ("when", "guard")]
        for condition in node.args[place : place + 1] + named:
            yield function, node, condition
    for child in ast.iter_child_nodes(node):
        yield from conditions_in(child, function)


def _nested(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _place(code):
    return code.co_qualname, code.co_firstlineno, code.co_freevars
