"""A project's stacks: its template with those nested in it, or all that CDK synthesized."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from afterwrite_prove.deployment.code import places_of
from afterwrite_prove.deployment.intrinsics import Resolver
from afterwrite_prove.deployment.translation import NESTED, translated
from afterwrite_prove.errors import NotLoaded, NotModelled
from afterwrite_prove.names import Json

_CODE = {"AWS::Lambda::Function": "Code", "AWS::Lambda::LayerVersion": "Content"}
_DEEPEST = 10


class Stacks:
    """The resources of several stacks, as if they were in one template.

    A resource goes by its logical id. If another stack has taken that, it goes by `Stack-Id`.
    """

    def __init__(self, templates: Mapping[Path, Json], chosen: Mapping[str, Any]) -> None:
        self.owners: dict[str, tuple[Stack, str]] = {}  # each id's stack, and logical id there
        self.unread: list[str] = []  # nested stacks whose templates are not on this machine
        declared = [name for each in templates.values() for name in each.get("Parameters", {})]
        spelled = {name.casefold(): name for name in declared}
        if unknown := [name for name in chosen if name.casefold() not in spelled]:
            there_are = ", ".join(dict.fromkeys(declared)) or "none"
            raise NotLoaded(f"The template has no parameter {unknown[0]}. It has: {there_are}")
        values = {n if n in declared else spelled[n.casefold()]: v for n, v in chosen.items()}
        self.roots = [
            Stack(self, path.name.partition(".")[0], path, template, values)
            for path, template in templates.items()
        ]

    def __iter__(self) -> Iterator["Stack"]:
        return (stack for root in self.roots for stack in root.with_nested())

    def resources(self, *kinds: str) -> dict[str, Json]:
        return {name: its for stack in self for name, its in stack.resources(*kinds).items()}

    def name(self, resource: str) -> str:
        stack, logical_id = self.owners[resource]
        return stack.name(logical_id)


class Stack(Resolver):
    def __init__(
        self,
        family: Stacks,
        label: str,
        path: Path,
        template: Json,
        chosen: Mapping[str, Any],
        depth: int = 0,
    ) -> None:
        super().__init__(template, chosen)
        self._family, self._folder, self._depth = family, path.parent, depth
        self._nested: dict[str, Stack | None] = {}
        for logical_id in template["Resources"]:
            resource = logical_id
            while resource in family.owners:
                resource = f"{label}-{resource}"
            self.ids[logical_id], family.owners[resource] = resource, (self, logical_id)

    def with_nested(self) -> Iterator["Stack"]:
        yield self
        for logical_id in self.existing(NESTED):
            if nested := self._nested_stack(logical_id):
                yield from nested.with_nested()

    def properties(self, logical_id: str) -> Json:
        """A function or a layer also gets `Places`: where on this machine its code may be."""
        resource, resolved = self.template["Resources"][logical_id], super().properties(logical_id)
        if field := _CODE.get(resource["Type"]):
            places = places_of(resolved.get(field), resource.get("Metadata", {}))
            resolved["Places"] = [self._folder / place for place in places]
        return resolved

    def output(self, stack: str, name: str) -> Any:
        if (nested := self._nested_stack(stack)) is None:
            return name
        return nested.resolve(nested.template["Outputs"][name]["Value"])

    def imported(self, export: str) -> Any:
        for stack in self._family.roots:
            for output in (
                (stack.template.get("Outputs") or {}).values() if stack is not self else ()
            ):
                if stack.resolve(output.get("Export", {}).get("Name")) == export:
                    return stack.resolve(output["Value"])
        return export

    def _nested_stack(self, logical_id: str) -> "Stack | None":
        """Read when first needed, as its parameters may come from another's outputs."""
        if logical_id not in self._nested:
            self._nested[logical_id] = self._read_nested(logical_id)
        return self._nested[logical_id]

    def _read_nested(self, logical_id: str) -> "Stack | None":
        resource = self.template["Resources"][logical_id]
        settings = resource.get("Properties", {})
        place = resource.get("Metadata", {}).get("aws:asset:path") or settings.get("TemplateURL")
        if not isinstance(place, str) or not (self._folder / place).is_file():
            self._family.unread.append(logical_id)
            return None
        if self._depth == _DEEPEST:
            raise NotLoaded(f"The stack {logical_id} is nested in itself.")
        chosen = {}
        for name, value in settings.get("Parameters", {}).items():
            chosen[name] = name  # if it comes from what is not modelled, such as a network
            with suppress(NotModelled, LookupError):
                chosen[name] = self.resolve(value)
        chosen = {name: value for name, value in chosen.items() if value is not None}
        path = self._folder / place
        template = translated(path, chosen)
        return Stack(self._family, logical_id, path, template, chosen, self._depth + 1)
