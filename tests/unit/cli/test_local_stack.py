"""The local stack's pieces that need no running emulator."""

import subprocess
import sys

import psutil
import pytest

from afterwrite_cli import project
from afterwrite_cli.local import loops
from afterwrite_cli.local.emulator import lives, wait_until
from afterwrite_cli.local.home import Home
from afterwrite_cli.local.lifecycle import template_of
from afterwrite_cli.output import Refusal

# In a process of its own, since the corrections change ministack for good.
CREATE_TWICE = """
from ministack.services import dynamodb
from ministack.services.cloudformation import provisioners
from afterwrite_cli.local import corrections

corrections.install()
create = provisioners._RESOURCE_HANDLERS["AWS::DynamoDB::Table"]["create"]
keys = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}]}
create("Orders", keys, "shop")
name, _ = create("Orders", keys, "shop")
dynamodb._tables[name]["items"]["1"]["__no_sort__"] = {"id": {"S": "1"}}
print("an empty one is made again", flush=True)
create("Orders", keys, "shop")
"""


def test_a_kept_table_with_items_is_never_made_again():
    process = subprocess.run([sys.executable, "-c", CREATE_TWICE], capture_output=True, text=True)
    assert "an empty one" in process.stdout and "was kept with its items" in process.stderr


FILTER = """
from ministack.services import lambda_svc
from afterwrite_cli.local import corrections

corrections.install()
criteria = {"Filters": [{"Pattern": '{"NewImage": {"index": {"S": [{"exists": false}]}}}'}]}
records = [{"NewImage": {"id": {"S": "1"}}}, {"NewImage": {"index": {"S": "x"}}}]
assert lambda_svc._apply_filter_criteria(records, {"FilterCriteria": criteria}) == records[:1]
"""


def test_a_filter_finds_an_item_that_lacks_an_attribute():
    assert subprocess.run([sys.executable, "-c", FILTER]).returncode == 0


def test_only_a_new_home_takes_the_folders_template(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home, here, other = Home(tmp_path), tmp_path / "template.yaml", tmp_path / "other.yaml"
    assert template_of(home) == project.TEMPLATE
    here.touch()
    assert template_of(home) == here
    home.save(port=1)  # as the first release left it
    assert template_of(home) == project.TEMPLATE
    home.save(template=other)
    with pytest.raises(Refusal, match="is gone"):
        template_of(home)
    assert template_of(home, here) == here


@pytest.mark.parametrize("text", ["", "a: [", "- a list", "Resources: none"])
def test_what_is_no_template_is_refused_by_name(tmp_path, text):
    (file := tmp_path / "odd.yaml").write_text(text)
    with pytest.raises(Refusal, match=r"odd\.yaml"):
        project.template(file)


@pytest.mark.parametrize(
    ("transform", "loop", "cause"),
    [
        ("AWS::Serverless-2016-10-31", ["N", ["A"], {}], "needs AWS::LanguageExtensions"),
        ("AWS::LanguageExtensions", ["N", ["A"]], "Fn::ForEach"),
        ("AWS::LanguageExtensions", ["N", {"Ref": "Absent"}, {}], "Fn::ForEach"),
    ],
)
def test_a_loop_that_cannot_run_is_refused(transform, loop, cause):
    with pytest.raises(Refusal, match=cause):
        loops.expanded({"Transform": transform, "Resources": {"Fn::ForEach::L": loop}}, {})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux calls such a process a zombie")
def test_a_process_lives_until_its_last_thread_ends():
    program = (
        "import ctypes, threading, sys;"
        "threading.Thread(target=sys.stdin.read).start();"
        "ctypes.CDLL(None).pthread_exit(None)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        assert wait_until(lambda: process.status() == psutil.STATUS_ZOMBIE, 60)
        assert lives(process)
        child.kill()
        assert wait_until(lambda: not lives(process), 60)
