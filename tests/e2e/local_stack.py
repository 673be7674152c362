"""A local stack, driven as a user drives it: the command, and plain boto3."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cached_property

import boto3

from afterwrite_cli.local.emulator import Emulator
from afterwrite_cli.local.home import Home


class LocalStack:
    def __init__(self, folder):
        self.home = Home(folder)
        self.emulator = Emulator(self.home)

    def run(self, *arguments, expect=0):
        """The finished process. `expect=None` accepts any exit status."""
        process = subprocess.run(
            [sys.executable, "-m", "afterwrite_cli", *map(str, arguments)],
            env=os.environ | {"AFTERWRITE_HOME": str(self.home.path)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert expect in (None, process.returncode), process.stdout + process.stderr
        assert "Traceback" not in process.stderr
        return process

    def json(self, *arguments, expect=0):
        return json.loads(self.run(*arguments, "--json", expect=expect).stdout)

    def up(self, **parameters):
        self.env = self.json("up", *(f"--set={name}={value}" for name, value in parameters.items()))

    @cached_property
    def session(self):
        keys = self.env["access_key_id"], self.env["secret_access_key"]
        return boto3.Session(*keys, region_name=self.env["region"])

    def client(self, service):
        return self.session.client(service, endpoint_url=self.env["endpoint"])

    def table(self, name):
        """By its name in `afterwrite env`."""
        dynamodb = self.session.resource("dynamodb", endpoint_url=self.env["endpoint"])
        return dynamodb.Table(self.env["tables"][name])

    def settle(self, seconds=180):
        assert self.emulator.drain(seconds), self.emulator.backlog()

    def texts_to(self, phone):
        return [text for text in self.emulator.texts() if text["PhoneNumber"] == phone]


@contextmanager
def running(folder, **parameters):
    stack = LocalStack(folder)
    try:
        stack.up(**parameters)
        yield stack
    finally:
        stack.run("down", "--wipe")
