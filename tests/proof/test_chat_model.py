"""The models of chat, the API, stories and push agree with the product, and can fail."""

import pytest

from afterwrite.chat.fan_out import chat_notices
from afterwrite.chat.fan_out.audience import blocks, edits, roster
from afterwrite.chat.fan_out.delivery import writer
from afterwrite.chat.fan_out.messages import rules
from afterwrite.chat.fan_out.removal import erasure
from afterwrite.chat.inbox import positions, sync
from afterwrite.chat.people import receipts, story_fan_out
from afterwrite.chat.push import sending
from tests.proof import app, chat, push, stories
from tests.proof.trial import trial

_advance, _send = rules.advance, sending.Gateway.send


def in_arrival_order(known, change):
    return _advance(known and known.model_copy(update={"version": ""}), change)


def all_to_one_user(gateway, connections, pushes):
    _send(gateway, connections, [each._replace(user="a") for each in pushes])


def always_the_latest(_reads, wanted):
    return [state for _, state in wanted]


def giving(result):
    return lambda *_, **__: result


# What to replace and by what, and then the history that finds it, and in what words.
DAMAGE = {
    "nobody gets a message": ((writer, "write", giving(None)), chat, 0, "is not shown"),
    "only its sender does": ((roster.Roster, "members_at", giving(set())), chat, 0, "is not shown"),
    "blocks are ignored": ((blocks, "blocked", giving(set())), chat, 0, "never meant for them"),
    "a late one stays put": (
        (positions, "just_after", lambda _, own: own),
        chat,
        2,
        "wrongly read",
    ),
    "erasure leaves a name": ((erasure._Erasure, "_strike_off", giving(None)), chat, 0, "erasure"),
    "sync leaves out edits": ((sync, "_revised", giving(())), chat, 0, "device has"),
    "no guard on versions": ((rules, "advance", in_arrival_order), chat, 0, ""),
    "edits reach everyone": ((edits, "allowed", always_the_latest), app, 0, "is shown messages"),
    "lifted blocks lapse": ((blocks, "_stopped_then", giving([])), app, 0, "is shown messages"),
    "receipts are not read": ((receipts.Receipt, "read", giving(None)), app, 0, "a repeat of"),
    "chats have no notices": ((chat_notices, "tell", giving(None)), app, 0, "device has chats"),
    "stories pass blocks": ((story_fan_out, "blocks_among", giving(set())), stories, 0, "doubled"),
    "deleted stories stay": ((story_fan_out, "take_back", giving(None)), stories, 7, "doubled"),
    "nothing is pushed": ((sending.Gateway, "_tell", giving(None)), push, 0, "never told"),
    "one user is told all": ((sending.Gateway, "send", all_to_one_user), push, 0, "was told"),
}


@pytest.mark.parametrize("domain", [chat, app, stories, push])
def test_with_no_faults_the_model_and_the_product_agree(domain):
    verdict = trial(100, domain, stormy=False)
    assert not verdict.problems, str(verdict)
    assert domain is chat or not verdict.exempt


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (its[1] is app))
        for name, its in DAMAGE.items()
    ],
)
def test_the_proof_fails(damage, monkeypatch):
    replacement, domain, seed, problem = DAMAGE[damage]
    monkeypatch.setattr(*replacement)
    # The named seed finds it. The next are tried in case the storm has changed since.
    verdicts = (trial(each, domain, stormy=domain is not push) for each in range(seed, seed + 15))
    assert any(problem in each for verdict in verdicts for each in verdict.problems)
