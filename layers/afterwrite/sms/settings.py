"""How texts are sent."""

import re
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from afterwrite.core.settings import Settings, TimeZone
from afterwrite.sms.phones import REGIONS


class Sending(Settings):
    sender_id: str = "LandLord"
    origination_number: str | None = None
    phone_region: str | None = None
    sms_per_second: float = Field(default=20, ge=1)
    quiet_hours: tuple[int, int] | None = None
    time_zone: TimeZone = ZoneInfo("UTC")

    @field_validator("sender_id")
    @classmethod
    def _as_sns_allows(cls, sender_id: str) -> str:
        if not re.fullmatch(r"(?=.*[A-Za-z])[A-Za-z0-9-]{3,11}", sender_id):
            raise ValueError("must be 3 to 11 letters, digits or hyphens, with at least one letter")
        return sender_id

    @field_validator("phone_region")
    @classmethod
    def _known_region(cls, region: str) -> str:
        if region.strip().upper() not in REGIONS:
            raise ValueError("must be a two-letter country code such as US or GB")
        return region.strip().upper()

    @field_validator("quiet_hours", mode="before")
    @classmethod
    def _two_hours(cls, hours: str) -> tuple[int, int] | None:
        if hours.strip().lower() == "off":
            return None
        found = re.fullmatch(r" *([01]?\d|2[0-3]) *- *([01]?\d|2[0-3]) *", hours)
        if not found:
            raise ValueError("must be two hours such as 21-08, or off")
        return int(found[1]), int(found[2])
