"""Each file in events/ has the effect that docs/local-development.md gives it."""

import json

import pytest

from afterwrite_cli import project
from tests.e2e.local_stack import running
from tests.e2e.samples import EFFECTS
from tests.template.resources import FUNCTIONS


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running(tmp_path_factory.mktemp("samples")) as stack:
        stack.run("seed")
        yield stack


def invoke(stack, function):
    event = project.ROOT / f"events/{function}.json"
    return json.loads(stack.run("invoke", function, "-e", event).stdout)


def test_no_sample_is_left_out():
    assert {*EFFECTS, "AuthorizeSocket", "WatchMappings"} == set(FUNCTIONS)


@pytest.mark.parametrize("function", EFFECTS)
def test_a_sample_has_its_effect(stack, function):
    look, before, after = EFFECTS[function]
    assert look(stack) == before
    invoke(stack, function)
    assert look(stack) == after


def test_the_authorizers_sample_is_denied(stack):
    (statement,) = invoke(stack, "AuthorizeSocket")["policyDocument"]["Statement"]
    assert statement["Effect"] == "Deny"


def test_the_watch_finds_every_mapping_running(stack):
    mappings = stack.client("lambda").list_event_source_mappings()["EventSourceMappings"]
    found = invoke(stack, "WatchMappings")
    assert found == {"watched": len(mappings), "stopped": {}, "abandonedBatches": 0}


def test_a_stream_sample_names_the_command_that_makes_verify_clean_again(stack):
    def note_after(function):
        return stack.run("invoke", function, "-e", project.ROOT / f"events/{function}.json").stderr

    assert "verify" not in note_after("WatchMappings")
    assert "To undo them: afterwrite verify --repair" in note_after("UpdateTenantStatus")
    stack.run("verify", expect=1)
    stack.run("verify", "--repair")
    stack.run("verify")
