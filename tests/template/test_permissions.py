import re

import pytest

from tests.template.resources import FUNCTIONS, RESOURCES, nodes, of_type, the_one_in

# A phone number has no ARN.
TEXTING = {
    "sns:Publish",
    "sns:CheckIfPhoneNumberIsOptedOut",
    "sms-voice:SendTextMessage",
    "sms-voice:DescribeOptedOutNumbers",
}


def statements(effect):
    return [
        (name, node)
        for name, resource in RESOURCES.items()
        for node in nodes(resource)
        if isinstance(node, dict) and node.get("Effect") == effect
    ]


def strings(tree):
    return {node for node in nodes(tree) if isinstance(node, str)}


def is_wildcard(resource):
    """Any resource at all, or any of a service or kind."""
    return bool(re.search(r"(^|:)(\w+/)?\*", resource))


def test_only_texting_has_a_wildcard_resource():
    wide = [
        (name, statement)
        for name, statement in statements("Allow")
        if "NotResource" in statement or any(map(is_wildcard, strings(statement.get("Resource"))))
    ]
    assert {name for name, _ in wide} == {"SendSmsRole"}
    assert strings([statement["Action"] for _, statement in wide]) == TEXTING


def test_the_sender_cannot_publish_to_a_topic():
    (denial,) = [statement for name, statement in statements("Deny") if name == "SendSmsRole"]
    assert denial["Action"] == ["sns:Publish"]
    assert strings(denial["Resource"]) == {"arn:${AWS::Partition}:sns:*:*:*"}


def test_every_allowed_action_is_named_in_full():
    actions = strings([statement["Action"] for _, statement in statements("Allow")])
    assert actions
    assert not [action for action in actions if "*" in action]


def test_no_two_functions_share_a_role():
    assert len({the_one_in(function["Role"]) for function in FUNCTIONS.values()}) == len(FUNCTIONS)


@pytest.mark.parametrize("role", of_type("AWS::IAM::Role"))
def test_a_role_has_only_this_templates_policies(role):
    for policy in RESOURCES[role]["Properties"].get("ManagedPolicyArns", []):
        assert the_one_in(policy) in of_type("AWS::IAM::ManagedPolicy")
