"""Work out what the template makes of a set of parameters, deployed or not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from afterwrite.core.items import Item


class TableUse(NamedTuple):
    """A table that the stack uses."""

    logical_id: str
    needs: Item  # the template's properties for it
    name: str | None  # None if the stack has yet to create it
    is_adopted: bool

    @property
    def stream_parameter(self) -> str:
        return f"Existing{self.logical_id.removesuffix('Table')}StreamArn"


class Trigger(NamedTuple):
    """A stream or queue that invokes a function."""

    function: str
    table: str | None  # its logical id; None for a queue
    concurrency: int  # for a stream, that of one shard


@dataclass(frozen=True)
class Deployment:
    template: Mapping[str, Any]
    parameters: Mapping[str, str]
    deployed: Mapping[str, str]  # physical ids by logical id; empty before the first deploy

    def has(self, logical_id: str) -> bool:
        """Say whether these parameters deploy a resource."""
        condition = self.template["Resources"][logical_id].get("Condition")
        return condition is None or bool(self.value({"Condition": condition}))

    @property
    def tables(self) -> list[TableUse]:
        """The tables of the parts that are on, whether the stack's own or existing ones."""
        uses = []
        for logical_id, needs in self._of_type("AWS::DynamoDB::Table").items():
            parameter = f"Existing{logical_id}"
            if replace(self, parameters={**self.parameters, parameter: ""}).has(logical_id):
                adopted = self.parameters.get(parameter)
                name = adopted or self.deployed.get(logical_id)
                uses.append(TableUse(logical_id, needs, name, bool(adopted)))
        return uses

    @property
    def triggers(self) -> list[Trigger]:
        """The streams and queues that invoke the deployed functions."""
        functions = self._of_type("AWS::Serverless::Function")
        return [
            self._trigger(function, event["Properties"])
            for function in filter(self.has, functions)
            for event in functions[function].get("Events", {}).values()
            if event["Type"] in ("DynamoDB", "SQS")
        ]

    def value(self, given: Any) -> Any:
        """Evaluate a reference to a parameter, a condition or a plain value."""
        match given:
            case {"Ref": name}:
                return self.parameters[name]
            case {"Condition": name}:
                return self.value(self.template["Conditions"][name])
            case {"Fn::Equals": [left, right]}:
                return self.value(left) == self.value(right)
            case {"Fn::Not": [condition]}:
                return not self.value(condition)
            case {"Fn::And": conditions}:
                return all(map(self.value, conditions))
            case {"Fn::Or": conditions}:
                return any(map(self.value, conditions))
        return given

    def _trigger(self, function: str, event: Item) -> Trigger:
        if "Queue" in event:
            # The one queue with no limit is the reminder job's, which has one run at a time.
            most = event.get("ScalingConfig", {}).get("MaximumConcurrency", 1)
            return Trigger(function, None, int(self.value(most)))
        _, own_stream, _ = event["Stream"]["Fn::If"]
        return Trigger(function, own_stream["Fn::GetAtt"][0], 1)

    def _of_type(self, kind: str) -> dict[str, Item]:
        resources = self.template["Resources"].items()
        return {name: found["Properties"] for name, found in resources if found["Type"] == kind}
