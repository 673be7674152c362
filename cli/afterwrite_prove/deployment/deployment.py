"""The resources of one project under one choice of parameters, by logical id."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from afterwrite_prove.deployment import outside
from afterwrite_prove.deployment.code import folder_among
from afterwrite_prove.deployment.intrinsics import as_text
from afterwrite_prove.deployment.roles import Roles
from afterwrite_prove.deployment.stacks import Stacks
from afterwrite_prove.deployment.translation import translated
from afterwrite_prove.errors import NotLoaded, NotModelled
from afterwrite_prove.names import Json, arn, chosen_among, last_name, stream_arn
from afterwrite_prove.templates import templates_at

_VIEWS = ("KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE", "NEW_AND_OLD_IMAGES")


class Code(NamedTuple):
    handler: str
    folder: Path
    layers: tuple[Path, ...]
    inline: str | None


class Deployment:
    """What CloudFormation would make of a template. Resources of other types are ignored.

    `template` is a file, a folder such as `cdk.out`, or plain CloudFormation as a dict.
    `tables` declares those of other stacks, as in {"Orders": "id"}. The first feeds the one
    stream that comes from outside, and `feeds` says which table each function reads if there are
    several. `variables` go to every function, over the template's own.
    """

    def __init__(
        self,
        template: Path | str | Json,
        parameters: Mapping[str, Any] | None = None,
        *,
        tables: Mapping[str, str] | None = None,
        feeds: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        chosen, self._variables = parameters or {}, dict(variables or {})
        if isinstance(template, dict):
            templates = {Path("template").resolve(): template}
        else:
            templates = {p.resolve(): translated(p, chosen) for p in templates_at(Path(template))}
        self.path = next(iter(templates))
        self._declared = {name: outside.table_with(keys) for name, keys in (tables or {}).items()}
        self.name = cache(self._name)
        self.allows = cache(self._allows)
        self.code = cache(self._code)
        try:
            self._stacks = Stacks(templates, chosen)
            self.parameters = self._stacks.roots[0].parameters
            self._read()
            self._require_parameters()
            self._connect(feeds or {})
            self._check_streams()
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise NotLoaded(f"The template {self.path.name} did not load: {error!r}") from None

    def _read(self) -> None:
        of_type = self._stacks.resources
        self.tables = of_type("AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable")
        if own := [table for table in self._declared if table in self._stacks.owners]:
            raise NotLoaded(f"--table is for another stack's table, and {own[0]} is in this one.")
        self.tables |= self._declared
        self.queues = of_type("AWS::SQS::Queue")
        self.buckets = of_type("AWS::S3::Bucket")
        self.topics = of_type("AWS::SNS::Topic")
        self.subscriptions = of_type("AWS::SNS::Subscription")
        self.buses = of_type("AWS::Events::EventBus")
        self.pipes = of_type("AWS::Pipes::Pipe")
        self.rules = of_type("AWS::Events::Rule")
        self.schedules = of_type("AWS::Scheduler::Schedule")
        self.mappings = of_type("AWS::Lambda::EventSourceMapping")
        self.functions = of_type("AWS::Lambda::Function")
        self.unread_stacks = self._stacks.unread
        self._by_name = {self.name(function): function for function in self.functions}
        self._layers = of_type("AWS::Lambda::LayerVersion")
        self._roles = Roles(self._stacks)
        self.async_settings = {
            self.function_of(settings["FunctionName"]): settings
            for settings in of_type("AWS::Lambda::EventInvokeConfig").values()
        }
        self.environment = {
            name: value for each in self.functions for name, value in self.variables(each).items()
        }

    def _require_parameters(self) -> None:
        """One that only names a mapping's stream or queue needs no value."""
        sources = {mapping.get("EventSourceArn") for mapping in self.mappings.values()}
        missing = sorted({name for stack in self._stacks for name in stack.missing} - sources)
        if missing:
            settings = " ".join(f"--set {name}=value" for name in missing)
            have = "parameters have" if len(missing) > 1 else "parameter has"
            raise NotLoaded(f"{len(missing)} {have} no default. Set them: {settings}")
        for function in self.functions.values():
            function["Timeout"] = int(function.get("Timeout", 3))

    def _connect(self, feeds: Mapping[str, str]) -> None:
        """Give each mapping the ARN of what it reads, and declare the queues of other stacks."""
        names = {each: self.name(t) for t in self.tables for each in (t, self.name(t))}
        unfed = []
        for mapping in self.mappings.values():
            if source := outside.source_of(mapping, names):
                mapping["EventSourceArn"] = source
            else:
                unfed.append(mapping)
            if (
                ":sqs:" in (source or "")
                and self.resource_named(queue := last_name(source or "")) is None
            ):
                self.queues[queue] = {}
        if self._declared and not feeds and len({m["EventSourceArn"] for m in unfed}) == 1:
            feeds = {self.reader_of(m) or "": next(iter(self._declared)) for m in unfed}
        readers = [self.reader_of(mapping) or "" for mapping in unfed]
        fed = {
            chosen_among(readers, function, "function with a stream from outside"): table
            for function, table in feeds.items()
        }
        self.unfed: list[str] = []  # functions whose stream's table is unknown
        for mapping, function in zip(unfed, readers, strict=True):
            if function in fed:
                table = chosen_among(self.tables, fed[function], "table")
                mapping["EventSourceArn"] = stream_arn(self.name(table))
            elif function:
                self.unfed.append(function)

    def _check_streams(self) -> None:
        """As CloudFormation would."""
        read = {mapping.get("EventSourceArn") for mapping in self.mappings.values()}
        for table, settings in self.tables.items():
            view = settings.get("StreamSpecification", {}).get("StreamViewType")
            if view not in _VIEWS and (view or stream_arn(self.name(table)) in read):
                raise NotLoaded(
                    f"The stream of {table} needs a StreamSpecification whose StreamViewType is "
                    f"one of: {', '.join(_VIEWS)}"
                )

    def _name(self, resource: str) -> str:
        """What AWS calls it. One from another stack has only that name."""
        return self._stacks.name(resource) if resource in self._stacks.owners else resource

    def resource_named(self, name: str) -> str | None:
        """The logical id of the table, queue, topic, bucket or bus that AWS calls so."""
        resources = (*self.tables, *self.queues, *self.topics, *self.buckets, *self.buses)
        return next((each for each in resources if self.name(each) == name), None)

    def variables(self, function: str) -> dict[str, str]:
        declared = self.functions[function].get("Environment", {}).get("Variables", {})
        return {name: as_text(value) for name, value in declared.items()} | self._variables

    def function_of(self, name_or_arn: str) -> str | None:
        """The logical id, if the function is this project's."""
        return self._by_name.get(name_or_arn.rpartition("function:")[2].partition(":")[0])

    def reader_of(self, mapping: Json) -> str | None:
        """The logical id of a mapping's function."""
        return self.function_of(mapping["FunctionName"])

    def function_arn(self, function: str) -> str:
        return arn("lambda", f"function:{self.name(function)}")

    def runtime(self, function: str) -> str:
        return str(self.functions[function].get("Runtime", "a container image"))

    def _allows(self, function: str, action: str, resource: str) -> bool:
        return self._roles.allows(self.functions[function]["Role"], action, resource)

    def _code(self, function: str) -> Code:
        settings = self.functions[function]
        if not (runtime := self.runtime(function)).startswith("python"):
            raise NotModelled(f"{function} runs on {runtime}. Only Python functions are modelled.")
        code = settings["Code"]
        inline = code.get("ZipFile") if isinstance(code, dict) else None
        folder = self.path.parent if inline else folder_among(settings["Places"])
        if folder is None:
            raise NotLoaded(f"{function} did not load: its code is in no folder or archive here.")
        named = [last_name(layer) for layer in reversed(settings.get("Layers", []))]
        layers = (folder_among(self._layers[n]["Places"]) for n in named if n in self._layers)
        return Code(settings["Handler"], folder, tuple(filter(None, layers)), inline)
