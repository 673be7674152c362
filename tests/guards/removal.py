"""Find the layer's guards, and take one out of the running code. No file is changed."""

import ast
import gc
import importlib
import re
import tomllib
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from types import CodeType, FunctionType
from unittest.mock import patch

import afterwrite
from afterwrite_prove.services.tables import Tables

LAYER = Path(afterwrite.__file__).parent
_LISTED = tomllib.loads(Path(__file__).with_name("guards.toml").read_text("utf-8"))
# The writes of `Table`, and one wrapper of them, with the argument that is the condition.
_CONDITION_AT = {"put": 1, "putting": 1, "update": 2, "updating": 2, "delete": 1, "deleting": 1}
_CONDITION_AT |= {"checking": 1, "_update": 2}
_NOT_TABLES = re.compile(r"self\.store|entries|Entries\(.*")  # they have methods of the same names
# What is called on a condition, or on an insert, to make the write unconditional.
_NO_CONDITION, _ALWAYS_TRUE = "(lambda _: None)", "(lambda c: c | ~c)"
_MARKED = "(lambda s: s._replace(text=s.text + ' '))"  # see `_marked_inserts_overwriting`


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
        with _marked_inserts_overwriting():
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
    """Each is named by its file, its function, "insert" if it is one, and a number from 2 on."""
    if file == "core/table.py":  # which only passes its callers' conditions on
        return
    source, seen = (LAYER / file).read_bytes(), Counter()
    line_starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
    for function, node, remover in conditions_in(ast.parse(source)):
        place = f"{file} {function}" + (" insert" if remover == _MARKED else "")
        seen[place] += 1
        name = f"{place} {seen[place]}".removesuffix(" 1")
        start = line_starts[node.lineno - 1] + node.col_offset
        end = line_starts[node.end_lineno - 1] + node.end_col_offset
        removed = b"%s%s(%s)%s" % (
            source[:start],
            remover.encode(),
            source[start:end],
            source[end:],
        )
        yield Guard(name, file, removed.decode(), _LISTED["conditions"].get(name))


def conditions_in(node, function=None):
    """Yield each condition or insert: its outermost function, its node, and what removes it."""
    if isinstance(node, ast.FunctionDef):
        function = function or node.name
    if isinstance(node, ast.Call):
        owner, _, method = ast.unparse(node.func).rpartition(".")
        is_statement = owner in ("statements", "")  # core/statements.py calls its own by name
        if is_statement and method == "insert":
            yield function, node, _MARKED
        elif method in _CONDITION_AT and not _NOT_TABLES.fullmatch(owner):
            place = _CONDITION_AT[method] + is_statement
            named = [each.value for each in node.keywords if each.arg in ("when", "guard")]
            for condition in node.args[place : place + 1] + named:
                yield function, condition, _ALWAYS_TRUE if method == "checking" else _NO_CONDITION
    for child in ast.iter_child_nodes(node):
        yield from conditions_in(child, function)


def _marked_inserts_overwriting():
    """PartiQL has no unconditional insert, so the model makes a put of one that ends in a space."""
    real = Tables.answer

    def answer(tables, operation, request):
        status, reply = real(tables, operation, request)
        for sent, result in zip(
            request.get("Statements", ()), reply.get("Responses", ()), strict=False
        ):
            if sent["Statement"].endswith(" ") and result.pop("Error", None):
                table, *names = re.findall(r"""["'](.+?)["']""", sent["Statement"])
                item = dict(zip(names, sent["Parameters"], strict=True))
                real(tables, "PutItem", {"TableName": table, "Item": item})
        return status, reply

    return patch.object(Tables, "answer", answer)


def _nested(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _place(code):
    return code.co_qualname, code.co_firstlineno, code.co_freevars
