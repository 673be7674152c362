"""The real `sam local invoke`, on the layers as built for Lambda, against the local stack."""

import json
import sys

import psutil
import pytest

from afterwrite_cli import project
from afterwrite_cli.local import relay
from afterwrite_cli.local.emulator import wait_until
from tests.docker.invocation import reply_of
from tests.e2e.api_client import user
from tests.e2e.local_stack import running
from tests.e2e.samples import EFFECTS
from tests.e2e.shell import copy_checkout, shell


@pytest.fixture(scope="module")
def checkout(image, tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="module")
def stack(checkout):
    with running(checkout / ".afterwrite") as stack:
        stack.run("seed")
        yield stack


@pytest.fixture(scope="module")
def invoke(stack, checkout, image):
    shell(checkout, "afterwrite up --docker && sam build")
    exports = shell(checkout, "afterwrite env").stdout

    def invoke(function):
        script = f"""
            {exports}
            sam local invoke {function} -e events/{function}.json \
                --invoke-image {image} --skip-pull-image
        """
        reply = reply_of(shell(checkout, script))
        stack.settle()
        return reply

    return invoke


class TestTheCommandThatDoesItAll:
    """First, while no relay stays open."""

    def test_a_function_that_fails_gives_its_error_and_status_1(self, stack, checkout, image):
        (checkout / "event.json").write_text("[]")
        command = f"afterwrite sam-invoke TrackSocket -e event.json --image {image}"
        failed = shell(checkout, command, expect=1)
        assert json.loads(failed.stdout)["errorType"]

    def test_a_real_token_is_checked_against_the_local_pool(self, stack, checkout, image, tmp_path):
        sample = json.loads((project.ROOT / "events/AuthorizeSocket.json").read_bytes())
        sample["queryStringParameters"]["token"] = user(stack, "dee").token
        event = tmp_path / "event.json"
        event.write_text(json.dumps(sample))
        command = f"afterwrite sam-invoke AuthorizeSocket -e {event} --image {image}"
        (statement,) = reply_of(shell(checkout, command))["policyDocument"]["Statement"]
        assert statement["Effect"] == "Allow"


class TestThePlainCommand:
    @pytest.mark.parametrize("function", EFFECTS)
    def test_a_sample_has_its_effect(self, stack, invoke, function):
        look, before, after = EFFECTS[function]
        assert look(stack) == before
        invoke(function)
        assert look(stack) == after

    def test_the_authorizers_sample_is_denied(self, invoke):
        (statement,) = invoke("AuthorizeSocket")["policyDocument"]["Statement"]
        assert statement["Effect"] == "Deny"

    def test_the_layers_bytecode_is_what_lambdas_python_loads(self, invoke, checkout, image):
        layer = checkout / ".aws-sam/build/SharedLayer/python"
        loading = shell(
            checkout,
            f"docker run --rm --network none -v {layer}:/opt/python:ro -e PYTHONPATH=/opt/python "
            f"--entrypoint python3.13 {image} -v -c 'import afterwrite.core'",
        )
        assert "code object from '/opt/python/afterwrite/core/__pycache__/" in loading.stderr

    def test_the_relay_ends_with_the_stack(self, stack, invoke):
        port = str(stack.home.read().port)

        def relays():
            commands = (p.info["cmdline"] or [] for p in psutil.process_iter(["cmdline"]))
            return [command for command in commands if {relay.__name__, port} <= set(command)]

        assert len(relays()) == (sys.platform == "linux")
        stack.run("down")
        assert wait_until(lambda: not relays(), 30)
        stack.up()  # the fixture ends by reading its logs
