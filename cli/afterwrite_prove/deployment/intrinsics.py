"""CloudFormation's parameters, conditions and intrinsic functions."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from afterwrite_prove.errors import NotLoaded, NotModelled
from afterwrite_prove.names import ACCOUNT, REGION, STACK, Json, arn, listed, queue_url, stream_arn

_PSEUDO: Json = {
    "AWS::StackName": STACK,
    "AWS::StackId": arn("cloudformation", f"stack/{STACK}/1"),
    "AWS::Region": REGION,
    "AWS::AccountId": ACCOUNT,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
    "AWS::NotificationARNs": [],
    "AWS::NoValue": None,
}
# The property that names a resource, and its ARN. What Ref gives is in `_attribute`.
_NAMED = {
    "AWS::DynamoDB::Table": ("TableName", arn("dynamodb", "table/{}")),
    "AWS::DynamoDB::GlobalTable": ("TableName", arn("dynamodb", "table/{}")),
    "AWS::SQS::Queue": ("QueueName", arn("sqs", "{}")),
    "AWS::SNS::Topic": ("TopicName", arn("sns", "{}")),
    "AWS::S3::Bucket": ("BucketName", "arn:aws:s3:::{}"),
    "AWS::Events::EventBus": ("Name", arn("events", "event-bus/{}")),
    "AWS::Lambda::Function": ("FunctionName", arn("lambda", "function:{}")),
}
_SHORTEST_NAME = 3
_LOOKUP = re.compile(r"\{\{resolve:[^{}]*?([\w.-]+):*\}\}")
_MAKES_OTHERS = re.compile("^Ignored::|Api$|::Function$|::StateMachine$")


def as_text(value: Any) -> str:
    """A value as CloudFormation passes it on."""
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class Resolver:
    """One template's values. A resource that it does not name is named by its id."""

    def __init__(self, template: Json, chosen: Mapping[str, Any]) -> None:
        self.template = template
        self.ids: dict[str, str] = {}  # where a resource does not go by its logical id
        self.missing: set[str] = set()  # parameters that were needed, and have no value
        self._declared: Json = template.get("Parameters", {})
        chosen = {name: value for name, value in chosen.items() if name in self._declared}
        defaults = {n: its["Default"] for n, its in self._declared.items() if "Default" in its}
        self.parameters = {n: as_text(value) for n, value in (defaults | chosen).items()}
        for name in chosen:
            allowed = [as_text(each) for each in self._declared[name].get("AllowedValues", [])]
            if allowed and self.parameters[name] not in [*allowed, name]:
                raise NotLoaded(f"The parameter {name} must be one of: {', '.join(allowed)}")

    def existing(self, *kinds: str) -> list[str]:
        """The logical ids of the resources of those types whose conditions hold."""
        return [
            name
            for name, resource in self.template["Resources"].items()
            if resource["Type"] in kinds
            and ("Condition" not in resource or self._holds(resource["Condition"]))
        ]

    def resources(self, *kinds: str) -> dict[str, Json]:
        """The properties of each one that exists, by id."""
        return {self.ids.get(name, name): self.properties(name) for name in self.existing(*kinds)}

    def properties(self, logical_id: str) -> Json:
        return dict(self.resolve(self.template["Resources"][logical_id].get("Properties") or {}))

    def name(self, logical_id: str) -> str:
        resource, own = self.template["Resources"][logical_id], self.ids.get(logical_id, logical_id)
        naming, _ = _NAMED.get(resource["Type"], ("", ""))
        if given := self.resolve((resource.get("Properties") or {}).get(naming)):
            return str(given)
        is_plain = naming != "FunctionName" and len(own) >= _SHORTEST_NAME
        return own if is_plain or not naming else f"{STACK}-{own}"

    def output(self, stack: str, name: str) -> Any:
        """An output of a nested stack. Where that is not known, its name stands for it."""
        return name

    def imported(self, export: str) -> Any:
        """Another stack's export. Where that is not known, its name stands for it."""
        return export

    def resolve(self, node: Any) -> Any:
        if isinstance(node, list):
            return [value for value in map(self.resolve, node) if value is not None]
        if not isinstance(node, dict):
            return _without_lookups(node)
        match list(node.items()):
            case [("Ref", name)]:
                return self._reference(name)
            case [("Condition", str(name))]:
                return self._holds(name)
            case [("Fn::If", [condition, then, otherwise])]:
                return self.resolve(then if self._holds(condition) else otherwise)
            case [(str(name), arguments)] if name.startswith("Fn::"):
                return _without_lookups(self._call(name, listed(self.resolve(arguments))))
        resolved = {name: self.resolve(inner) for name, inner in node.items()}
        return {name: value for name, value in resolved.items() if value is not None}

    def _holds(self, condition: str) -> bool:
        return bool(self.resolve(self.template["Conditions"][condition]))

    def _call(self, function: str, given: list[Any]) -> Any:
        functions: dict[str, Callable[[], Any]] = {
            "Fn::Equals": lambda: as_text(given[0]) == as_text(given[1]),
            "Fn::Not": lambda: not given[0],
            "Fn::And": lambda: all(given),
            "Fn::Or": lambda: any(given),
            "Fn::GetAtt": lambda: self._reference(".".join(given)),
            "Fn::Sub": lambda: self._substitute(*given),
            "Fn::Join": lambda: given[0].join(map(as_text, given[1])),
            "Fn::Split": lambda: given[1].split(given[0]),
            "Fn::Select": lambda: given[1][int(given[0])],
            "Fn::FindInMap": lambda: self._find(*given),
            "Fn::Length": lambda: len(given),
            "Fn::ToJsonString": lambda: json.dumps(given[0]),
            "Fn::Base64": lambda: base64.b64encode(given[0].encode()).decode(),
            "Fn::GetAZs": lambda: [f"{REGION}{zone}" for zone in "abc"],
            "Fn::ImportValue": lambda: self.imported(given[0]),
        }
        if function not in functions:
            raise NotModelled(f"The template uses {function}, which is not modelled.")
        try:
            return functions[function]()
        except (LookupError, ValueError):
            if self.missing:  # go on, so that all that are missing are named at once
                return function
            raise

    def _find(self, name: str, top: Any, second: Any, options: Json | None = None) -> Any:
        rows = {as_text(key): row for key, row in self.template["Mappings"][name].items()}
        row = {as_text(key): value for key, value in rows.get(as_text(top), {}).items()}
        return row.get(second, options["DefaultValue"]) if options else row[as_text(second)]

    def _substitute(self, text: str, given: Json | None = None) -> str:
        def value(found: re.Match[str]) -> str:
            name = found[1].strip()
            if name.startswith("!"):
                return f"${{{name[1:]}}}"
            return as_text(given[name] if given and name in given else self._reference(name))

        return re.sub(r"\$\{(.+?)\}", value, text)

    def _reference(self, reference: str) -> Any:
        if reference in _PSEUDO:
            return _PSEUDO[reference]
        if reference in self._declared:
            return self._parameter(reference)
        logical_id, _, attribute = reference.partition(".")
        if logical_id not in self.template["Resources"]:
            if not self._may_be_made_by_sam(logical_id):
                raise NotLoaded(f"The template refers to {logical_id}, which it does not declare.")
            return reference
        return self._attribute(logical_id, attribute)

    def _attribute(self, logical_id: str, attribute: str) -> Any:
        """With no attribute, what Ref gives."""
        kind, name = self.template["Resources"][logical_id]["Type"], self.name(logical_id)
        if attribute.startswith("Outputs."):
            return self.output(logical_id, attribute.removeprefix("Outputs."))
        if kind in ("AWS::Lambda::Alias", "AWS::Lambda::Version"):
            return self.resolve(
                self.template["Resources"][logical_id]["Properties"]["FunctionName"]
            )
        if kind not in _NAMED:
            is_arn = attribute == "Arn" and kind.startswith("AWS::")
            return arn(kind.split("::")[1].lower(), name) if is_arn else name
        match kind, attribute:
            case (_, "Arn" | "TopicArn") | ("AWS::SNS::Topic", ""):
                return _NAMED[kind][1].format(name)
            case "AWS::SQS::Queue", "" | "QueueUrl":
                return queue_url(name)
            case _, "StreamArn":
                return stream_arn(name)
        return name

    def _may_be_made_by_sam(self, logical_id: str) -> bool:
        """For what was left out of the translation, such as an API, its stage or an alias."""
        resources = self.template["Resources"].items()
        makers = [name for name, its in resources if _MAKES_OTHERS.search(its["Type"])]
        return logical_id.startswith(("Serverless", *makers))

    def _parameter(self, name: str) -> str | list[str]:
        if name not in self.parameters:
            self.missing.add(name)
        kind, value = self._declared[name].get("Type", ""), self.parameters.get(name, name)
        is_list = kind == "CommaDelimitedList" or kind.startswith("List<")
        return [each.strip() for each in value.split(",")] if is_list else value


def _without_lookups(value: Any) -> Any:
    """What is looked up at deployment, as in {{resolve:ssm:/shop/Bus}}, is its last word: Bus."""
    return _LOOKUP.sub(r"\1", value) if isinstance(value, str) and "{{" in value else value
