"""The list of guards is whole. Only `make guards` removes each one and runs its test."""

import ast
import re
from pathlib import Path

from tests.guards.removal import LAYER, conditions_in, guards

ROOT = Path(__file__).parents[2]
_WRITES = r"\b(put|update|delete|batch_write)_item\b|transact_write_items|execute_(stat|trans)"


def _exists(test):
    file, _, name = test.partition("[")[0].partition("::")
    return f"\ndef {name}(" in (ROOT / file).read_text("utf-8")


def test_every_guard_names_a_test():
    assert [name for name, its in guards().items() if not (its.test and _exists(its.test))] == []


def test_every_write_to_dynamodb_goes_through_the_methods_that_are_searched_for():
    deployed = [*LAYER.rglob("*.py"), *(ROOT / "functions").rglob("*.py")]
    writers = {path for path in deployed if re.search(_WRITES, path.read_text("utf-8"))}
    assert writers == {LAYER / "core/table.py", LAYER / "core/statements.py"}


def test_each_way_to_write_a_condition_is_found():
    source = """
def write():
    table.put(item, by_place)
    table.deleting(key, when=by_name)
    statements.update(table, key, values, of_a_statement)
    statements.insert(table, item)
    table.put(item)
    a_dict.update(values)
"""
    found = [ast.unparse(node) for _, node, _ in conditions_in(ast.parse(source))]
    assert found == ["by_place", "by_name", "of_a_statement", "statements.insert(table, item)"]
