"""Parameters as they reach CloudFormation: through a shell's quoting, and then SAM's own parser."""

import json
import re
import shlex

import pytest
import yaml
from samcli.cli.types import CfnParameterOverridesType

from afterwrite_cli import project
from afterwrite_cli.local import parameters
from afterwrite_cli.output import Refusal
from tests.template.resources import TEMPLATE

WORDINGS = [name for name in TEMPLATE["Parameters"] if name.endswith("Text")]
PAGES = [*(project.ROOT / "docs").glob("*.md"), *project.ROOT.glob("*.md")]


def as_sam_reads(typed):
    return CfnParameterOverridesType().convert(tuple(shlex.split(typed)), None, None)


def is_allowed(name, value):
    return bool(re.fullmatch(TEMPLATE["Parameters"][name]["AllowedPattern"], value))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "Hi {name}, until {date}") for name in WORDINGS),
        *((name, "{date}: pay {amount}") for name in WORDINGS),
        ("ReceiptText", "नमस्ते {name}"),
        ("DateFormat", "%-d %b %Y"),
        ("DateFormat", "%b %-d, %Y"),
        ("DateFormat", "%d/%m, %Y"),
        ("PaidStatuses", "settled, banked"),
        ("AdoptedAt", "2027-03-01 14:30"),
        ("ReminderDays", "7, 0"),
        ("ReminderSchedule", "cron(0 12 * * ? *)"),
        ("QuietHours", "21 - 08"),
        ("IndiaTemplateIds", "receipt=1107, reminder=1108"),
        ("ProfileFields", "name, city"),
    ],
)
def test_a_value_that_sam_has_cut_is_refused_and_the_whole_one_is_not(name, value):
    cut = as_sam_reads(f'{name}="{value}"')[name]
    assert cut != value and not is_allowed(name, cut)
    assert as_sam_reads(f"""'{name}="{value}"'""") == {name: value} and is_allowed(name, value)


@pytest.mark.parametrize("wording", ["{name}様、{amount}を受領しました。", "ได้รับ{amount}แล้ว"])
def test_a_script_that_has_no_spaces_needs_none(wording):
    assert is_allowed("ReceiptText", wording)


@pytest.mark.parametrize("page", ["parameters.md", "deploying.md"])
def test_the_manuals_file_arrives_whole_beside_pins_and_a_switch(tmp_path, page):
    manual = (project.ROOT / "docs" / page).read_text(encoding="utf-8")
    (text,) = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    pins = {"ExistingUsersTable": "users", "ProfileFields": "*"}
    (tmp_path / "prod.yaml").write_text(text, encoding="utf-8")
    (tmp_path / "pins.yaml").write_text(json.dumps(pins, indent=2), encoding="utf-8")
    found = as_sam_reads(
        f"file://{tmp_path}/prod.yaml file://{tmp_path}/pins.yaml EnableChat=false"
    )
    assert found == yaml.safe_load(text) | pins | {"EnableChat": "false"}
    parameters.complete(found)


def test_every_override_in_the_manual_arrives_whole():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    lines = re.findall(r"--parameter-overrides ([^`\n\\]*)", text)
    typed = [word for line in lines for word in shlex.split(line) if "=" in word]
    assert typed
    for word in typed:
        name, _, value = word.partition("=")
        assert as_sam_reads(shlex.quote(word)) == {name: value.strip('"')}


def test_wordings_past_lambdas_limit_are_refused_before_a_deploy():
    parameters.complete(dict.fromkeys(WORDINGS, "{date} " + "a" * 313))
    parameters.complete({"ReceiptText": "{date} " + "क" * 313})
    with pytest.raises(Refusal, match="Shorten the wordings"):
        parameters.complete(dict.fromkeys(WORDINGS, "{date} " + "क" * 313))


def test_texts_start_at_the_rate_of_the_slowest_sender():
    assert TEMPLATE["Parameters"]["SmsPerSecond"]["Default"] == 1
