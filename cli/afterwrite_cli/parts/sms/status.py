"""Report on texts, for `status`."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from afterwrite.sms.outbox import Outbox
from afterwrite.sms.pacing import paused_until
from afterwrite_cli.report import Report
from afterwrite_cli.stack import Stack

# Quiet hours hold a text for a night. Longer than a day, and its job is lost or has failed.
_STUCK = timedelta(days=1)
_CURES = {
    "unknownTexts": "texts may not have been sent: afterwrite sms list --status unknown, "
    "then sms resend or sms dismiss",
    "failedTexts": "texts could not be sent: afterwrite sms list --status failed, "
    "then sms resend or sms dismiss",
    "stuckTexts": "texts have been queued for over a day: afterwrite sms list --status queued, "
    "then sms resend or sms dismiss",
}


def report(stack: Stack) -> Report:
    """Count the unsent texts, and name those that need a person."""
    outbox = Outbox.load(stack.settings)
    unsent = list(outbox.unsent())
    texts = Counter(text.status for text in unsent)
    stuck_before = (datetime.now(UTC) - _STUCK).timestamp() * 1000
    counts = {
        "queuedTexts": texts["queued"],
        "stuckTexts": sum(t.status == "queued" and t.queued_at < stuck_before for t in unsent),
        "failedTexts": texts["failed"],
        "unknownTexts": texts["unknown"],
    }
    line = f"{texts['queued']} queued, {texts['failed']} failed, {texts['unknown']} unknown"
    needs_attention = [f"{counts[name]} {cure}" for name, cure in _CURES.items() if counts[name]]
    # A pause lasts until a text has gone, so with none waiting it holds nothing up.
    paused = bool(texts["queued"]) and paused_until(outbox.records) is not None
    if paused:
        needs_attention.append("sending is paused, as SNS has been failing: it resumes by itself")
    if stack.settings.get("SMS_MODE") == "hold":
        line += "; SmsMode is hold, so new ones do not go"
    return Report(
        fields=counts | {"sendingPaused": paused},
        lines={"Texts": line},
        needs_attention=needs_attention,
    )
