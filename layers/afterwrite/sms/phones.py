"""Phone numbers as people type them, in E.164."""

import re

import phonenumbers
from phonenumbers import PhoneNumber, ValidationResult

REGIONS = phonenumbers.SUPPORTED_REGIONS

# With fewer digits, a national number could pass for a stranger's in another country.
_DIGITS_WITH_COUNTRY_CODE = 11


def to_e164(typed: object, region: str | None) -> str:
    """Raises ValueError with the cause, which never quotes the number."""
    text = "" if typed is None else str(typed).strip()
    if not text:
        raise ValueError("the phone number is missing")
    text = re.sub(r"^\W*?00(?!11)", "+", text)  # 00 dials abroad, but Australia's prefix is 0011
    has_plus = bool(re.search("[+＋]", text))
    readings = [_possible(text, region)]
    if not has_plus and len(re.findall(r"\d", text)) >= _DIGITS_WITH_COUNTRY_CODE:
        readings.append(_possible(f"+{text}", None))
    possible = [number for number in readings if number is not None]
    valid = [number for number in possible if phonenumbers.is_valid_number(number)]
    spellings = {
        phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        for number in valid or possible
    }
    if len(spellings) > 1:
        raise ValueError("the phone number is ambiguous; start it with + and its country code")
    if spellings:
        return spellings.pop()
    if has_plus or region:
        raise ValueError("the phone number is impossible: wrong length or unknown country")
    raise ValueError("the phone number is impossible or has no country code (see PhoneRegion)")


def _possible(text: str, region: str | None) -> PhoneNumber | None:
    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
    whole = phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE
    return number if whole else None
