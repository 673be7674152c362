"""A local stack, driven as a user drives it: the command, and plain boto3."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from unittest.mock import patch

import boto3
from filelock import FileLock

from afterwrite_cli.local import sam_invoke, streams
from afterwrite_cli.local.emulator import HOST, Emulator
from afterwrite_cli.local.home import STACK_NAME, Home
from afterwrite_cli.stack import connect_local
from tests.e2e import privacy
from tests.e2e.command import run_here

COMMAND = [sys.executable, "-m", "afterwrite_cli"]
# No test may meet the daily run, whatever the time of day.
PARAMETERS = {"ReminderSchedule": "cron(0 0 1 1 ? 2199)", "SmsPerSecond": 1000}


@cache
def _connected(make, service, endpoint):
    return make(service, endpoint_url=endpoint)


class LocalStack:
    def __init__(self, folder, cwd=None):
        self.home, self.cwd = Home(folder), cwd
        self.emulator = Emulator(self.home)

    @property
    def environment(self):
        return os.environ | {"AFTERWRITE_HOME": str(self.home.path)}

    def run(self, *arguments, expect=0):
        """Run `afterwrite`, and return its status and output. `expect=None` accepts any status."""
        process = self.execute(list(map(str, arguments)))
        assert expect in (None, process.returncode), process.stdout + process.stderr
        assert "Traceback" not in process.stderr, process.stderr
        return process

    def execute(self, arguments):
        return run_here(arguments, self.environment, self.cwd)

    def json(self, *arguments, expect=0):
        return json.loads(self.run(*arguments, "--json", expect=expect).stdout)

    def up(self, **parameters):
        self.env = self.json("up", *(f"--set={name}={value}" for name, value in parameters.items()))

    @cached_property
    def session(self):
        keys = self.env["access_key_id"], self.env["secret_access_key"]
        return boto3.Session(*keys, region_name=self.env["region"])

    def client(self, service):
        return _connected(self.session.client, service, self.env["endpoint"])

    def table(self, name):
        """By its name in `afterwrite env`."""
        dynamodb = _connected(self.session.resource, "dynamodb", self.env["endpoint"])
        return dynamodb.Table(self.env["tables"][name])

    def settle(self, seconds=180):
        assert self.emulator.drain(seconds), self.emulator.backlog()

    def texts_to(self, phone):
        return [text for text in self.emulator.texts() if text["PhoneNumber"] == phone]

    def messages_to(self, phone):
        return [text["Message"] for text in self.texts_to(phone)]

    def resource(self, logical_id):
        """Its physical id."""
        return self.client("cloudformation").describe_stack_resource(
            StackName=STACK_NAME, LogicalResourceId=logical_id
        )["StackResourceDetail"]["PhysicalResourceId"]

    def scan(self, table_name):
        pages = self.client("dynamodb").get_paginator("scan").paginate(TableName=table_name)
        return list(pages.search("Items"))

    def contents(self):
        """Every item of every table."""
        names = self.client("dynamodb").list_tables()["TableNames"]
        return {name: self.scan(name) for name in names}

    def stream_records(self, name):
        self.emulator.capture_this_process()
        return list(streams.records(self.table(name).latest_stream_arn))

    def logs(self, function=""):
        """Those of one function, or of all."""
        logs, prefix = self.client("logs"), f"/aws/lambda/{STACK_NAME}-{function}"
        groups = logs.get_paginator("describe_log_groups").paginate(logGroupNamePrefix=prefix)
        return "\n".join(
            line
            for group in groups.search("logGroups[].logGroupName")
            for line in logs.get_paginator("filter_log_events")
            .paginate(logGroupName=group)
            .search("events[].message")
        )

    def expire_streams(self):
        """As after a day: records that no function has read are gone."""
        self.run("down")
        file = self.home.data / "state/dynamodb.json"
        saved = json.loads(file.read_bytes())
        del saved["payload"]["streams"]
        file.write_text(json.dumps(saved))
        self.up()

    def switch_mappings(self, *functions, enabled):
        client = self.client("lambda")
        for function in functions:
            found = client.list_event_source_mappings(FunctionName=f"{STACK_NAME}-{function}")
            (mapping,) = found["EventSourceMappings"]
            client.update_event_source_mapping(UUID=mapping["UUID"], Enabled=enabled)


class SpawningStack(LocalStack):
    """Runs each command in a new process: for other code, or for a child's own output."""

    def execute(self, arguments):
        return subprocess.run(
            [*COMMAND, *arguments],
            env=self.environment,
            cwd=self.cwd,
            capture_output=True,
            text=True,
            check=False,
        )


def _first_deploy():
    """The home of a stopped, unused stack. Whichever worker first needs it deploys it."""
    first = LocalStack(Path(os.environ["TEST_RUN_FOLDER"], "first-deploy"))
    with FileLock(first.home.path.with_suffix(".lock")):
        if not first.home.sam_env.exists():
            try:
                first.up(**PARAMETERS)
            finally:
                first.run("down")
    return first.home


def _start_from_copy(stack, first):
    """Leave `stack` as `up` would have, in a fifth of the time."""
    shutil.copytree(first.path, stack.home.path, dirs_exist_ok=True)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    for file in stack.home.data.glob("state/*.json"):
        file.write_text(file.read_text().replace(f"{HOST}:{first.read().port}", f"{HOST}:{port}"))
    stack.home.save(port=port)
    stack.emulator.start(outlive_us=True)
    if stack.home.read().port != port:  # someone took it meanwhile
        stack.up()
    with patch.dict(os.environ):
        sam_invoke.write_env_file(connect_local(stack.home), stack.home)
    stack.env = stack.json("env")


@contextmanager
def running(folder, kind=LocalStack, **parameters):
    """A new stack of our template. At its end, its logs are checked for anything private.

    With no parameters it is a copy of the run's first deploy, which is much the cheaper.
    """
    stack = kind(folder)
    try:
        if parameters or kind is not LocalStack:
            shutil.copytree(_first_deploy().build, stack.home.build)
            stack.up(**PARAMETERS | parameters)
        else:
            _start_from_copy(stack, _first_deploy())
        yield stack
        privacy.check(stack)
    finally:
        stack.run("down", "--wipe")
