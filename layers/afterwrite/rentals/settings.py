"""The landlord's choices."""

from datetime import date, datetime, time
from functools import cached_property
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationInfo, field_validator

from afterwrite.core.items import digest
from afterwrite.core.moments import read_moment
from afterwrite.core.settings import Settings, TimeZone
from afterwrite.sms.wording import check_placeholders

Days = Annotated[int, Field(ge=0, le=3660)]

_EVERYWHERE = {"name", "amount", "date", "property"}


class Policy(Settings):
    time_zone: TimeZone = ZoneInfo("UTC")
    grace_days: Days | None = None  # with none, no lease ends for being unpaid
    reminder_days: tuple[Days, ...] = (7, 0)
    overdue_days: tuple[Days, ...] = (3, 10)
    paid_statuses: tuple[str, ...] = ()
    adopted_at: datetime | None = None
    allow_future_runs: bool = False
    event_bus_name: str | None = None

    @field_validator("reminder_days", "overdue_days", mode="before")
    @classmethod
    def _days(cls, days: str) -> list[str]:
        return days.replace(",", " ").split()

    @field_validator("paid_statuses", mode="before")
    @classmethod
    def _words(cls, words: str) -> list[str]:
        return [word.strip() for word in words.split(",") if word.strip()]

    @field_validator("adopted_at", mode="before")
    @classmethod
    def _moment(cls, moment: str, info: ValidationInfo) -> datetime:
        return read_moment(moment, info.data.get("time_zone", ZoneInfo("UTC")))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any choice that moves the days on which something is due."""
        days = self.grace_days, self.reminder_days, self.overdue_days
        choices = self.time_zone, days, self.adopted_at, bool(self.event_bus_name)
        return digest(*map(str, choices))[:6]

    def today(self) -> date:
        return datetime.now(self.time_zone).date()

    def day_of(self, epoch_seconds: float) -> date:
        return datetime.fromtimestamp(epoch_seconds, self.time_zone).date()

    def start_of(self, day: date) -> int:
        """In epoch seconds."""
        return int(datetime.combine(day, time.min, self.time_zone).timestamp())

    def is_ours(self, epoch_seconds: float) -> bool:
        """What came before the adoption belongs to the old system, and is never texted."""
        return self.adopted_at is None or epoch_seconds >= int(self.adopted_at.timestamp())


class Wording(Settings):
    currency: str = ""
    date_format: str = ""  # for strftime
    receipt_text: str
    reminder_text: str
    overdue_text: str
    lease_receipt_text: str
    lease_reminder_text: str
    plain_receipt_text: str
    deposit_text: str

    @field_validator("date_format")
    @classmethod
    def _shows_the_day(cls, pattern: str) -> str:
        days = date(2027, 1, 4), date(2027, 1, 11), date(2027, 2, 4)
        if len({day.strftime(pattern) for day in days}) < len(days):
            raise ValueError("must show the day and the month, as %d/%m/%Y and %b %-d, %Y do")
        return pattern

    @field_validator("receipt_text", "plain_receipt_text", "deposit_text")
    @classmethod
    def _receipt(cls, wording: str) -> str:
        return check_placeholders(wording, _EVERYWHERE)

    @field_validator("reminder_text")
    @classmethod
    def _reminder(cls, wording: str) -> str:
        return check_placeholders(wording, _EVERYWHERE, required={"date"})

    @field_validator("overdue_text", "lease_reminder_text")
    @classmethod
    def _with_a_balance(cls, wording: str) -> str:
        return check_placeholders(wording, _EVERYWHERE | {"balance"})

    @field_validator("lease_receipt_text")
    @classmethod
    def _lease_receipt(cls, wording: str) -> str:
        return check_placeholders(wording, _EVERYWHERE | {"balance", "standing"})


class Resources(Settings):
    tenants_table: str
    ledger_table: str
