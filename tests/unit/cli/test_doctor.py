"""Each check against botocore's Stubber, which holds requests and replies to the real models."""

import json
from datetime import UTC, datetime
from functools import cache

import boto3
import pytest
from botocore.stub import ANY, Stubber

from afterwrite.core import aws
from afterwrite_cli import project
from afterwrite_cli.doctor import tables, texts, wiring
from afterwrite_cli.doctor.command import deployment_of, examine
from afterwrite_cli.doctor.deployment import Deployment
from afterwrite_cli.doctor.findings import run

MESSAGING = "pinpoint-sms-voice-v2"
ACCOUNT = "us-east-1:123456789012"
NUMBER, NUMBER_ARN = "+12025550100", f"arn:aws:sms-voice:{ACCOUNT}:phone-number/phone-1"
TOPIC = f"arn:aws:sns:{ACCOUNT}:alarms"
STREAM = f"arn:aws:dynamodb:{ACCOUNT}:table/theirs/stream/2027-01-01T00:00:00.000"
KEY = f"arn:aws:kms:{ACCOUNT}:key/1"
NOW = datetime(2027, 1, 20, tzinfo=UTC)

MANUAL = (project.ROOT / "docs/deploying.md").read_text(encoding="utf-8")
ALLOWED_BY_THE_MANUAL = json.loads(MANUAL.split("```json")[1].split("```")[0])["Statement"][0][
    "Action"
]

_client = cache(boto3.client)  # unlike ours, these validate each request


class Account:
    """Answers the calls that it is told to, and no other."""

    def __init__(self):
        self.stubbers = {}

    def client(self, service):
        if service not in self.stubbers:
            self.stubbers[service] = Stubber(_client(service))
            self.stubbers[service].activate()
        return _client(service)

    def answers(self, service, operation, reply, **request):
        name = self.client(service).meta.method_to_api_mapping[operation]
        assert f"{service.replace(MESSAGING, 'sms-voice')}:{name}" in ALLOWED_BY_THE_MANUAL
        self.stubbers[service].add_response(operation, reply, request)

    def refuses(self, service, operation, code):
        self.client(service)
        self.stubbers[service].add_client_error(operation, code)


@pytest.fixture
def account(monkeypatch):
    account = Account()
    monkeypatch.setattr(aws, "client", account.client)
    yield account
    for stubber in account.stubbers.values():
        stubber.deactivate()
    for stubber in account.stubbers.values():
        stubber.assert_no_pending_responses()


def deployed(resources=None, **parameters):
    new = deployment_of(None, parameters)
    return Deployment(new.template, new.parameters, resources or {})


def finding(name, resources=None, **parameters):
    deployment = deployed(resources, **parameters)
    every = *texts.checks(deployment.parameters), *wiring.checks(deployment)
    checks = [check for check in (*every, *tables.checks(deployment)) if check.name == name]
    (found,) = run(checks, is_local=False)
    return found


def says(found, ok, words):
    assert (found.ok, words in found.detail) == (ok, True), found


@pytest.mark.parametrize(
    ("inside", "ok", "words"), [(True, False, "production access"), (False, True, "out of")]
)
def test_the_sandbox(account, inside, ok, words):
    assert "sms-voice:DescribeAccountAttributes" in ALLOWED_BY_THE_MANUAL  # SNS calls it for us
    account.answers("sns", "get_sms_sandbox_account_status", {"IsInSandbox": inside})
    says(finding("sms sandbox"), ok, words)


def test_a_check_that_is_not_allowed_is_unknown(account):
    account.refuses("sns", "get_sms_sandbox_account_status", "AuthorizationError")
    says(finding("sms sandbox"), None, "GetSMSSandboxAccountStatus with AuthorizationError")


def limited(account, enforced, in_sns=None):
    def page(name, limit):
        return [{"Name": name, "EnforcedLimit": limit, "MaxLimit": 1000, "Overridden": True}]

    first = {"SpendLimits": page("VOICE_MESSAGE_MONTHLY_SPEND_LIMIT", 1000), "NextToken": "2"}
    second = {"SpendLimits": page("TEXT_MESSAGE_MONTHLY_SPEND_LIMIT", enforced)}
    account.answers(MESSAGING, "describe_spend_limits", first)
    account.answers(MESSAGING, "describe_spend_limits", second, NextToken="2")
    attributes = {"MonthlySpendLimit": in_sns} if in_sns else {}
    account.answers("sns", "get_sms_attributes", {"attributes": attributes})


