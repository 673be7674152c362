"""How texts are sent."""

import re
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from afterwrite.core.settings import Settings, TimeZone


class Resources(Settings):
    sms_table: str
    sms_queue: str


class Sending(Settings):
    sms_mode: Literal["send", "hold"] = "send"
    sender_id: str | None = None
    india_entity_id: str | None = None
    india_template_ids: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    origination_number: str | None = None
    phone_region: str | None = None
    sms_per_second: float = Field(default=1, ge=1)
    quiet_hours: tuple[int, int] | None = None
    time_zone: TimeZone = ZoneInfo("UTC")

    @field_validator("sender_id")
    @classmethod
    def _as_sns_allows(cls, sender_id: str) -> str:
        if not re.fullmatch(r"(?=.*[A-Za-z])[A-Za-z0-9-]{3,11}", sender_id):
            raise ValueError("must be 3 to 11 letters, digits or hyphens, with at least one letter")
        return sender_id

    @field_validator("india_template_ids", mode="before")
    @classmethod
    def _by_wording(cls, listed: str) -> dict[str, str]:
        pairs = [
            re.fullmatch(r"\s*([A-Za-z-]+)\s*=\s*(\d{1,50})\s*", pair)
            for pair in listed.split(",")
            if pair.strip()
        ]
        if not all(pairs):
            raise ValueError("must be a list such as receipt=1107001,reminder=1107002")
        return {pair[1].lower(): pair[2] for pair in pairs if pair}

    @field_validator("phone_region")
    @classmethod
    def _known_region(cls, region: str) -> str:
        from afterwrite.sms.phones import REGIONS  # here, so that only a sender loads phonenumbers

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
