from datetime import UTC, date
from decimal import Decimal

import pytest

from afterwrite.core.errors import explain
from afterwrite.rentals.items import Payment, has_status, is_set, new_payment, read_period

ITEM = {
    "PK": "tenant#id=a#b",
    "SK": "payment#id=1",
    "GSI1PK": "tenant#id=a#b",
    "Type": "Payment",
    "tenantId": "a#b",
    "propertyId": "7",
    "amount": Decimal(1200),
    "paidOn": Decimal(1773532800),
    "expiresOn": Decimal(1805068800),
}
PAYMENT = Payment(
    tenant_id="a#b",
    property_id="7",
    amount=1200,
    paid_on=date(2026, 3, 15),
    expires_on=date(2027, 3, 15),
)


def test_a_payment_is_written_as_tenant_service_writes_it():
    assert new_payment("1", PAYMENT) == ITEM


@pytest.mark.parametrize(
    "otherwise",
    [
        {},
        {"propertyId": Decimal(7)},
        {"amount": "1,200.00"},
        {"expiresOn": "2027-03-15", "paidOn": Decimal(1773532800000)},
        {"tenantId": None},
        {"note": {"unknown": [1]}},
    ],
)
def test_the_same_payment_written_another_way(otherwise):
    assert Payment.read(ITEM | otherwise, UTC) == PAYMENT


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"propertyId": " "}, "propertyId: is empty"),
        ({"propertyId": "x" * 1001}, "propertyId: is over 1000 bytes"),
        ({"expiresOn": "03/04/2027"}, "expiresOn: '03/04/2027' is ambiguous"),
        ({"tenantId": "someone else"}, "tenantId is not the tenant in PK"),
        ({"PK": "a#b"}, "PK must be tenant#id=<id>"),
        ({"amount": None, "paidOn": None}, "amount: is empty; paidOn: is empty"),
    ],
)
def test_a_bad_payment_names_every_cause(fault, cause):
    with pytest.raises(ValueError) as raised:
        Payment.read(ITEM | fault, UTC)
    assert cause in explain(raised.value)


@pytest.mark.parametrize(
    ("stored", "means"),
    [
        ("Inactive", {"NotActive"}),
        ("ACTIVE", {"Active"}),
        ("Not Available", {"NotAvailable"}),
        ("not_available", {"NotAvailable"}),
        (" available ", {"Available"}),
        (None, {"Available", "NotActive"}),
        ("Sold", set()),
    ],
)
def test_statuses_in_any_spelling(stored, means):
    statuses = ("Active", "NotActive", "Available", "NotAvailable")
    assert {status for status in statuses if has_status({"status": stored}, status)} == means


def test_flags_in_any_spelling():
    assert all(is_set({"flag": value}, "flag") for value in (True, "TRUE", "yes", Decimal(1)))
    assert not any(is_set({"flag": value}, "flag") for value in (False, "false", "", 0, None))


@pytest.mark.parametrize(
    ("typed", "period"),
    [
        ("Fortnightly", "fortnight"),
        ("2 weeks", "fortnight"),
        ("4-weekly", "4 weeks"),
        ("12 Months", "year"),
    ],
)
def test_a_period_has_one_spelling(typed, period):
    assert read_period(typed) == period


@pytest.mark.parametrize("typed", ["0 weeks", "1.5 months", "999 months", "10 days", ""])
def test_any_other_period_is_refused(typed):
    with pytest.raises(ValueError, match="N weeks or N months"):
        read_period(typed)
