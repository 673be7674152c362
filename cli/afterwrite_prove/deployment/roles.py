"""What a function's role allows. Where the template does not say, the call is allowed."""

import json
from fnmatch import fnmatchcase

from afterwrite_prove.deployment.stacks import Stacks
from afterwrite_prove.names import Json, last_name, listed

# AWS's policies that SAM attaches by itself. Any other of AWS's may allow anything.
_SQS_POLLING = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
_AWS_POLICIES = {
    "AWSLambdaBasicExecutionRole": [],
    "AWSLambdaDynamoDBExecutionRole": [],
    "AWSLambdaVPCAccessExecutionRole": [],
    "AWSXrayWriteOnlyAccess": [],
    "AWSXRayDaemonWriteAccess": [],
    "AWSLambdaSQSQueueExecutionRole": _SQS_POLLING,
}


class Roles:
    def __init__(self, stacks: Stacks) -> None:
        self._roles = stacks.resources("AWS::IAM::Role")
        kinds = ("AWS::IAM::ManagedPolicy", "AWS::IAM::Policy", "AWS::IAM::RolePolicy")
        self._policies = stacks.resources(*kinds)

    def allows(self, role: str, action: str, resource: str) -> bool:
        """Conditions are not read: one that allows is taken to hold, and one that denies not to."""
        if (role := last_name(role)) not in self._roles:
            return True
        effects = {
            statement["Effect"]
            for policy in self._policies_of(role)
            for statement in _statements(policy["PolicyDocument"])
            if _covers(statement, "Action", action)
            and (_covers(statement, "Resource", resource) or _may_allow(statement))
            and (statement["Effect"] == "Allow" or "Condition" not in statement)
        }
        return effects == {"Allow"}

    def _policies_of(self, role: str) -> list[Json]:
        managed = self._roles[role].get("ManagedPolicyArns", [])
        return [
            *self._roles[role].get("Policies", []),
            *(self._policies.get(name) or _of_aws(name) for name in managed),
            *(p for p in self._policies.values() if role in p.get("Roles", [p.get("RoleName")])),
        ]


def _statements(document: Json | str) -> list[Json]:
    return listed((json.loads(document) if isinstance(document, str) else document)["Statement"])


def _of_aws(policy_arn: str) -> Json:
    actions = _AWS_POLICIES.get(policy_arn.rpartition("/")[2], "*")
    return {
        "PolicyDocument": {"Statement": {"Effect": "Allow", "Action": actions, "Resource": "*"}}
    }


def _covers(statement: Json, field: str, name: str) -> bool:
    fold = str.lower if field == "Action" else str
    patterns = listed(statement.get(field, statement.get(f"Not{field}", [])))
    return any(fnmatchcase(fold(name), fold(each)) for each in patterns) == (field in statement)


def _may_allow(statement: Json) -> bool:
    """Whether it allows a resource whose ARN comes from another stack, and so is not known."""
    resources = listed(statement.get("Resource", []))
    is_unknown = any(not each.startswith(("arn:", "*")) for each in resources)
    return is_unknown and statement["Effect"] == "Allow"
