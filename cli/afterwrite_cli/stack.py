"""Read a deployed stack, local or on AWS: its resources, settings and functions."""

import base64
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import boto3
import typer
from botocore.config import Config
from pydantic.alias_generators import to_snake

from afterwrite.core import aws
from afterwrite.core.batching import in_parallel
from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import STACK_NAME, Home
from afterwrite_cli.menu import requirement
from afterwrite_cli.output import Refusal
from afterwrite_cli.places import FailurePlaces, find_failure_places

StackName = Annotated[
    str | None,
    typer.Option("--stack", metavar="NAME", help="Act on this AWS stack, not the local one."),
]

_LONGEST_FUNCTION_SECONDS = 900
_CATCH_UP_SECONDS = 60


@dataclass(frozen=True)
class Invocation:
    response: Any
    failed: bool
    logs: str


@dataclass(frozen=True)
class Stack:
    name: str
    emulator: Emulator | None = None  # None on AWS

    @cached_property
    def outputs(self) -> dict[str, str]:
        listed = self._description.get("Outputs", [])
        return {output["OutputKey"]: output["OutputValue"] for output in listed}

    @cached_property
    def parameters(self) -> dict[str, str]:
        listed = self._description.get("Parameters", [])
        return {given["ParameterKey"]: given["ParameterValue"] for given in listed}

    def resources(self, kind: str) -> dict[str, str]:
        """Give the physical ids of one CloudFormation type's resources, by logical id."""
        return {
            resource["LogicalResourceId"]: resource["PhysicalResourceId"]
            for resource in self._resources
            if resource["ResourceType"] == kind and "PhysicalResourceId" in resource
        }

    @property
    def functions(self) -> dict[str, str]:
        return self.resources("AWS::Lambda::Function")

    @property
    def queues(self) -> dict[str, str]:
        return self.resources("AWS::SQS::Queue")

    def environment(self, function: str) -> dict[str, str]:
        """Give one function's variables."""
        return dict(self.configurations[function].get("Environment", {}).get("Variables", {}))

    @cached_property
    def configurations(self) -> dict[str, dict[str, Any]]:
        """Each function's configuration as Lambda has it, by logical id."""
        read = aws.client("lambda").get_function_configuration
        found = in_parallel(lambda name: read(FunctionName=name), list(self.functions.values()))
        return dict(zip(self.functions, found, strict=True))

    @cached_property
    def settings(self) -> dict[str, str]:
        """Every function's variables together, for a `Settings.load`.

        A parameter or output FooBar stands in for a FOO_BAR that no deployed function has.
        """
        declared = self.parameters | self.outputs
        settings = {to_snake(name).upper(): value for name, value in declared.items()}
        for function in self.functions:
            settings |= self.environment(function)
        return settings

    def catch_up(self) -> None:
        """On the local stack, wait for what was written to take effect."""
        if self.emulator:
            self.emulator.drain(_CATCH_UP_SECONDS)

    def mappings(self, function: str) -> list[dict[str, Any]]:
        """List the event source mappings that invoke a function."""
        return list(self._mappings[function])

    @cached_property
    def failure_places(self) -> FailurePlaces:
        return find_failure_places(self)

    def require_function(self, function: str) -> None:
        """Refuse a name that is none of the stack's functions, and list those that are."""
        if function not in self.functions:
            raise Refusal(f"No function {function}. There are: {', '.join(sorted(self.functions))}")

    def invoke(self, function: str, event: object) -> Invocation:
        """Invoke a function once, and wait for it to end."""
        self.require_function(function)
        reply = self._patient_lambda.invoke(
            FunctionName=self.functions[function], Payload=payload(event), LogType="Tail"
        )
        logs = base64.b64decode(reply.get("LogResult", "")).decode(errors="replace")
        return Invocation(
            json.loads(reply["Payload"].read() or "null"), "FunctionError" in reply, logs
        )

    @cached_property
    def _mappings(self) -> dict[str, list[dict[str, Any]]]:
        """One listing for the account, which also finds those that lead to an alias."""
        pages = aws.client("lambda").get_paginator("list_event_source_mappings")
        every = list(pages.paginate().search("EventSourceMappings"))
        return {
            function: [its for its in every if its["FunctionArn"].split(":")[6] == name]
            for function, name in self.functions.items()
        }

    @cached_property
    def _description(self) -> dict[str, Any]:
        return dict(aws.client("cloudformation").describe_stacks(StackName=self.name)["Stacks"][0])

    @cached_property
    def _resources(self) -> list[dict[str, Any]]:
        pages = aws.client("cloudformation").get_paginator("list_stack_resources")
        return list(pages.paginate(StackName=self.name).search("StackResourceSummaries"))

    @cached_property
    def _patient_lambda(self) -> Any:
        config = Config(read_timeout=_LONGEST_FUNCTION_SECONDS, retries={"total_max_attempts": 1})
        return boto3.client("lambda", config=config)


def connect(name: str | None) -> Stack:
    """Open the AWS stack of that name, or with no name the local stack. Only a name reaches AWS."""
    stack = connect_local(Home.default()) if name is None else Stack(name)
    if (part := requirement.get()) and not stack.functions.keys() & part.functions:
        raise Refusal(f"The stack {stack.name} has no {part.name}. {part.switch} turns it on.")
    return stack


def connect_local(home: Home) -> Stack:
    """Open the running local stack, and point this process's AWS calls at it."""
    emulator = Emulator(home)
    if home.is_new:
        raise Refusal(
            f"There is no local stack in {home.path}. Start one with: afterwrite up. "
            "For one that you started in another folder, go there or set AFTERWRITE_HOME."
        )
    if not emulator.is_running():
        raise Refusal("The local stack is not running. Start it with: afterwrite up")
    emulator.capture_this_process()
    return Stack(STACK_NAME, emulator)


def payload(event: object) -> bytes:
    """Encode an event as the smallest JSON, since Lambda takes only 6 MB."""
    text = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # which is JSON's escape for a lone surrogate


def queue_depth(url: str) -> int:
    """Count a queue's messages, including those that are delayed or being handled."""
    names = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]
    attributes = aws.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=names)
    return sum(int(attributes["Attributes"].get(name, 0)) for name in names)
