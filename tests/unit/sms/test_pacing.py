from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.sms.pacing import quiet_seconds
from afterwrite.sms.settings import Sending

NEW_YORK = ZoneInfo("America/New_York")


@pytest.mark.parametrize(
    ("setting", "now", "hours"),
    [
        ("21-08", "2027-01-15 20:59", 0),
        ("21-08", "2027-01-15 21:00", 11),
        ("21-08", "2027-01-16 07:30", 0.5),
        ("21-08", "2027-01-16 08:00", 0),
        ("21 - 8", "2027-03-13 21:00", 10),
        ("21-08", "2027-11-06 21:00", 12),
        ("12-14", "2027-01-15 13:00", 1),
        ("12-14", "2027-01-15 23:00", 0),
        ("22-00", "2027-01-15 23:00", 1),
        ("OFF", "2027-01-15 23:00", 0),
    ],
)
def test_the_wait_until_quiet_hours_end(setting, now, hours):
    quiet_hours = Sending.from_parameters({"QuietHours": setting}).quiet_hours
    moment = datetime.fromisoformat(now).replace(tzinfo=NEW_YORK)
    assert quiet_seconds(moment, quiet_hours) == hours * 3600


@given(
    st.integers(0, 366 * 86400),
    st.sampled_from(["UTC", "Europe/London", "Australia/Lord_Howe", "Asia/Kathmandu"]),
)
def test_the_night_ends_at_eight_on_any_day_in_any_zone(seconds, name):
    now, zone = datetime(2028, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds), ZoneInfo(name)
    wait = quiet_seconds(now.astimezone(zone), (21, 8))
    assert (wait == 0) == (8 <= now.astimezone(zone).hour < 21)
    woken = (now + timedelta(seconds=wait)).astimezone(zone)
    assert wait == 0 or (f"{woken:%X}" == "08:00:00" and wait <= 12 * 3600)
