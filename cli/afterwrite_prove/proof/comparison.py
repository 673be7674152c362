"""How a run's effects differ from the clean run's, less what two clean runs disagree on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from afterwrite_prove.proof.clock import Moment, moment_in
from afterwrite_prove.proof.effects import Fields, Outcome, Thing

_ANY = "<varies>"
_LONGEST = 200
_EMPTY = ("null", '""')

Frozen = tuple[tuple[str, str], ...]


class Difference(NamedTuple):
    shape: str  # missing, repeated, extra, changed, or altered: changed, and with no key to go by
    resource: str
    key: str | None
    path: str | None
    words: str
    value: str | None = None  # the wrong one, as it is shown


class Expected:
    """One resource's contents, from two clean runs. Repeats that agree in `id_field` count once."""

    def __init__(self, resource: str, runs: tuple[Outcome, Outcome], id_field: str | None) -> None:
        self._resource, self._id_field = resource, id_field
        first, second = (run.effects.get(resource, []) for run in runs)
        self.has_ids = any(self._id_in(thing.fields) for thing in first)
        keyed = [{key: fields for key, fields in run if key} for run in (first, second)]
        self._keyed = {key: fields for key, fields in keyed[0].items() if key in keyed[1]}
        self._varying = {key: _changed(its, keyed[1][key]) for key, its in self._keyed.items()}
        self._moments: dict[tuple[str, str], Moment] = {
            (key, path): moment
            for key, paths in self._varying.items()
            for path in paths
            if (moment := moment_in(self._keyed[key].get(path), keyed[1][key].get(path), runs))
        }
        # A time or an id may be any, but one that both clean runs set must be set.
        self._filled = {
            key: _filled(its) & _filled(keyed[1][key]) for key, its in self._keyed.items()
        }
        # Messages, and items whose keys vary, can only be counted.
        loose = [[t.fields for t in run if t.key not in self._keyed] for run in (first, second)]
        values = [_values(run) for run in loose]
        self._steady = {
            path: values[0][path].keys() & values[1][path].keys()
            for path in values[0].keys() | values[1].keys()
            if values[0][path] != values[1][path]
        }
        self._loose = self._count(loose[0])
        self._by_count = any(key not in self._keyed for key in keyed[0])

    def left_out(self) -> list[str]:
        paths = set(self._steady).union(*self._varying.values())
        counted = [
            f"the keys of {self._resource} (its items are compared by count)"
        ] * self._by_count
        return [f"{self._resource}.{path}" for path in sorted(paths)] + counted

    def differences(self, run: Outcome) -> Iterator[Difference]:
        found = run.effects.get(self._resource, [])
        keyed = {key: fields for key, fields in found if key in self._keyed}
        for key, due in self._keyed.items():
            if key not in keyed:
                words = f"{self._resource} has no {key}, and should."
                yield Difference("missing", self._resource, key, None, words)
                continue
            own, varying = keyed[key], self._varying[key]
            wrong = (_changed(due, own) - varying) | (self._filled[key] - _filled(own))
            for path in varying & own.keys():
                if (moment := self._moments.get((key, path))) and not moment.fits(own[path], run):
                    wrong.add(path)
            for path in sorted(wrong):
                contrast = _contrast(path, own, due, is_rough=(key, path) in self._moments)
                words = f"In {self._resource} {key}, {contrast}."
                yield Difference("changed", self._resource, key, path, words, own.get(path))
        loose = [thing for thing in found if thing.key not in self._keyed]
        yield from self._by_counting(loose)

    def _by_counting(self, things: list[Thing]) -> Iterator[Difference]:
        resource, found = self._resource, self._count([thing.fields for thing in things])
        keys = {self._masked(thing.fields): thing.key for thing in things}
        missing = list(self._loose - found)
        for each in found - self._loose:
            if each in self._loose:
                words = self._counted(each, found)
                yield Difference("repeated", resource, keys[each], None, words)
            elif missing:
                own = dict(each)
                due = dict(min(missing, key=lambda other: len(_changed(dict(other), own))))
                missing.remove(tuple(due.items()))
                for path in sorted(_changed(due, own)):
                    words = f"In {resource} {_brief(each)}, {_contrast(path, own, due)}."
                    yield Difference("altered", resource, keys[each], path, words)
            else:
                words = f"{resource} has {_brief(each)}, and should not."
                yield Difference("extra", resource, keys[each], None, words)
        for each in missing:
            yield Difference("missing", resource, None, None, self._counted(each, found))

    def _count(self, things: list[Fields]) -> Counter[Frozen]:
        distinct = {(self._masked(its), self._id_in(its) or n): 0 for n, its in enumerate(things)}
        return Counter(masked for masked, _ in distinct)

    def _id_in(self, fields: Fields) -> tuple[str, ...]:
        """The field may be named by the end of its path: `id` for `Detail.id`."""
        if not self._id_field:
            return ()
        end = f".{self._id_field}".casefold()
        ends = (end, f"{end}.stringvalue")  # a message's attribute
        return tuple(
            v
            for path, v in fields.items()
            if f".{path}".casefold().endswith(ends) and v not in _EMPTY
        )

    def _counted(self, thing: Frozen, found: Counter[Frozen]) -> str:
        due = self._loose[thing]
        return f"{self._resource} has {found[thing]} of {_brief(thing)}, and should have {due}."

    def _masked(self, fields: Fields) -> Frozen:
        steady = self._steady
        masked = {p: v if p not in steady or v in steady[p] else _ANY for p, v in fields.items()}
        return tuple(sorted(masked.items()))


class Reference:
    """What every resource should hold. `repeats_ok` gives the id fields, by resource."""

    def __init__(self, first: Outcome, second: Outcome, repeats_ok: Mapping[str, str]) -> None:
        self._runs = first, second
        self._expected = {
            name: Expected(name, self._runs, repeats_ok.get(name))
            for name in sorted(first.effects.keys() | second.effects.keys())
        }

    def left_out(self) -> list[str]:
        return [each for expected in self._expected.values() for each in expected.left_out()]

    def has_ids(self, resource: str) -> bool:
        return resource in self._expected and self._expected[resource].has_ids

    def differences(self, run: Outcome) -> Iterator[Difference]:
        for name in sorted(self._expected.keys() | run.effects.keys()):
            expected = self._expected.get(name) or Expected(name, self._runs, None)
            yield from expected.differences(run)


def brief(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _changed(one: Fields, other: Fields) -> set[str]:
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}


def _filled(fields: Fields) -> set[str]:
    return {path for path, value in fields.items() if value not in _EMPTY}


def _values(things: list[Fields]) -> defaultdict[str, Counter[str]]:
    values = defaultdict[str, Counter[str]](Counter)
    for fields in things:
        for path, value in fields.items():
            values[path][value] += 1
    return values


def _contrast(path: str, found: Fields, due: Fields, *, is_rough: bool = False) -> str:
    now, right = (brief(fields.get(path, "absent")) for fields in (found, due))
    return f"{path} is {now} and should be {'about ' * is_rough}{right}"


def _brief(thing: Frozen) -> str:
    return brief("{" + ", ".join(f"{p}: {value}" for p, value in thing if value != "{}") + "}")
