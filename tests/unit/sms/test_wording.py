import string
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterwrite.rentals.items import Payment, new_tenant
from afterwrite.rentals.rules.schedule import Due
from afterwrite.rentals.settings import Wording
from afterwrite.rentals.texts.wording import Writer
from afterwrite.sms.wording import check_placeholders, fill, fold
from afterwrite_cli.local import parameters

# 3GPP TS 23.038's basic table: one septet each.
GSM_7 = set(
    string.ascii_letters
    + string.digits
    + "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./:;<=>?¡ÄÖÑÜ§¿äöñüà"
)
PAYMENT = Payment(
    tenant_id="ada",
    property_id="elm",
    amount=Decimal("1250000.50"),
    paid_on=date(2026, 9, 30),
    expires_on=date(2027, 9, 30),
)


def default_texts(name):
    wording = Wording.from_parameters(parameters.complete({"Currency": "NGN"}))
    writer, end = Writer(wording, new_tenant("ada", name, None)), PAYMENT.expires_on
    return (
        *(
            writer.receipt(its, PAYMENT, end, None)
            for its in ("receipt", "plainReceipt", "deposit")
        ),
        writer.reminder(Due("reminder", "elm", end, end), None),
        writer.reminder(Due("reminder", "elm", end, end, PAYMENT.amount), None),
        writer.reminder(Due("overdue", "elm", end, end, PAYMENT.amount), None),
    )


@pytest.mark.parametrize(
    "name",
    ["Ada", "Sam O’Neil–Smith", "Jose\u0301\u00a0Mu\u0308ller", "Oluwaseun Adebayo-Fitzgerald"],
)
def test_the_default_texts_fit_one_gsm_7_segment(name):
    for text in default_texts(name):
        assert set(text) <= GSM_7
        assert len(text) <= 160
        assert "30 Sep 2027" in text or "1,250,000.50" in text


@pytest.mark.parametrize(
    "name", ["{amount}", "{date}", r"\1 %s", "田中 芽衣", "مُحَمَّد", "می\u200cنا"]
)
def test_a_name_is_sent_as_it_is(name):
    for text in default_texts(name):
        assert text.startswith(f"Hi {fold(name)}, ")
    assert len(fold(name)) == len(name)


def test_a_tenant_with_no_name_is_still_greeted():
    assert default_texts(None)[0].startswith("Hi there, ")


def test_quotes_dashes_and_odd_spaces_are_folded():
    assert fill("“{a}”…", {"a": "it’s\u2009a—b\u200b\n c"}) == '"it\'s a-b c"...'


@given(st.text())
def test_a_folded_text_is_one_line(text):
    assert len(fold(text).splitlines()) <= 1


@pytest.mark.parametrize("wording", ["{date} {nmae}", "{date} {name", "{date} {}", "{date.year}"])
def test_an_unknown_placeholder_is_refused_with_the_known_ones(wording):
    with pytest.raises(ValueError, match=r"may use only \{date\}, \{name\}"):
        check_placeholders(wording, {"name", "date"})


def test_a_required_placeholder_is_named():
    with pytest.raises(ValueError, match=r"must use \{date\}"):
        check_placeholders("Hi {name}", {"name", "date"}, {"date"})
