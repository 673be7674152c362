"""The three stacks that are compared. They share our tables, memory sizes and batch sizes."""

import json
from copy import copy
from functools import cache
from pathlib import Path

from afterwrite_prove.deployment.deployment import Code
from tests.world.deployment import deployed

SIDES = OURS, PEER, PLAIN = "ours", "peer", "plain"

_MODULES = {PEER: "batched", PLAIN: "plain"}
_HANDLERS = {
    "FanOutMessage": "fan_out",
    "UpdateTenantStatus": "take_payments",
    "SendPaymentReminder": "remind",
}
_FILTERS = {
    "FanOutMessage": {"dynamodb": {"Keys": {"SortKey": {"S": [{"prefix": "message_"}]}}}},
    "UpdateTenantStatus": {"dynamodb": {"NewImage": {"Type": {"S": ["Payment"]}}}},
}


@cache
def deployment_of(side):
    """Build a side's stack. A peer writes nothing to our extra indexes, so they cost it nothing."""
    if side == OURS:
        return deployed()
    stack, folder = copy(deployed()), Path(__file__).parent / "peers"
    stack.code = lambda name: Code(f"{_MODULES[side]}.{_HANDLERS[name]}", folder, (), None)
    stack.allows = lambda *_: True
    stack.mappings = {
        name: stack.mappings[f"{name}Stream"]
        | {"FilterCriteria": {"Filters": [{"Pattern": json.dumps(pattern)}]}}
        for name, pattern in _FILTERS.items()
    }
    return stack