@pytest.mark.parametrize(
    ("enforced", "in_sns", "ok", "words"),
    [(1, None, False, "Service Quotas"), (500, "1", False, "$1.00"), (500, "200", True, "$200.00")],
)
def test_the_spend_limit_is_the_lower_of_two(account, enforced, in_sns, ok, words):
    limited(account, enforced, in_sns)
    says(finding("sms spend limit"), ok, words)


@pytest.mark.parametrize(
    ("spent", "ok", "words"),
    [
        ([95.5, 10], False, "resend --status sent"),
        ([12, 10], True, "$12.00 of this month's $100.00"),
        ([], None, "no figure"),
    ],
)
def test_what_is_spent_is_the_latest_figure(account, spent, ok, words):
    limited(account, 100)
    points = [{"Timestamp": NOW.replace(day=9 - n), "Maximum": s} for n, s in enumerate(spent)]
    account.answers(
        "cloudwatch",
        "get_metric_statistics",
        {"Datapoints": points},
        Namespace="AWS/SNS",
        MetricName="SMSMonthToDateSpentUSD",
        StartTime=ANY,
        EndTime=ANY,
        Period=3600,
        Statistics=["Maximum"],
    )
    says(finding("sms spend"), ok, words)


@pytest.mark.parametrize(
    ("alarm", "ok", "words"),
    [("100", False, "Dollars=80"), ("0.8", False, "Dollars=80"), ("80", True, "before the limit")],
)
def test_the_spend_alarm_must_suit_the_limit(account, alarm, ok, words):
    limited(account, 100)
    says(finding("sms spend alarm", SmsSpendAlarmDollars=alarm), ok, words)


def holds_number(account, **changes):
    number = {
        "PhoneNumberArn": NUMBER_ARN,
        "PhoneNumber": NUMBER,
        "Status": "ACTIVE",
        "IsoCountryCode": "US",
        "MessageType": "TRANSACTIONAL",
        "NumberCapabilities": ["SMS"],
        "NumberType": "TOLL_FREE",
        "MonthlyLeasingPrice": "2.00",
        "TwoWayEnabled": False,
        "SelfManagedOptOutsEnabled": False,
        "OptOutListName": "Default",
        "DeletionProtectionEnabled": False,
        "CreatedTimestamp": NOW,
    }
    account.answers(MESSAGING, "describe_phone_numbers", {"PhoneNumbers": [number | changes]})


@pytest.mark.parametrize(
    ("rate", "limits", "ok", "words"),
    [
        ("20", {"SMS": 3}, False, "Deploy with SmsPerSecond=3"),
        ("3", {"SMS": 3, "VOICE": 1}, True, "takes 3"),
        ("20", {}, None, "no rate"),
    ],
)
def test_the_rate_of_texts_is_compared_with_the_senders(account, rate, limits, ok, words):
    holds_number(account, MessagingLimits={"RateLimits": limits})
    says(finding("sms rate", OriginationNumber=NUMBER, SmsPerSecond=rate), ok, words)


def policy(principal, action, effect="Allow"):
    return json.dumps({"Statement": [{"Effect": effect, "Principal": principal, "Action": action}]})


SNS = {"Service": "sns.amazonaws.com"}


@pytest.mark.parametrize(
    ("given", "ok"),
    [
        (policy(SNS, "sms-voice:SendTextMessage"), True),
        (policy({"Service": ["sns.amazonaws.com"]}, ["SMS-Voice:Send*"]), True),
        (policy(SNS, "sms-voice:SendTextMessage", "Deny"), False),
        (policy(SNS, "sms-voice:SendVoiceMessage"), False),
        (policy({"Service": "pinpoint.amazonaws.com"}, "sms-voice:*"), False),
        ("{}", False),
    ],
)
def test_sns_must_be_allowed_to_use_the_number(account, given, ok):
    holds_number(account)
    account.answers(MESSAGING, "get_resource_policy", {"Policy": given}, ResourceArn=NUMBER_ARN)
    found = finding("sms origination", OriginationNumber=NUMBER.lstrip("+"))
    says(found, ok, "is ready" if ok else "put-resource-policy")


