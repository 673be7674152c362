"""sms list, resend and dismiss, and what `status` says of texts."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from afterwrite.rentals import items
from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.sms import commands, status
from tests.behaviour.writes import TENANTS, let, payment
from tests.world import faults
from tests.world.world import World


@pytest.fixture
def sms(monkeypatch):
    """Runs `afterwrite sms ... --json` on a world."""

    def run(world, *arguments, typed=None):
        stack = SimpleNamespace(settings=world.environment, catch_up=world.settle)
        monkeypatch.setattr(commands, "connect", lambda _: stack)
        runner = CliRunner()
        result = runner.invoke(commands.app, [*arguments, "--json"], typed, catch_exceptions=False)
        return json.loads(result.stdout)

    return run


def pay(world, *names, **tenant):
    for name in names:
        let(name, **tenant)
        TENANTS.put(payment(name))
        world.settle()
        world.wait(3600)


def tenants_in(rows):
    return [row["tenantId"] for row in rows]


def test_a_sent_text_is_listed_with_its_times_and_message_id(world, sms):
    world.fail("Publish", lambda call, answer: (answer(call)[0], {"MessageId": "from-sns"}))
    pay(world, "ada")
    (row,) = sms(world, "list")
    assert (row["status"], row["messageId"]) == ("sent", "from-sns")
    assert "2027-01-04T12:00:00Z" <= row["queuedAt"] <= row["sentAt"] < "2027-01-04T12:01:00Z"


def test_a_tenant_is_found_by_name_and_one_who_does_not_exist_is_refused(world, sms):
    pay(world, "ada", "bo")
    TENANTS.put(items.new_tenant("ada", "Ada Obi", "+1 202 555 0143"))
    assert tenants_in(sms(world, "list", "--tenant", "ada obi")) == ["ada"]
    with pytest.raises(Refusal, match="There is no tenant cy"):
        sms(world, "list", "--tenant", "cy")


@pytest.mark.parametrize(
    ("options", "tenants"),
    [
        ((), ["ada", "bo", "cy"]),
        (("--tenant", "bo"), ["bo"]),
        (("--since", "150m"), ["bo", "cy"]),
        (("--since", "2027-01-04"), ["ada", "bo", "cy"]),
        (("--since", "2027-01-04 07:30", "--until", "4 Jan 2027 8:30"), ["bo"]),
        (("--since", "2027-01-04T13:30Z", "--status", "SENT"), ["cy"]),
        (("--status", "failed"), []),
    ],
)
def test_the_list_can_be_narrowed(sms, options, tenants):
    with World(TimeZone="America/New_York") as world:
        pay(world, "ada", "bo", "cy")
        assert tenants_in(sms(world, "list", *options)) == tenants


def test_sent_texts_go_again_only_after_a_confirmation(world, sms):
    pay(world, "ada", "bo", "cy")
    lost = ("resend", "--status", "sent", "--since", "150m")
    with pytest.raises(Refusal, match=r"2 texts were already sent.*--yes"):
        sms(world, *lost)
    assert len(world.services.texts) == 3
    before = {row["messageId"] for row in sms(world, "list")}
    assert len(sms(world, *lost, "--yes")["ids"]) == 2
    assert sorted(text.text.split()[1] for text in world.services.texts[3:]) == ["Bo,", "Cy,"]
    assert len({row["messageId"] for row in sms(world, "list")} - before) == 2


@pytest.mark.parametrize(("agreed", "sent"), [(True, 2), (False, 1)])
def test_a_terminal_asks(world, sms, monkeypatch, agreed, sent):
    pay(world, "ada")
    (row,) = sms(world, "list")
    monkeypatch.setattr(commands, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: 1)))
    monkeypatch.setattr(commands.typer, "confirm", lambda *_, **__: agreed)
    with nullcontext() if agreed else pytest.raises(Refusal, match="Nothing was queued"):
        sms(world, "resend", row["id"])
    assert len(world.services.texts) == sent


def test_one_command_resends_every_unknown_text(world, sms):
    world.fail("Publish", faults.server_error_before, times=2)
    pay(world, "ada", "bo", "cy")
    assert len(sms(world, "resend", "--status", "unknown")["ids"]) == 2
    assert [row["status"] for row in sms(world, "list")] == ["sent"] * 3
    assert len(world.services.texts) == 3


def test_held_texts_are_released_without_those_that_were_suppressed_for_a_reason(sms):
    with World(SmsMode="hold") as world:
        pay(world, "ada")
        pay(world, "bo", smsOptOut=True)
        assert tenants_in(sms(world, "list", "--status", "suppressed")) == ["ada", "bo"]
        assert len(sms(world, "resend", "--status", "held")["ids"]) == 1
        assert [text.text.split()[1] for text in world.services.texts] == ["Ada,"]


def test_a_text_that_fails_again_is_named_and_stops_no_other(world, sms):
    pay(world, "ada", "bo", phone="555")
    TENANTS.update(items.tenant_key("bo"), {"phone": "+12025550150"})
    with pytest.raises(Refusal, match="is failed again: the phone number is impossible"):
        sms(world, "resend", "--status", "failed")
    assert [text.phone for text in world.services.texts] == ["+12025550150"]
    assert len(sms(world, "dismiss", "--status", "failed")["ids"]) == 1
    assert sms(world, "list", "--status", "failed") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("resend",), "either ids, or --status"),
        (("resend", "an-id", "--status", "failed"), "either ids, or --status"),
        (("resend", "--status", "sent", "--yes"), "--since or --tenant"),
        (("resend", "--status", "suppressed"), "--status held"),
        (("resend", "pace"), "there is no text pace"),
        (("dismiss", "--status", "sent"), "cannot be dismissed"),
        (("list", "--since", "3/4/2027"), "--since: .* is ambiguous"),
    ],
)
def test_what_is_unclear_is_refused(world, sms, arguments, cause):
    pay(world, "ada")
    with pytest.raises(Refusal, match=cause):
        sms(world, *arguments)
    assert len(world.services.texts) == 1


def test_status_names_a_pause_while_it_holds_texts_up(world):
    stack = SimpleNamespace(settings=world.environment)
    world.fail("Publish", faults.server_error_before, times=1)
    for name in ("ada", "bo"):
        let(name)
        TENANTS.put(payment(name))
        world.run_for(3)
    assert "sending is paused" in status.report(stack).needs_attention[-1]
    world.settle()
    (only,) = status.report(stack).needs_attention
    assert only.startswith("1 texts may not have been sent")
