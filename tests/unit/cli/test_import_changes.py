from dataclasses import replace
from datetime import UTC, date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.rentals.settings import Policy
from afterwrite_cli.parts.rentals.importing.cells import Options
from afterwrite_cli.parts.rentals.importing.changes import Changes
from afterwrite_cli.parts.rentals.importing.known import Known
from afterwrite_cli.parts.rentals.importing.payments import PaymentImport
from afterwrite_cli.parts.rentals.importing.rows import PaymentRow

ROW = PaymentRow(2, "Elm", "", "Ada", None, False, Decimal(1), date(2027, 1, 2), date(2027, 2, 1))

sheets = st.lists(
    st.builds(
        replace,
        st.just(ROW),
        tenant=st.sampled_from(["Ada Obi", "ADA OBI", "Obi, Ada", "Ada Obe", "Bo Lund"]),
        unit=st.sampled_from(["", "1", "2"]),
        amount=st.sampled_from([Decimal(1200), Decimal("1200.00"), Decimal(500)]),
        paid_on=st.sampled_from([date(2027, 1, 2), date(2027, 1, 3), date(2027, 2, 1)]),
        status=st.sampled_from(["", "", "Paid", "Failed"]),
    ),
    max_size=8,
)


def imported(rows, table=()):
    changes = Changes()
    numbered = [replace(row, number=number) for number, row in enumerate(rows, start=2)]
    PaymentImport(Known(table, Options(UTC)), changes, Policy()).work_out(numbered)
    assert changes.problems == []
    return changes


@given(sheets, sheets, st.randoms())
def test_a_growing_sheet_stores_each_paid_row_once_in_any_order(first, more, random):
    table = []
    for rows in (first, first + more, first + more):
        changes = imported(random.sample(rows, len(rows)), table)
        assert changes.corrections == []
        table += [addition.item for addition in changes.additions]
        stored = sorted(item["amount"] for item in table if item["Type"] == "Payment")
        assert stored == sorted(row.amount for row in rows if row.status != "Failed")
        assert len({(item["PK"], item["SK"]) for item in table}) == len(table)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("Núñez, José", "José Núñez"),
        ("O'Neil, Mary J.", "Mary J. O'Neil"),
        *((name, name) for name in ("Acme, Inc", "Ann Lee, Bo Roe", "Obi, Ada & Bo", "Obi, Jr")),
    ],
)
def test_only_a_plain_surname_first_is_turned_round(typed, stored):
    (tenant,) = imported([replace(ROW, tenant=typed)]).added("Tenant")
    assert tenant["name"] == stored
