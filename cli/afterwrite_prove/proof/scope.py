"""What a proof is about: the project, the writes, and which functions are judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.names import Json, chosen_among
from afterwrite_prove.proof.writes import Write
from afterwrite_prove.triggers.mapping import is_enabled


@dataclass
class Scope:
    deployment: Deployment
    writes: dict[int, Write]
    stubs: Mapping[str, Json]
    left_out: dict[str, str] = field(default_factory=dict)  # why, by function
    turned_on: set[str] = field(default_factory=set)  # functions whose mappings are disabled

    @classmethod
    def of(
        cls,
        deployment: Deployment,
        writes: dict[int, Write],
        stubs: Mapping[str, Json],
        only: Sequence[str],
    ) -> "Scope":
        """A disabled mapping is turned on if `only` names it, or if the project has no other."""
        scope, functions = cls(deployment, writes, stubs), deployment.functions
        chosen = {chosen_among(functions, each, "function", deployment.name) for each in only}
        mappings = deployment.mappings.values()
        disabled = scope.readers - {deployment.reader_of(m) for m in mappings if is_enabled(m)}
        scope.turned_on = disabled if disabled == scope.readers else disabled & chosen
        for function in functions:
            if chosen and function not in chosen:
                scope.left_out[function] = "--only does not name it"
            elif not (runtime := deployment.runtime(function)).startswith("python"):
                scope.left_out[function] = f"it runs on {runtime}, and only Python is modelled"
            elif function in disabled - scope.turned_on:
                scope.left_out[function] = "its mapping is disabled. --only turns it on"
        return scope

    @property
    def readers(self) -> set[str]:
        """The stream and queue functions."""
        return set(filter(None, map(self.deployment.reader_of, self.deployment.mappings.values())))

    @property
    def scheduled(self) -> set[str]:
        """The functions that a schedule starts, and no mapping."""
        stack = self.deployment
        targets = [schedule["Target"] for schedule in stack.schedules.values()]
        for rule in stack.rules.values():
            targets += rule.get("Targets", []) if "ScheduleExpression" in rule else []
        return set(filter(None, (stack.function_of(t["Arn"]) for t in targets))) - self.readers
