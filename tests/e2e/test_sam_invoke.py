"""What can be known of `sam local invoke` without Docker."""

import json
import os
import re
import runpy
import socket
from types import SimpleNamespace

import pytest
from samcli.commands.local.invoke.cli import cli as sam_local_invoke

from afterwrite.core import aws
from afterwrite.core.items import key_in, to_wire
from afterwrite_cli import project
from afterwrite_cli.local import sam_invoke
from tests.e2e.writes import payment, payment_key, put, tenant
from tests.template.resources import FUNCTIONS, TEMPLATE

EVENT = project.ROOT / "events/SendSms.json"


@pytest.fixture
def variables(stack):
    return json.loads(stack.home.sam_env.read_bytes())


def test_the_env_file_has_exactly_the_variables_that_the_template_declares(variables):
    shared = TEMPLATE["Globals"]["Function"]["Environment"]["Variables"]
    assert {function: set(its) for function, its in variables.items()} == {
        function: {*shared, *its["Environment"]["Variables"]} for function, its in FUNCTIONS.items()
    }


def test_every_endpoint_leads_from_the_container_to_the_local_stack(stack, variables):
    host = f"{sam_invoke.DOCKER_HOST}:{stack.home.read().port}"
    for its in variables.values():
        assert its["AWS_ENDPOINT_URL"] == f"http://{host}"
        addresses = [value for name, value in its.items() if name != "JWT_ISSUER"]  # a name only
        assert set(re.findall(r"://([^/\s]+)", " ".join(addresses))) == {host}


def test_sam_understands_the_arguments(stack, monkeypatch):
    monkeypatch.chdir(stack.home.build)
    arguments = sam_invoke.arguments(stack.home, "SendSms", EVENT)
    assert arguments[:2] == ["local", "invoke"]
    parser = sam_local_invoke.make_parser(sam_local_invoke.context_class(sam_local_invoke))
    options, left, _ = parser.parse_args(arguments[2:])
    assert not left
    assert options["env_vars"] == str(stack.home.sam_env)
    assert options["add_host"] == [f"{sam_invoke.DOCKER_HOST}:host-gateway"]


@pytest.fixture
def relayed(stack, monkeypatch):
    """A second loopback address stands in for Docker's bridge."""
    bridge, resolve = "127.0.0.2", socket.getaddrinfo
    try:
        socket.create_server((bridge, 0)).close()
    except OSError:
        pytest.skip("this system has a single loopback address, and does not use the relay")
    names = {sam_invoke.DOCKER_HOST: bridge, "127.0.0.1": "127.0.0.1", bridge: bridge}
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: resolve(names[host], *rest))
    address = bridge, stack.home.read().port
    with sam_invoke.relay(*address):
        yield
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)


def test_a_handler_with_the_env_file_reaches_tables_queue_and_bucket(stack, variables, relayed):
    put(stack, tenant("Vic", "+13035550150"))
    records = [
        {
            "eventName": "INSERT",
            "dynamodb": {
                "Keys": to_wire(key_in(item)),
                "NewImage": to_wire(item),
                "SequenceNumber": "1",
            },
        }
        for item in (payment("Vic", "Vine"), payment("Vic", None, "bad"))
    ]
    context = SimpleNamespace(
        function_name="UpdateTenantStatus",
        aws_request_id="1",
        get_remaining_time_in_millis=lambda: 60_000,
    )
    os.environ.update(variables["UpdateTenantStatus"], no_proxy="*")
    aws.reconnect()
    handler = runpy.run_path(project.ROOT / "functions/update_tenant_status/app.py")["handler"]
    assert handler({"Records": records}, context) == {"batchItemFailures": []}
    stack.settle()
    assert len(stack.texts_to("+13035550150")) == 1
    assert payment_key("Vic", "bad") in [f["keys"] for f in stack.json("failures", "list")]


def test_without_docker_it_names_the_other_way(stack, tmp_path):
    os.environ["PATH"] = str(tmp_path)
    assert "afterwrite invoke" in stack.run("sam-invoke", "SendSms", "-e", EVENT, expect=1).stderr
