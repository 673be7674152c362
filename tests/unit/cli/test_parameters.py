import re

import pytest

from afterwrite.core.errors import BadSetting
from afterwrite.rentals.settings import Policy, Wording
from afterwrite.sms.phones import REGIONS
from afterwrite.sms.settings import Sending
from afterwrite_cli import project
from afterwrite_cli.local import parameters
from afterwrite_cli.output import Refusal

BAD = [
    ("TimeZone", "Lagos"),
    ("TimeZone", "GMT+1"),
    ("SenderId", "Land Lord"),
    ("SenderId", "12345"),
    ("SenderId", "TwelveLetter"),
    ("PhoneRegion", "UK"),
    ("PhoneRegion", "+1"),
    ("QuietHours", "9pm-8am"),
    ("ReminderDays", "a week"),
    ("ReceiptText", "Hi {nmae}"),
    ("ReminderText", "Hi {name}"),
    ("ReminderText", "Pay {balance} by {date}"),
]


def cloudformation_accepts(name, value):
    return bool(re.fullmatch(project.template()["Parameters"][name]["AllowedPattern"], value))


@pytest.mark.parametrize(("name", "value"), BAD)
def test_the_template_refuses_a_bad_value_by_name(name, value):
    assert not cloudformation_accepts(name, value)
    assert name in project.template()["Parameters"][name]["ConstraintDescription"]


@pytest.mark.parametrize(("name", "value"), [*BAD, ("TimeZone", "Europe/Pariss")])
def test_a_function_refuses_a_bad_value_by_name(name, value):
    given = parameters.complete({}) | {name: value}
    with pytest.raises(BadSetting, match=name):
        for settings in (Policy, Wording, Sending):
            settings.from_parameters(given)


def test_the_template_knows_every_phone_region():
    assert all(cloudformation_accepts("PhoneRegion", region) for region in REGIONS)


def test_a_name_may_be_in_any_case_and_a_value_may_hold_an_equals_sign():
    assert parameters.parse(["receipttext=a=b"]) == {"ReceiptText": "a=b"}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("TimeZone", "Name=value"), ("Zone=UTC", "TimeZone"), ("EndpointUrl=", "No parameter")],
)
def test_what_cannot_be_set_is_refused(typed, cause):
    with pytest.raises(Refusal, match=cause):
        parameters.parse([typed])


@pytest.mark.parametrize(
    "schedule",
    [
        "cron(0 12 1W * ? *)",
        "cron(0/15 8-17 ? * MON-FRI *)",
        "cron(0 9 ? * 6#3 2030)",
        "rate(1 day)",
    ],
)
def test_a_schedule_that_aws_takes_is_taken(schedule):
    assert parameters.complete({"ReminderSchedule": schedule})["ReminderSchedule"] == schedule


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("cron(0 12 * * *)", "six fields"),
        ("cron(0 12 * * * *)", "exactly one"),
        ("cron(0 24 * * ? *)", "hours must be from 0 to 23"),
        ("cron(0 12 ? * 0 *)", "weekday must be from 1 to 7"),
        ("cron(0 noon * * ? *)", "cannot be read"),
        ("rate(0 days)", "rate"),
        ("rate(1 week)", "rate"),
    ],
)
def test_a_schedule_that_would_never_fire_is_refused(schedule, cause):
    with pytest.raises(Refusal, match=f"ReminderSchedule.*{cause}"):
        parameters.complete({"ReminderSchedule": schedule})


def test_set_takes_the_file_that_sam_deploy_takes(tmp_path):
    file = tmp_path / "prod.yaml"
    file.write_text('ReceiptText: "Hi {name}, it\'s paid."\nGraceDays: ""\nSmsMode: "hold"\n')
    assert parameters.parse([f"file://{file}", "smsmode=send"]) == {
        "ReceiptText": "Hi {name}, it's paid.",
        "GraceDays": "",
        "SmsMode": "send",
    }


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "not found"), ("Stage: [", "--set: "), ("Stag: x", "No parameter")]
)
def test_a_bad_file_of_parameters_is_refused(tmp_path, text, cause):
    file = tmp_path / "prod.yaml"
    if text:
        file.write_text(text)
    with pytest.raises(Refusal, match=cause):
        parameters.parse([f"file://{file}"])
