from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from copydetect.photos import Claim, ListingOptions
from copydetect.photos.corrections import corrected
from copydetect.photos.manifest import read_manifest
from copydetect.photos.money import read_amount, totals, written
from copydetect.photos.purchase import with_purchase


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("1.249,00 €", "1249", "EUR"),
        ("€1,249.50", "1249.5", "EUR"),
        ("1\u202f249,5\xa0eur", "1249.5", "EUR"),
        ("CHF 1’249.50", "1249.5", "CHF"),
        ("$1,249", "1249", "USD"),
        ("$ 20 CAD", "20", "CAD"),
        ("R$ 1.234.567", "1234567", "BRL"),
        ("Rs. 1,24,900.50", "124900.5", "INR"),
        ("Rs.500", "500", "INR"),
        ("Rs. 1,24,900/-", "124900", "INR"),
        ("US $12.50", "12.5", "USD"),
        ("C $1,249.00", "1249", "CAD"),
        ("12.50 dollars", "12.5", "USD"),
        ("1 249€50", "1249.5", "EUR"),
        ("SFr. 12.50", "12.5", "CHF"),
        ("49,90 zl", "49.9", "PLN"),
        ("￥１２，８００", "12800", "JPY"),  # noqa: RUF001
        ("12800円", "12800", "JPY"),
        ("249,- kr", "249", ""),
        ("49,90 zł", "49.9", "PLN"),
        ("1.249", "1249", ""),
        ("KWD 1.249", "1.249", "KWD"),
        ("KWD 1,249", "1249", "KWD"),
        ("0.125", "0.125", ""),
        ("1249.000", "1249", ""),
        ("19.989999999999998", "19.99", ""),
        ("£.50", "0.5", "GBP"),
        ("-49,90 €", "49.9", "EUR"),
        ("($49.90)", "49.9", "USD"),
        ("0", "0", ""),
    ],
)
def test_an_amount_is_read_as_people_write_it(text, amount, currency):
    assert read_amount(text) == (Decimal(amount), currency)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "N/A",
        "about 50",
        "12 pcs",
        "50%",
        "10-20",
        "2026-03-04",
        "1.2.3",
        "12,34,5",
        "1E+5",
        "NaN",
        "9" * 500,
        "1 2",
    ],
)
def test_what_is_no_amount_is_unknown(text):
    assert read_amount(text)[0] is None


@given(st.text("0123456789.,' -€$()Eur²٣", max_size=12) | st.text())
def test_no_text_is_an_error(text):
    extra = dict.fromkeys(("amount", "currency", "ordered_at"), text)
    claim = with_purchase(Claim(extra=extra))
    assert claim.extra == extra and (claim.amount is None or claim.amount >= 0)


@pytest.mark.parametrize(
    ("extra", "currency"),
    [
        ({"amount": "$20", "currency": "cad"}, "CAD"),
        ({"amount": "20 €", "currency": "USD"}, "EUR"),
        ({"Refund Amount (EUR)": "20"}, "EUR"),
        ({"amount": "20", "Currency": "£"}, "GBP"),
        ({"amount": "20", "currency": "points"}, ""),
    ],
)
def test_the_currency_comes_from_the_plainest_source(extra, currency):
    claim = with_purchase(Claim(extra=extra))
    assert (claim.amount, claim.currency) == (20, currency)


def test_a_manifests_rows_settle_each_others_numbers_and_dates(tmp_path):
    rows = ["photo;Betrag;Order date", "a.jpg;12.345;03/04/2026", "b.jpg;7.50;25/04/2026", "c.jpg;ask Bo;last week"]
    (tmp_path / "m.csv").write_text("\n".join(rows))
    options = ListingOptions({"amount": ["Betrag"]}, timezone=ZoneInfo("Europe/Berlin"))
    a, b, c = (row.claim for row in read_manifest(tmp_path / "m.csv", options))
    assert (a.amount, b.amount, c.amount) == (Decimal("12.345"), Decimal("7.5"), None)
    assert (a.ordered_at, c.ordered_at) == (datetime(2026, 4, 2, 22, tzinfo=UTC), None)
    assert c.extra == {"Betrag": "ask Bo", "Order date": "last week"}


def test_a_correction_changes_only_what_it_names():
    claim = with_purchase(Claim("C", "ada", extra={"Amount": "20 €", "ticket": "7", "ordered_at": "2026-01-02"}))
    dearer = corrected(claim, {"amount": "30"})
    assert (dearer.amount, dearer.currency, dearer.ordered_at) == (30, "EUR", claim.ordered_at)
    assert dearer.extra == {**claim.extra, "Amount": "30"}
    other = corrected(claim, {"currency": "chf", "ordered_at": "", "extra": {"ticket": None}})
    assert (other.amount, other.currency, other.ordered_at) == (20, "CHF", None)
    assert other.extra == {"Amount": "20 €", "currency": "chf"}


def test_totals_count_a_claim_once_and_keep_currencies_apart():
    sent = [("A", "10 €"), ("A", "10 €"), ("B", "?"), ("B", "5,50 €"), ("C", "¥1,200")]
    sums = totals(with_purchase(Claim(claim, extra={"amount": text})) for claim, text in sent)
    assert [written(amount, currency) for currency, amount in sums.items()] == ["15.50 EUR", "1,200 JPY"]
