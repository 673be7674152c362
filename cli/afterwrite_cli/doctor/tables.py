"""Check that each table is as the functions need it. The template says what they need."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import boto3

from afterwrite.chat.fan_out.effort import JOB_UNITS_A_SECOND
from afterwrite.core import aws
from afterwrite.core.items import Item
from afterwrite_cli.doctor.deployment import Deployment, TableUse
from afterwrite_cli.doctor.findings import Check, Verdict, fine, listed, unknown, wrong
from afterwrite_cli.doctor.policies import allows

_BOTH_IMAGES = "NEW_AND_OLD_IMAGES"
_MAY_BE_ANOTHER_APPS = ("TenantsTable", "ChatsTable", "UsersTable")
_OFF = ("Disabled", "Deleting")
_UNREADABLE = ("CREATING", "DELETING")


def checks(deployment: Deployment) -> Iterator[Check]:
    """Give the checks that apply to each existing table that the stack uses."""
    for use in deployment.tables:
        table = _Table(deployment, use)
        if use.name is None:
            continue
        if use.is_adopted:
            yield table.check("keys", table.keys)
            yield table.check("KMS key", table.kms_key)
        if "GlobalSecondaryIndexes" in use.needs:
            yield table.check("indexes", table.indexes)
        if table.our_readers:
            yield table.check("stream", table.stream)
            yield table.check("stream readers", table.readers)
            yield table.check("regions", table.regions)
        if "TimeToLiveSpecification" in use.needs and use.is_adopted:
            yield table.check("time to live", table.time_to_live)
        if use.is_adopted and use.logical_id not in _MAY_BE_ANOTHER_APPS:
            yield table.check("backups", table.backups)
        if use.logical_id == "InboxTable":
            yield table.check("throughput", table.throughput)._replace(needs_aws=True)


@dataclass
class _Table:
    deployment: Deployment
    use: TableUse
    is_named_as_missing: bool = False  # one check says so, with the cure

    def check(self, what: str, look: Callable[[], Verdict]) -> Check:
        def if_it_exists() -> Verdict:
            if self.found:
                return look()
            if self.is_named_as_missing:
                return unknown("Its table is missing.")
            self.is_named_as_missing = True
            cure = f"Set Existing{self.use.logical_id} to a table of this account and region"
            return wrong(f"There is no table {self.use.name}", cure)

        return Check(f"{self.use.logical_id} {what}", if_it_exists)

    @cached_property
    def found(self) -> Item:
        dynamodb = aws.client("dynamodb")
        try:
            return dict(dynamodb.describe_table(TableName=self.use.name)["Table"])
        except dynamodb.exceptions.ResourceNotFoundException:
            return {}

    @property
    def our_readers(self) -> list[str]:
        return [t.function for t in self.deployment.triggers if t.table == self.use.logical_id]

    def keys(self) -> Verdict:
        needed, found = _keys(self.use.needs, self.use.needs), _keys(self.found, self.found)
        if found != needed:
            return wrong(
                f"The keys of {self.use.name} are {found}, and the functions need {needed}",
                "Keys cannot be changed: name another table, or copy the items to the stack's own",
            )
        return fine(f"The keys of {self.use.name} are {found}.")

    def indexes(self) -> Verdict:
        present = {i["IndexName"]: i for i in self.found.get("GlobalSecondaryIndexes", [])}
        needed = {
            self.deployment.value(index["IndexName"]): index
            for index in self.use.needs["GlobalSecondaryIndexes"]
        }
        faults, additions = [], []
        for name, index in needed.items():
            keys, found = _keys(index, self.use.needs), present.get(name)
            if found is None:
                faults.append(f"lacks the index {name}")
            elif _keys(found, self.found) != keys:
                faults.append(f"has {name} on {_keys(found, self.found)}")
            elif not _projects(found["Projection"], index["Projection"]):
                faults.append(f"has too few attributes in {name}")
            else:
                continue
            additions.append(f"{name} on {keys}, projecting {_projection(index['Projection'])}")
        if faults:
            cure = "Add the global index " + "; and ".join(additions)
            if not self.use.is_adopted:
                cure = f"Deploy this version of the template, or: {cure}"
            return wrong(f"{self.use.name} {' and '.join(faults)}, so its queries fail", cure)
        if building := [name for name in needed if present[name].get("IndexStatus") in _UNREADABLE]:
            return wrong(f"{', '.join(building)} cannot be read yet", "Wait until it is ACTIVE")
        return fine(f"{self.use.name} has {' and '.join(needed)}.")

    def stream(self) -> Verdict:
        parameter = self.use.stream_parameter
        deploy = f", and deploy with its ARN as {parameter}" if self.use.is_adopted else ""
        if not self._stream_arn:
            return wrong(f"{self.use.name} has no stream", f"Turn it on as {_BOTH_IMAGES}{deploy}")
        if (view := self.found["StreamSpecification"]["StreamViewType"]) != _BOTH_IMAGES:
            return wrong(
                f"The stream is {view}, so its records lack what the functions need",
                f"Turn it off, then on as {_BOTH_IMAGES}{deploy}",
            )
        given = self.deployment.parameters[parameter]
        if self.use.is_adopted and given and given != self._stream_arn:
            return wrong(
                f"{parameter} is not the table's present stream, so no write takes effect",
                f"Deploy with {parameter}={self._stream_arn}, then run: afterwrite verify --repair",
            )
        if self.use.is_adopted and not given:
            return fine(f"The stream is {view}. Deploy with {parameter}={self._stream_arn}")
        return fine(f"The stream is {view}.")

    def readers(self) -> Verdict:
        if not self._stream_arn:
            return unknown("There is no stream to read.")
        attached = listed(
            "lambda",
            "list_event_source_mappings",
            "EventSourceMappings",
            EventSourceArn=self._stream_arn,
        )
        states = {each["FunctionArn"].split(":")[6]: each["State"] for each in attached}
        ours = {self.deployment.deployed.get(function) for function in self.our_readers} - {None}
        others = [
            each["FunctionArn"].split(":")[6]
            for each in attached
            if each["State"] not in _OFF and each["FunctionArn"].split(":")[6] not in ours
        ] + self._pipes()
        most = 1 if self.found.get("Replicas") else 2
        if len(others) + len(self.our_readers) > most:
            return wrong(
                f"This stream serves {most} readers before it throttles. The stack needs "
                f"{len(self.our_readers)}, and the others are: {', '.join(others) or 'none'}",
                "Turn the others off, or have them take the stack's events (EventBusName)"
                if others
                else "Use a table that has no replicas",
            )
        if not self.use.is_adopted and ours - states.keys():
            return wrong(
                "The stack does not read the table's present stream, so no write takes effect",
                f"Point its mappings at {self._stream_arn}, then run: afterwrite verify --repair",
            )
        return fine(f"Other functions and pipes that read it: {', '.join(others) or 'none'}.")

    def regions(self) -> Verdict:
        """Every replica's stream carries every write, so two stacks would each act on it."""
        here = self.found["TableArn"].split(":")[3]
        others = sorted({each["RegionName"] for each in self.found.get("Replicas", [])} - {here})
        if not others:
            return fine("The table is in one region.")
        if doubled := list(filter(self._has_our_readers_in, others)):
            return wrong(
                f"afterwrite also reads this global table in {', '.join(doubled)}, so each effect, "
                "texts included, happens twice",
                "Keep one region's stack, and delete the others. Each region's writes reach it",
            )
        return fine(f"It has replicas in {', '.join(others)}. Deploy no second stack there.")

    def _has_our_readers_in(self, region: str) -> bool:
        pages = boto3.client("lambda", region).get_paginator("list_event_source_mappings")
        names = tuple(f"-{function}" for function in self.our_readers)
        return any(
            f":table/{self.use.name}/stream/" in each.get("EventSourceArn", "")
            and each["FunctionArn"].split(":")[6].endswith(names)
            and each["State"] not in _OFF
            for each in pages.paginate().search("EventSourceMappings")
        )

    def kms_key(self) -> Verdict:
        arn = self.found.get("SSEDescription", {}).get("KMSMasterKeyArn")
        kms = aws.client("kms")
        key = kms.describe_key(KeyId=arn)["KeyMetadata"] if arn else {"KeyManager": "AWS"}
        if key["KeyManager"] == "AWS":
            return fine("AWS manages the table's key.")
        if key["KeyState"] != "Enabled":
            return wrong(f"The table's key is {key['KeyState']}", f"Enable {arn}")
        given = [each for each in self.deployment.parameters["TableKeyArns"].split(",") if each]
        if arn not in given:
            return wrong(
                "The table has a key of its own, without which every call to it is refused",
                f"Deploy with TableKeyArns={','.join([*given, arn])}",
            )
        policy = json.loads(kms.get_key_policy(KeyId=arn, PolicyName="default")["Policy"])
        _, partition, _, _, account, *_ = self.found["TableArn"].split(":")
        if allows(policy, ("AWS", f"arn:{partition}:iam::{account}:root"), "kms:Decrypt"):
            return fine("The key is in TableKeyArns, and its policy leaves access to IAM.")
        return unknown(
            "The key's policy does not leave access to IAM. Make sure that it allows kms:Decrypt "
            "to the functions' roles."
        )

    def time_to_live(self) -> Verdict:
        attribute = self.use.needs["TimeToLiveSpecification"]["AttributeName"]
        reply = aws.client("dynamodb").describe_time_to_live(TableName=self.use.name)
        found = reply["TimeToLiveDescription"]
        if found.get("AttributeName") == attribute and found["TimeToLiveStatus"].startswith("EN"):
            return fine(f"Items expire by {attribute}.")
        return wrong(f"Items do not expire by {attribute}, as after a restore", self._pin)

    def backups(self) -> Verdict:
        reply = aws.client("dynamodb").describe_continuous_backups(TableName=self.use.name)
        recovery = reply["ContinuousBackupsDescription"].get("PointInTimeRecoveryDescription", {})
        if recovery.get("PointInTimeRecoveryStatus") == "ENABLED":
            return fine("Point-in-time recovery is on.")
        return wrong("Point-in-time recovery is off, as after a restore", self._pin)

    @property
    def _pin(self) -> str:
        return f"Run: afterwrite pin {self.use.logical_id.removesuffix('Table')}={self.use.name}"

    def throughput(self) -> Verdict:
        provisioned = self.found.get("ProvisionedThroughput", {}).get("WriteCapacityUnits")
        takes = provisioned or self.found.get("WarmThroughput", {}).get("WriteUnitsPerSecond")
        if not takes:
            return unknown("DynamoDB does not say how many writes a second the table takes.")
        jobs = int(self.deployment.parameters["FanOutConcurrency"])
        state = f"The table takes {takes:,} writes a second, for {jobs} fan-out jobs at once"
        if jobs * JOB_UNITS_A_SECOND > takes:
            return wrong(
                f"{state}, so large groups will throttle other chats",
                f"Raise its throughput to {jobs * JOB_UNITS_A_SECOND:,}, "
                "or lower FanOutConcurrency",
            )
        return fine(f"{state}.")

    @property
    def _stream_arn(self) -> str | None:
        is_on = self.found.get("StreamSpecification", {}).get("StreamEnabled")
        return self.found["LatestStreamArn"] if is_on else None

    def _pipes(self) -> list[str]:
        found = listed("pipes", "list_pipes", "Pipes", SourcePrefix=self._stream_arn)
        return [f"the pipe {pipe['Name']}" for pipe in found if pipe["CurrentState"] != "STOPPED"]


def _keys(keyed: Item, table: Item) -> str:
    """Such as `PK (S) and SK (S)`, the partition key first."""
    types = {each["AttributeName"]: each["AttributeType"] for each in table["AttributeDefinitions"]}
    keys: Sequence[Item] = sorted(keyed["KeySchema"], key=lambda key: key["KeyType"])
    return " and ".join(f"{key['AttributeName']} ({types[key['AttributeName']]})" for key in keys)


def _projects(found: Item, needed: Item) -> bool:
    if "ALL" in (found["ProjectionType"], needed["ProjectionType"]):
        return bool(found["ProjectionType"] == "ALL")
    return set(found.get("NonKeyAttributes", [])) >= set(needed.get("NonKeyAttributes", []))


def _projection(projection: Item) -> str:
    return " ".join([projection["ProjectionType"], *projection.get("NonKeyAttributes", [])])
