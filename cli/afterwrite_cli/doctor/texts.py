"""Check that texts will arrive. In most cases here, SNS accepts a text and delivers nothing."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache, partial

from afterwrite.core import aws
from afterwrite.core.items import Item
from afterwrite.sms.settings import Sending
from afterwrite_cli.doctor.findings import Check, Verdict, fine, listed, unknown, wrong
from afterwrite_cli.doctor.policies import allows

_MESSAGING = "pinpoint-sms-voice-v2"  # End User Messaging, which delivers for SNS
_STARTING_LIMIT = 1
_NEARLY_SPENT = 0.9
_NO_SENDER_IDS = {"US", "CA", "PR"}
# Not all that there are: AWS's table of countries is the authority.
_REGISTERED_SENDER_IDS = {"AU", "ES", "IE", "IN", "KE", "SG"}
_RAISE_LIMIT = (
    "Ask for a higher TextMessageMonthlySpend in Service Quotas, then run: "
    "aws sns set-sms-attributes --attributes MonthlySpendLimit=DOLLARS"
)


def checks(parameters: Mapping[str, str]) -> Iterator[Check]:
    """Give the checks of the account's SMS settings, and of what the texts come from."""
    sending, limit = Sending.from_parameters(parameters), cache(_spend_limit)
    alarm_at = float(parameters["SmsSpendAlarmDollars"])
    yield Check("sms mode", partial(_mode, sending))
    yield Check("sms sandbox", _sandbox, needs_aws=True)
    yield Check("sms spend limit", lambda: _limit(limit()), needs_aws=True)
    yield Check("sms spend", lambda: _spend(limit()), needs_aws=True)
    yield Check("sms spend alarm", lambda: _spend_alarm(limit(), alarm_at), needs_aws=True)
    yield Check("sms origination", partial(_origination, sending), needs_aws=True)
    yield Check("sms rate", partial(_rate, sending), needs_aws=True)
    if sending.origination_number:
        yield Check("sms sender id", partial(_no_sender_id_beside_a_number, sending))
    if sending.phone_region == "IN" or sending.india_entity_id:
        yield Check("sms to India", partial(_india, sending, parameters))


def _mode(sending: Sending) -> Verdict:
    if sending.sms_mode == "hold":
        return fine("SmsMode is hold: texts are recorded, and go only by `sms resend`.")
    return fine("SmsMode is send.")


def _sandbox() -> Verdict:
    if aws.client("sns").get_sms_sandbox_account_status()["IsInSandbox"]:
        return wrong(
            "The account is in the SMS sandbox, so a text to an unverified number shows as sent "
            "and never arrives",
            "Ask AWS Support for SMS production access in this region, and until then deploy "
            "with SmsMode=hold",
        )
    return fine("The account is out of the SMS sandbox.")


def _spend_limit() -> float:
    """End User Messaging has a limit, and SNS may have a lower one of its own."""
    limits = listed(_MESSAGING, "describe_spend_limits", "SpendLimits")
    by_name = {limit["Name"]: float(limit["EnforcedLimit"]) for limit in limits}
    enforced = by_name["TEXT_MESSAGE_MONTHLY_SPEND_LIMIT"]
    chosen = aws.client("sns").get_sms_attributes().get("attributes", {}).get("MonthlySpendLimit")
    return min(enforced, float(chosen)) if chosen else enforced


def _limit(limit: float) -> Verdict:
    if limit <= _STARTING_LIMIT:
        return wrong(
            f"The limit is ${limit:,.2f} a month, past which texts show as sent and never arrive",
            _RAISE_LIMIT,
        )
    return fine(f"The limit is ${limit:,.2f} a month.")


def _spend(limit: float) -> Verdict:
    now = datetime.now(UTC)
    points = aws.client("cloudwatch").get_metric_statistics(
        Namespace="AWS/SNS",
        MetricName="SMSMonthToDateSpentUSD",
        StartTime=now.replace(day=1, hour=0, minute=0, second=0, microsecond=0),
        EndTime=now,
        Period=3600,
        Statistics=["Maximum"],
    )["Datapoints"]
    if not points:
        return unknown("CloudWatch has no figure for this month, as when no text has been sent.")
    spent = max(points, key=lambda point: point["Timestamp"])["Maximum"]
    share = f"${spent:,.2f} of this month's ${limit:,.2f} is spent"
    if spent >= limit * _NEARLY_SPENT:
        resend = (
            "Send any that never arrived with: afterwrite sms resend --status sent --since WHEN"
        )
        return wrong(f"{share}, and SNS stops delivering at the limit", f"{_RAISE_LIMIT}. {resend}")
    return fine(f"{share}.")


def _spend_alarm(limit: float, alarm_at: float) -> Verdict:
    cure = f"Deploy with SmsSpendAlarmDollars={limit * 0.8:g}"
    if alarm_at >= limit:
        return wrong(f"The alarm at ${alarm_at:,.2f} cannot ring before the limit is met", cure)
    if limit > _STARTING_LIMIT > alarm_at:
        return wrong(f"The alarm at ${alarm_at:,.2f} is for a new account, and rings in vain", cure)
    return fine(f"The alarm rings at ${alarm_at:,.2f}, before the limit.")


