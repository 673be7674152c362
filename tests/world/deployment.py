"""template.yaml with its parameters filled in."""

import re
from fnmatch import fnmatchcase
from functools import cache

from afterwrite_cli import project
from afterwrite_cli.local import parameters

STACK, REGION, ACCOUNT = "world", "us-east-1", "123456789012"
ENDPOINT = "http://127.0.0.1:9"

_PSEUDO = {
    "AWS::StackName": STACK,
    "AWS::Region": REGION,
    "AWS::AccountId": ACCOUNT,
    "AWS::Partition": "aws",
    "AWS::URLSuffix": "amazonaws.com",
    "AWS::NoValue": None,
}


def arn(service, name):
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{name}"


@cache
def deployed(**chosen):
    return Deployment(chosen)


class Deployment:
    """A resource's physical name is its logical id."""

    def __init__(self, chosen):
        self.template = project.template()
        self.values = _PSEUDO | parameters.complete({"EnableApi": "false"} | chosen)
        self.values["EndpointUrl"] = ENDPOINT
        self.tables = self._of_type("AWS::DynamoDB::Table")
        self.queues = self._of_type("AWS::SQS::Queue")
        shared = self._resolve(self.template["Globals"]["Function"])
        self.functions = {
            name: shared | own for name, own in self._of_type("AWS::Serverless::Function").items()
        }
        # One process runs every function, so it has the variables of them all.
        self.environment = {
            name: str(value)
            for function in (shared, *self.functions.values())
            for name, value in function["Environment"]["Variables"].items()
            if value is not None
        }
        self._roles = self._of_type("AWS::IAM::Role")
        self._policies = self._of_type("AWS::IAM::ManagedPolicy")
        self.allows = cache(self._allows)

    def events(self, kind):
        for name, function in self.functions.items():
            for event in function.get("Events", {}).values():
                if event["Type"] == kind:
                    yield name, event["Properties"]

    def _allows(self, function, action, resource):
        role = self._roles[self.functions[function]["Role"]]
        policies = [self._policies[name] for name in role.get("ManagedPolicyArns", [])]
        effects = {
            statement["Effect"]
            for policy in policies + role.get("Policies", [])
            for statement in policy["PolicyDocument"]["Statement"]
            if statement
            and _covers(statement["Action"], action)
            and _covers(statement["Resource"], resource)
        }
        return effects == {"Allow"}

    def _of_type(self, kind):
        return {
            name: self._resolve(resource["Properties"])
            for name, resource in self.template["Resources"].items()
            if resource["Type"] == kind
            and ("Condition" not in resource or self._resolve({"Condition": resource["Condition"]}))
        }

    def _resolve(self, node):
        if isinstance(node, list):
            return [self._resolve(inner) for inner in node]
        if not isinstance(node, dict):
            return node
        match list(node.items()):
            case [("Ref", name)]:
                return self._ref(name)
            case [("Condition", str(name))]:
                return self._resolve(self.template["Conditions"][name])
            case [("Fn::If", [condition, then, otherwise])]:
                return self._resolve(then if self._resolve({"Condition": condition}) else otherwise)
            case [(str(name), arguments)] if name.startswith("Fn::"):
                return self._call(name.removeprefix("Fn::"), self._resolve(arguments))
        return {name: self._resolve(inner) for name, inner in node.items()}

    def _call(self, function, arguments):
        functions = {
            "Equals": lambda: str(arguments[0]) == str(arguments[1]),
            "Not": lambda: not arguments[0],
            "And": lambda: all(arguments),
            "Or": lambda: any(arguments),
            "GetAtt": lambda: self._ref(".".join(_listed(arguments))),
            "Sub": lambda: self._sub(*_listed(arguments)),
            "Join": lambda: arguments[0].join(arguments[1]),
        }
        return functions[function]()

    def _sub(self, text, given=None):
        def value(found):
            return str((given or {}).get(found[1]) or self._ref(found[1]))

        return re.sub(r"\$\{(.+?)\}", value, text)

    def _ref(self, reference):
        if reference in self.values:
            return self.values[reference]
        name, _, attribute = reference.partition(".")
        return {
            ("AWS::DynamoDB::Table", "Arn"): arn("dynamodb", f"table/{name}"),
            ("AWS::DynamoDB::Table", "StreamArn"): arn("dynamodb", f"table/{name}/stream/1"),
            ("AWS::SQS::Queue", ""): f"{ENDPOINT}/{ACCOUNT}/{name}",
            ("AWS::SQS::Queue", "Arn"): arn("sqs", name),
            ("AWS::S3::Bucket", "Arn"): f"arn:aws:s3:::{name}",
        }.get((self.template["Resources"][name]["Type"], attribute), name)


def _listed(value):
    return value if isinstance(value, list) else [value]


def _covers(patterns, name):
    return any(pattern and fnmatchcase(name, pattern) for pattern in _listed(patterns))