@pytest.mark.parametrize(("changes", "ok"), [({}, False), ({"PoolId": "pool-1"}, None)])
def test_a_number_with_no_policy(account, changes, ok):
    holds_number(account, **changes)
    account.refuses(MESSAGING, "get_resource_policy", "ResourceNotFoundException")
    says(finding("sms origination", OriginationNumber=NUMBER), ok, "SNS")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"Status": "PENDING"}, "registration"),
        ({"NumberCapabilities": ["VOICE"]}, "for VOICE"),
        ({"PhoneNumber": "+12025550101"}, "has no number"),
    ],
)
def test_a_number_that_cannot_send(account, changes, words):
    holds_number(account, **changes)
    says(finding("sms origination", OriginationNumber=NUMBER), False, words)


@pytest.mark.parametrize(
    ("region", "ok", "words"), [("us", False, "OriginationNumber"), ("", None, "PhoneRegion")]
)
def test_the_default_sender_id_is_not_taken_on_trust(account, region, ok, words):
    says(finding("sms origination", PhoneRegion=region), ok, words)


@pytest.mark.parametrize(
    ("region", "held_for", "registered", "ok"),
    [
        ("AU", "AU", True, True),
        ("AU", "AU", False, False),
        ("AU", "GB", True, False),
        ("DE", "DE", False, True),
        ("DE", "GB", True, None),
    ],
)
def test_a_sender_id_goes_by_country(account, region, held_for, registered, ok):
    arn = f"arn:aws:sms-voice:{ACCOUNT}:sender-id/LANDLORD/{held_for}"
    held = {
        "SenderIdArn": arn,
        "SenderId": "LANDLORD",
        "IsoCountryCode": held_for,
        "MessageTypes": ["TRANSACTIONAL"],
        "MonthlyLeasingPrice": "0.00",
        "DeletionProtectionEnabled": False,
        "Registered": registered,
    }
    account.answers(MESSAGING, "describe_sender_ids", {"SenderIds": [held]})
    if ok:
        reply = {"Policy": policy(SNS, "sms-voice:SendTextMessage")}
        account.answers(MESSAGING, "get_resource_policy", reply, ResourceArn=arn)
    says(finding("sms origination", PhoneRegion=region), ok, "sender id")


def test_a_sender_id_beside_a_number(account):
    says(finding("sms sender id", OriginationNumber=NUMBER), False, "empty SenderId")
    says(finding("sms sender id", OriginationNumber=NUMBER, SenderId=""), True, "alone")


def test_india_needs_its_ids(account):
    says(finding("sms to India", PhoneRegion="IN"), False, "an entity id")
    ids = {"IndiaEntityId": "1", "IndiaTemplateIds": "receipt=2,reminder=3"}
    says(finding("sms to India", **ids), False, "need a template id for overdue.")
    says(finding("sms to India", OverdueDays="", **ids), True, "are set")


