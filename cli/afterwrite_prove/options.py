"""The command's options that decide a verdict, which a finding's replay must repeat."""

from dataclasses import dataclass, fields
from pathlib import Path

from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import listed


@dataclass
class Options:
    """Each field has the name of its option."""

    writes: Path | None
    template: Path | None
    handler: str | None
    queue: str | None
    stubs: Path | None
    set: list[str]
    env: list[str]
    table: list[str]
    feed: list[str]
    mapping: list[str]
    only: list[str]
    repeats_ok: list[str]
    accept: list[str]

    def pairs(self, name: str) -> dict[str, str]:
        """The values of an option that takes NAME=VALUE."""
        split = [each.partition("=") for each in getattr(self, name)]
        if wrong := [key for key, equals, _ in split if not equals]:
            raise NotLoaded(f"{_flag(name)} takes NAME=VALUE, not {wrong[0]}")
        return {key.strip(): value.strip() for key, _, value in split}

    def words(self) -> list[str]:
        """As they are typed."""
        given = [(each.name, getattr(self, each.name) or []) for each in fields(self)]
        return [
            word for n, its in given for value in listed(its) for word in (_flag(n), str(value))
        ]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
