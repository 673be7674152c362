import os
import socket
import subprocess
import sys

import pytest

from tests.e2e import writes
from tests.e2e.local_stack import LocalStack, running
from tests.e2e.writes import home, payment, put, statuses, tenant

LET = ("Active", "NotAvailable", "2091-02-15")
WORDING = r""""{name}", it's paid: {amount} = 100% # \"é\" \ 😀 "{date}""" + '"'


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a home with spaces")
    with running(folder, ReceiptText=WORDING, Currency="€", PhoneRegion="us") as stack:
        yield stack


def worded(name):
    return WORDING.format(name=name, amount="€1,200", date="15 Mar 2091")


def test_a_parameter_arrives_as_it_was_typed(stack):
    put(stack, tenant("{amount}", "(303) 555-0100"), payment("{amount}", "Ash"), home("Ash"))
    assert stack.messages_to("+13035550100") == [worded("{amount}")]


@pytest.mark.parametrize(
    "setting",
    [
        "TimeZone=Europe/Pariss",
        "SenderId=Land Lord",
        "PhoneRegion=UK",
        "ReceiptText=Hi {nmae}",
        "ReminderText=Pay up",
        "ExistingTenantsTable=old",
    ],
)
def test_a_bad_parameter_is_refused_by_name_and_not_remembered(stack, setting):
    before = stack.home.read().parameters
    assert setting.partition("=")[0] in stack.run("up", "--set", setting, expect=1).stderr
    assert stack.home.read().parameters == before


def test_data_and_parameters_survive_down_and_the_very_next_write_takes_effect(stack):
    put(
        stack, tenant("Ada", "+13035550101"), home("Elm"), tenant("Bo", "+13035550102"), home("Fir")
    )
    put(stack, payment("Cy", None))
    writes.chat(stack, "flat", "ada", "bo")
    writes.message(stack, "flat", 1, "ada", "Sent before the stop")
    failures = stack.json("failures", "list")
    stack.table("tenants").put_item(Item=payment("Ada", "Elm"))  # still on its way at the stop
    stack.run("down")
    assert "afterwrite up" in stack.run("sms", "list", expect=1).stderr
    with socket.create_server(("127.0.0.1", stack.home.read().port)):  # taken meanwhile
        stack.up()

    assert statuses(stack, "Ada", "Elm") == LET
    assert stack.json("failures", "list") == failures != []
    put(stack, payment("Bo", "Fir"))
    writes.message(stack, "flat", 2, "ada", "Sent after the start")
    assert statuses(stack, "Bo", "Fir") == LET
    assert stack.messages_to("+13035550101") == [worded("Ada")]
    assert stack.messages_to("+13035550102") == [worded("Bo")]
    assert writes.inbox(stack, "bo") == [("flat", "Sent after the start", 2)]


def test_a_second_up_changes_a_parameter_and_repeats_no_text(stack):
    put(stack, tenant("Di", "+13035550103"), home("Gum"), payment("Di", "Gum"))
    stack.up(SenderId="Rentals")
    put(stack, payment("Di", "Gum", "2"))
    texts = stack.texts_to("+13035550103")
    senders = [text["MessageAttributes"]["AWS.SNS.SMS.SenderID"]["StringValue"] for text in texts]
    assert senders == ["LandLord", "Rentals"]


def test_env_points_a_shell_with_a_profile_at_the_stack(stack):
    os.environ.update(AWS_PROFILE="no-such", AWS_ENDPOINT_URL_DYNAMODB="http://127.0.0.1:9")
    program = (
        "import boto3, os;"
        "print(boto3.resource('dynamodb').Table(os.environ['TENANTS_TABLE']).table_status)"
    )
    script = stack.run("env").stdout + '"$0" -c "$1"'
    shell = subprocess.run(["sh", "-c", script, sys.executable, program], capture_output=True)
    assert shell.stdout == b"ACTIVE\n", shell.stderr


def test_wipe_removes_the_stack_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    stack = LocalStack(tmp_path)
    stack.emulator.start(outlive_us=False)
    port = stack.home.read().port
    stack.run("down", "--wipe")
    assert {path.name for path in tmp_path.iterdir()} - {"lock"} == {"notes.txt"}
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