@pytest.mark.parametrize(
    ("free", "parameters", "ok"),
    [
        (10, {"EnableChat": "false", "EnableTrips": "false", "FanOutConcurrency": "20"}, True),
        (10, {"EnableApi": "true"}, False),
        (10, {}, True),
        (9, {}, False),
        (25, {"FanOutConcurrency": "20"}, False),
    ],
)
def test_the_account_must_allow_what_the_stack_can_run_at_once(account, free, parameters, ok):
    limits = {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": free}
    account.answers("lambda", "get_account_settings", {"AccountLimit": limits})
    says(finding("lambda concurrency", **parameters), ok, f"lets {free}" if ok else "Quotas")


@pytest.mark.parametrize(
    ("email", "arns", "ok", "words"),
    [
        ("", [], False, "Deploy with AlarmEmail"),
        ("ops@example.com", ["PendingConfirmation", "Deleted"], False, "Follow the link"),
        ("", ["PendingConfirmation", f"{TOPIC}:1"], True, "confirmed"),
    ],
)
def test_someone_must_receive_alarms(account, email, arns, ok, words):
    reply = {"Subscriptions": [{"SubscriptionArn": arn} for arn in arns]}
    account.answers("sns", "list_subscriptions_by_topic", reply, TopicArn=TOPIC)
    says(finding("alarm subscribers", {"AlarmTopic": TOPIC}, AlarmEmail=email), ok, words)


def test_an_alarm_mail_cannot_be_confirmed_before_the_deploy(account):
    says(finding("alarm subscribers", AlarmEmail="ops@example.com"), None, "After the deploy")


def test_the_event_bus_must_exist(account):
    account.answers("events", "describe_event_bus", {"Name": "office"}, Name="office")
    says(finding("event bus", EventBusName="office"), True, "office")
    account.refuses("events", "describe_event_bus", "ResourceNotFoundException")
    says(finding("event bus", EventBusName="office"), False, "EventBusName")


def mapping(function="ours", state="Enabled", **more):
    arn = f"arn:aws:lambda:{ACCOUNT}:function:{function}"
    return {"UUID": "0" * 36, "FunctionArn": arn, "State": state, **more}


@pytest.mark.parametrize(
    ("found", "ok", "words"),
    [
        ([mapping(LastProcessingResult="OK")], True, "enabled"),
        ([mapping(state="Disabled")], False, "update-event-source-mapping"),
        ([mapping(state="Updating")], None, "Look again"),
        ([mapping(LastProcessingResult="PROBLEM: Function call failed")], False, "call failed"),
        ([], False, "deleted"),
    ],
)
def test_each_mapping(account, found, ok, words):
    reply = {"EventSourceMappings": found}
    account.answers("lambda", "list_event_source_mappings", reply, FunctionName="ours")
    says(finding("FanOutMessage mapping", {"FanOutMessage": "ours"}), ok, words)


def keyed(*names):
    kinds = zip(names, ("HASH", "RANGE"), strict=False)
    return [{"AttributeName": name, "KeyType": kind} for name, kind in kinds]


def index(name, *keys, projection="ALL", status="ACTIVE"):
    return {
        "IndexName": name,
        "KeySchema": keyed(*(keys or [f"{name}PK"])),
        "Projection": {"ProjectionType": projection},
        "IndexStatus": status,
    }


def typed(**types):
    types = dict.fromkeys(("PK", "SK", "GSI1PK", "GSI2PK"), "S") | types
    return [{"AttributeName": name, "AttributeType": kind} for name, kind in types.items()]


def has_table(account, **changes):
    table = {
        "TableArn": STREAM.partition("/stream")[0],
        "KeySchema": keyed("PK", "SK"),
        "AttributeDefinitions": typed(),
        "GlobalSecondaryIndexes": [index("GSI1"), index("GSI2")],
        "StreamSpecification": {"StreamEnabled": True, "StreamViewType": "NEW_AND_OLD_IMAGES"},
        "LatestStreamArn": STREAM,
    } | changes
    table = {name: value for name, value in table.items() if value is not None}
    account.answers("dynamodb", "describe_table", {"Table": table}, TableName="theirs")


def adopting(what, resources=None, **parameters):
    return finding(f"TenantsTable {what}", resources, ExistingTenantsTable="theirs", **parameters)


def with_gsi2(*keys, **options):
    return {"GlobalSecondaryIndexes": [index("GSI1"), index("GSI2", *keys, **options)]}


NEW_IMAGE = {"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"}


@pytest.mark.parametrize(
    ("what", "changes", "ok", "words"),
    [
        ("keys", {}, True, "PK (S) and SK (S)"),
        ("keys", {"KeySchema": keyed("SK", "PK")}, False, "are SK (S) and PK (S)"),
        ("keys", {"AttributeDefinitions": typed(SK="N")}, False, "SK (N)"),
        ("indexes", {}, True, "GSI1 and GSI2"),
        ("indexes", {"GlobalSecondaryIndexes": [index("GSI1")]}, False, "GSI2 on GSI2PK (S)"),
        ("indexes", {"GlobalSecondaryIndexes": None}, False, "lacks the index GSI1 and"),
        ("indexes", with_gsi2("GSI2PK", "SK"), False, "has GSI2 on GSI2PK (S) and SK (S)"),
        ("indexes", with_gsi2(projection="KEYS_ONLY"), False, "projecting ALL"),
        ("indexes", with_gsi2(status="CREATING"), False, "GSI2 cannot be read yet"),
        ("stream", {}, True, f"ExistingTenantsStreamArn={STREAM}"),
        ("stream", {"StreamSpecification": None}, False, "has no stream"),
        ("stream", {"StreamSpecification": NEW_IMAGE}, False, "on as NEW_AND_OLD_IMAGES"),
        ("stream readers", {"StreamSpecification": None}, None, "no stream"),
        ("KMS key", {}, True, "AWS manages"),
    ],
)
def test_a_table_before_it_is_adopted(account, what, changes, ok, words):
    has_table(account, **changes)
    says(adopting(what), ok, words)


def test_a_table_that_is_not_there(account):
    account.refuses("dynamodb", "describe_table", "ResourceNotFoundException")
    says(adopting("keys"), False, "no table theirs")


def test_a_missing_table_is_named_once_and_passes_no_check(account):
    every = tables.checks(deployed(ExistingTenantsTable="theirs"))
    checks = [check for check in every if check.name.startswith("TenantsTable")]
    account.refuses("dynamodb", "describe_table", "ResourceNotFoundException")
    assert [found.ok for found in run(checks, is_local=False)] == [False, *[None] * 5]


def test_a_stream_that_was_replaced(account):
    has_table(account)
    found = adopting("stream", ExistingTenantsStreamArn=STREAM.replace("2027", "2026"))
    says(found, False, f"ExistingTenantsStreamArn={STREAM}")


def read_by(account, mappings, pipes=()):
    reply = {"EventSourceMappings": mappings}
    account.answers("lambda", "list_event_source_mappings", reply, EventSourceArn=STREAM)
    found = [{"Name": name, "CurrentState": "RUNNING"} for name in pipes]
    account.answers("pipes", "list_pipes", {"Pipes": found}, SourcePrefix=STREAM)


OURS = {"UpdateTenantStatus": "a", "UpdatePropertyStatus": "b"}


@pytest.mark.parametrize(
    ("mappings", "pipes", "changes", "ok", "words"),
    [
        ([mapping("a"), mapping("b"), mapping("old", "Disabled")], [], {}, True, "none"),
        ([mapping("a"), mapping("b"), mapping("old:live")], [], {}, False, "others are: old."),
        ([], ["audit"], {}, False, "the pipe audit"),
        ([], [], {"Replicas": [{"RegionName": "eu-west-1"}]}, False, "no replicas"),
    ],
)
def test_a_stream_has_room_for_two_readers(account, mappings, pipes, changes, ok, words):
    has_table(account, **changes)
    read_by(account, mappings, pipes)
    says(adopting("stream readers", OURS), ok, words)


def test_our_own_table_whose_stream_was_replaced(account):
    has_table(account)
    read_by(account, [])
    found = finding("TenantsTable stream readers", OURS | {"TenantsTable": "theirs"})
    says(found, False, "does not read the table's present stream")


@pytest.mark.parametrize(
    ("function", "state", "ok", "words"),
    [
        ("eu-UpdateTenantStatus", "Enabled", False, "happens twice"),
        ("eu-UpdateTenantStatus", "Disabled", True, "no second stack"),
        ("eu-Audit", "Enabled", True, "replicas in eu-west-1."),
    ],
)
def test_a_second_stack_on_a_global_table(account, monkeypatch, function, state, ok, words):
    has_table(account, Replicas=[{"RegionName": "eu-west-1"}, {"RegionName": "us-east-1"}])
    there = mapping(function, state) | {"EventSourceArn": STREAM.replace("us-east", "eu-west")}
    account.answers("lambda", "list_event_source_mappings", {"EventSourceMappings": [there]})
    in_region = {"eu-west-1": account.client("lambda")}
    monkeypatch.setattr(boto3, "client", lambda _, region: in_region[region])
    says(adopting("regions"), ok, words)


ROOT = {"AWS": "arn:aws:iam::123456789012:root"}


@pytest.mark.parametrize(
    ("key", "arns", "key_policy", "ok", "words"),
    [
        ({"KeyManager": "AWS"}, "", None, True, "AWS manages"),
        ({}, f"{KEY}2", None, False, f"TableKeyArns={KEY}2,{KEY}"),
        ({"KeyState": "Disabled"}, KEY, None, False, "Disabled"),
        ({}, KEY, policy(ROOT, "kms:*"), True, "TableKeyArns"),
        ({}, KEY, policy(ROOT, "kms:Describe*"), None, "kms:Decrypt"),
    ],
)
def test_a_tables_own_key(account, key, arns, key_policy, ok, words):
    has_table(account, SSEDescription={"KMSMasterKeyArn": KEY})
    metadata = {"KeyId": "1", "KeyManager": "CUSTOMER", "KeyState": "Enabled"} | key
    account.answers("kms", "describe_key", {"KeyMetadata": metadata}, KeyId=KEY)
    if key_policy:
        reply = {"Policy": key_policy}
        account.answers("kms", "get_key_policy", reply, KeyId=KEY, PolicyName="default")
    says(adopting("KMS key", TableKeyArns=arns), ok, words)


@pytest.mark.parametrize(
    ("found", "ok"),
    [
        ({"TimeToLiveStatus": "DISABLED"}, False),
        ({"TimeToLiveStatus": "ENABLED", "AttributeName": "expiresAt"}, True),
    ],
)
def test_a_restored_table_needs_its_time_to_live(account, found, ok):
    has_table(account)
    reply = {"TimeToLiveDescription": found}
    account.answers("dynamodb", "describe_time_to_live", reply, TableName="theirs")
    says(finding("InboxTable time to live", ExistingInboxTable="theirs"), ok, "expiresAt")


@pytest.mark.parametrize(("status", "ok"), [("ENABLED", True), ("DISABLED", False)])
def test_a_restored_table_needs_its_backups(account, status, ok):
    has_table(account)
    found = {
        "ContinuousBackupsStatus": "ENABLED",
        "PointInTimeRecoveryDescription": {"PointInTimeRecoveryStatus": status},
    }
    reply = {"ContinuousBackupsDescription": found}
    account.answers("dynamodb", "describe_continuous_backups", reply, TableName="theirs")
    says(finding("SmsTable backups", ExistingSmsTable="theirs"), ok, "on" if ok else "pin Sms=")


@pytest.mark.parametrize(
    ("jobs", "warm", "ok"), [("2", 4000, True), ("20", 4000, False), ("2", None, None)]
)
def test_fan_out_must_fit_the_inbox_table(account, jobs, warm, ok):
    has_table(account, WarmThroughput=warm and {"WriteUnitsPerSecond": warm})
    found = finding("InboxTable throughput", {"InboxTable": "theirs"}, FanOutConcurrency=jobs)
    says(found, ok, "writes a second")


def everything(**parameters):
    """With an account that answers nothing."""
    names = deployed().template["Resources"]
    return list(examine(deployed({name: name for name in names}, **parameters), is_local=False))


def test_nothing_that_needs_an_answer_passes_without_one(account):
    assert [found.check for found in everything() if found.ok is not None] == ["sms mode"]


@pytest.mark.parametrize(
    ("switch", "words"),
    [
        ("EnableRentals", ("sms", "tenant", "ledger", "property")),
        ("EnableChat", ("chats", "inbox", "fanout", "push")),
        ("EnableTrips", ("trip",)),
    ],
)
def test_nothing_is_said_of_a_part_that_is_off(account, switch, words):
    def mentioned(on):
        given = {switch: on, "EnableApi": "true", "ExistingTenantsTable": "theirs"}
        said = " ".join(found.check for found in everything(**given)).lower()
        return [word for word in words if word in said]

    assert (mentioned("true"), mentioned("false")) == (list(words), [])
