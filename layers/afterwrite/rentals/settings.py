"""The landlord's choices."""

from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationInfo, field_validator

from afterwrite.core.moments import read_moment
from afterwrite.core.settings import Settings, TimeZone
from afterwrite.sms.wording import check_placeholders

Days = Annotated[int, Field(ge=0, le=3660)]


class Policy(Settings):
    time_zone: TimeZone = ZoneInfo("UTC")
    grace_days: Days = 31
    reminder_days: tuple[Days, ...] = (7, 0)
    adopted_at: datetime | None = None

    @field_validator("reminder_days", mode="before")
    @classmethod
    def _listed(cls, days: str) -> list[str]:
        return days.replace(",", " ").split()

    @field_validator("adopted_at", mode="before")
    @classmethod
    def _moment(cls, moment: str, info: ValidationInfo) -> datetime:
        return read_moment(moment, info.data.get("time_zone", ZoneInfo("UTC")))

    def today(self) -> date:
        return datetime.now(self.time_zone).date()


class Wording(Settings):
    currency: str = ""
    receipt_text: str
    reminder_text: str

    @field_validator("receipt_text")
    @classmethod
    def _receipt(cls, wording: str) -> str:
        return check_placeholders(wording, {"name", "amount", "date"})

    @field_validator("reminder_text")
    @classmethod
    def _reminder(cls, wording: str) -> str:
        return check_placeholders(wording, {"name", "date"}, required={"date"})


class Resources(Settings):
    tenants_table: str
    ledger_table: str
    sms_table: str
    sms_queue: str
