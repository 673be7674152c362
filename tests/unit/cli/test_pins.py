"""Tables that must go back in time together."""

from types import SimpleNamespace

import pytest

from afterwrite_cli.ops import pins
from afterwrite_cli.output import Refusal

NAMES = ("Tenants", "Ledger", "Chats", "Inbox", "Deliveries")
STACK = SimpleNamespace(outputs={f"{name}Table": f"live-{name}" for name in NAMES})


@pytest.fixture(autouse=True)
def readied(monkeypatch):
    tables = []
    monkeypatch.setattr(pins, "_ready", lambda table, *_: tables.append(table))
    monkeypatch.setattr(pins, "_describe", lambda table: {"LatestStreamArn": f"{table}/stream"})
    return tables


@pytest.mark.parametrize(
    ("chosen", "cure"),
    [
        ({"Tenants": "old"}, "Tenants=TABLE Ledger=TABLE"),
        ({"Tenants": "old", "Ledger": None}, "Tenants=TABLE Ledger=TABLE"),
        ({"Tenants": "old", "Ledger": "live-Ledger"}, "Tenants=TABLE Ledger=TABLE"),
        ({"Inbox": "old-1", "Chats": "old-2"}, "Chats=TABLE Inbox=TABLE Deliveries=TABLE"),
    ],
)
def test_a_table_restored_alone_is_refused_before_anything_changes(readied, chosen, cure):
    with pytest.raises(Refusal, match=cure):
        pins.pin(STACK, chosen)
    assert readied == []


@pytest.mark.parametrize(
    ("stack", "chosen"),
    [
        (STACK, {"Tenants": "old-1", "Ledger": "old-2"}),
        (STACK, {"Tenants": "live-Tenants"}),
        (SimpleNamespace(outputs={}), {"Chats": "kept"}),
    ],
)
def test_a_whole_group_the_present_table_or_a_kept_one_is_pinned(stack, chosen):
    found = pins.pin(stack, chosen)
    assert {name: found[f"Existing{name}Table"] for name in chosen} == chosen