def _origination(sending: Sending) -> Verdict:
    if sending.origination_number:
        return _chosen_number(sending.origination_number)
    if sending.phone_region in _NO_SENDER_IDS:
        return wrong(
            f"Texts to {sending.phone_region} cannot come from a sender id, and no number is set",
            "Register a number in End User Messaging, then deploy with it as OriginationNumber "
            "and an empty SenderId",
        )
    if not sending.phone_region:
        return unknown("What a text may come from depends on the country. Set PhoneRegion.")
    return _sender_id(sending.sender_id, sending.phone_region)


def _held_number(chosen: str) -> Item | None:
    held = listed(_MESSAGING, "describe_phone_numbers", "PhoneNumbers")
    return next((n for n in held if n["PhoneNumber"].lstrip("+") == chosen.lstrip("+")), None)


def _held_sender_id(sender_id: str | None, country: str | None) -> Item | None:
    held = listed(_MESSAGING, "describe_sender_ids", "SenderIds")
    wanted = ((sender_id or "").upper(), country)
    return next((s for s in held if (s["SenderId"].upper(), s["IsoCountryCode"]) == wanted), None)


def _rate(sending: Sending) -> Verdict:
    if sending.origination_number:
        sender = _held_number(sending.origination_number)
    else:
        sender = _held_sender_id(sending.sender_id, sending.phone_region)
    takes = (sender or {}).get("MessagingLimits", {}).get("RateLimits", {}).get("SMS")
    chosen = f"SmsPerSecond is {sending.sms_per_second:g}"
    if takes is None:
        return unknown(f"{chosen}. AWS gives no rate for this sender; the slowest take 1.")
    state = f"{chosen}, and the sender takes {takes} message parts a second"
    if sending.sms_per_second > takes:
        return wrong(
            f"{state}, so some texts may be refused or dropped",
            f"Deploy with SmsPerSecond={takes}, or less if your texts run to several parts",
        )
    return fine(f"{state}.")


def _chosen_number(chosen: str) -> Verdict:
    if (number := _held_number(chosen)) is None:
        return wrong(
            f"This account has no number {chosen} in this region",
            "Correct OriginationNumber, or request a number in End User Messaging",
        )
    if number["Status"] != "ACTIVE" or "SMS" not in number["NumberCapabilities"]:
        return wrong(
            f"{chosen} cannot send texts yet: it is {number['Status']}, "
            f"for {' and '.join(number['NumberCapabilities'])}",
            "Finish its registration for SMS in End User Messaging",
        )
    verdict = _sns_may_use(chosen, number["PhoneNumberArn"])
    if not verdict.ok and number.get("PoolId"):
        return unknown(f"{chosen} is in a pool. Check that the pool is shared with Amazon SNS.")
    return verdict


def _sender_id(sender_id: str | None, country: str) -> Verdict:
    found = _held_sender_id(sender_id, country)
    if country in _REGISTERED_SENDER_IDS and not (found and found["Registered"]):
        return wrong(
            f"{country} registers sender ids, and this stack has none that is registered there",
            "Register one in End User Messaging, and deploy with it as SenderId",
        )
    if found:
        return _sns_may_use(f"The sender id {sender_id}", found["SenderIdArn"])
    return unknown(
        f"The account holds no such sender id for {country}. Some countries need none: "
        "look this one up in AWS's table of supported countries, and send a first text."
    )


def _sns_may_use(what: str, arn: str) -> Verdict:
    messaging = aws.client(_MESSAGING)
    try:
        policy = json.loads(messaging.get_resource_policy(ResourceArn=arn).get("Policy") or "{}")
    except messaging.exceptions.ResourceNotFoundException:
        policy = {}
    service = ("Service", "sns.amazonaws.com")
    if allows(policy, service, "sms-voice:SendTextMessage"):
        return fine(f"{what} is ready, and SNS may use it.")
    return wrong(
        f"{what} has no resource policy that lets SNS use it",
        f"Allow sms-voice:SendTextMessage to the service sns.amazonaws.com on {arn}, with: "
        "aws pinpoint-sms-voice-v2 put-resource-policy",
    )


def _no_sender_id_beside_a_number(sending: Sending) -> Verdict:
    if sending.sender_id:
        return wrong(
            "Both SenderId and OriginationNumber are set, which AWS advises against",
            "Deploy with an empty SenderId",
        )
    return fine("Texts come from OriginationNumber alone.")


def _india(sending: Sending, parameters: Mapping[str, str]) -> Verdict:
    kinds = ["receipt", "reminder", *(["overdue"] if parameters["OverdueDays"].strip() else [])]
    missing = [f"a template id for {k}" for k in kinds if k not in sending.india_template_ids]
    if missing := ([] if sending.india_entity_id else ["an entity id"]) + missing:
        return wrong(
            f"Texts to India need {', '.join(missing)}",
            "Register the wordings with a DLT portal, and set IndiaEntityId and IndiaTemplateIds",
        )
    return fine("An entity id and template ids are set.")
