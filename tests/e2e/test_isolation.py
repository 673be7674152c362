"""A decoy on loopback stands where the shell's settings say that AWS is."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import STACK_NAME, Home
from tests.e2e.local_stack import SpawningStack, running
from tests.e2e.writes import epoch, put, tenant

SERVICES = ("CLOUDFORMATION", "DYNAMODB", "LAMBDA", "S3", "SNS", "SQS", "STS")


@pytest.fixture
def decoy(tmp_path):
    """The requests that it has had."""
    requests = []

    class Refuse(BaseHTTPRequestHandler):
        def parse_request(self):
            requests.append(self.raw_requestline)
            if super().parse_request():
                self.send_error(403)
            return False

    with ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, config = f"http://127.0.0.1:{server.server_port}", tmp_path / "config"
        config.write_text(f"[profile work]\nregion = eu-west-1\nendpoint_url = {url}\n")
        names = ["AWS_ENDPOINT_URL", *(f"AWS_ENDPOINT_URL_{service}" for service in SERVICES)]
        shell = dict.fromkeys(
            [*names, "http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"], url
        )
        shell |= {"AWS_PROFILE": "work", "AWS_CONFIG_FILE": str(config), "AWS_REGION": "eu-west-1"}
        yield requests, shell | {"no_proxy": "", "NO_PROXY": ""}
        server.shutdown()


@pytest.mark.slow
def test_only_an_explicit_stack_name_follows_the_shells_settings(decoy, tmp_path):
    requests, shell = decoy

    class InAMisleadingShell(SpawningStack):
        @property
        def environment(self):
            return super().environment | shell

    with running(tmp_path / "home", InAMisleadingShell) as stack:
        stack.run("seed")
        stack.run("rentals", "pay", "ada", "elm-12", "1200", "--covers", "year")
        for command in (["reminders"], ["status"], ["verify"], ["failures", "list"]):
            stack.run(*command)
        assert len(stack.texts_to("+12025550143")) == 1
        assert requests == []
        stack.run("sms", "list", "--stack", "on-aws", expect=1)
        assert requests


def test_on_a_named_stack_another_date_is_only_a_dry_run(stack):
    os.environ.update(stack.emulator.variables())
    put(stack, tenant("Wes", "+13035550160", status="Active", notifyOn=epoch("2095-02-15")))
    run = stack.json("reminders", "--stack", STACK_NAME, "--on", "2095-02-15")
    assert "Wes" in [text["tenantId"] for text in run["texts"]]
    stack.settle()
    assert (run["dryRun"], stack.texts_to("+13035550160")) == (True, [])


def test_someone_elses_stack_is_refused(stack):
    os.environ.update(stack.emulator.variables())
    template = '{"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}}'
    stack.client("cloudformation").create_stack(StackName="other", TemplateBody=template)
    assert "has no functions" in stack.run("status", "--stack", "other", expect=1).stderr
    assert "has no sms" in stack.run("sms", "list", "--stack", "other", expect=1).stderr


def test_no_variable_of_the_sdk_is_inherited(tmp_path):
    os.environ["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"] = "true"
    emulator = Emulator(Home(tmp_path))
    inherited = {name for name in emulator.environment() if name.startswith("AWS_")}
    assert inherited == set(emulator.variables())
