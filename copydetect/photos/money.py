"""Amounts and currencies, as people write them. What can't be read is unknown, and never an error."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from babel.numbers import get_currency_precision, list_currencies

from copydetect.photos.claim import Claim
from copydetect.photos.ids import id_key

MAX_AMOUNT = 10**10
_SIGNS = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "원": "KRW", "円": "JPY"}
_SIGNS |= {"₽": "RUB", "₺": "TRY", "TL": "TRY", "₪": "ILS", "฿": "THB", "₫": "VND", "₱": "PHP", "₴": "UAH", "₦": "NGN"}
_SIGNS |= {"ZŁ": "PLN", "KČ": "CZK", "FT": "HUF", "LEI": "RON", "RP": "IDR", "RM": "MYR", "元": "CNY", "RMB": "CNY"}
_SIGNS |= {"US$": "USD", "R$": "BRL", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD", "S$": "SGD"}
_SIGNS |= {"HK$": "HKD", "MX$": "MXN", "NT$": "TWD", "CN¥": "CNY", "JP¥": "JPY", "SFR": "CHF", "ZL": "PLN"}
# Each stands for several currencies, so a named one comes first.
_SHARED_SIGNS = {"$": "USD", "¥": "JPY", "RS": "INR", "KR": "", "FR": "", "R": "", "DOLLARS": "USD"}
_NUMBER = r"\d[\d.,' ]*\d|\d|(?<![^\W\d])[.,]\d+"
_AMOUNT = re.compile(rf"[(+\- ]*(\D{{0,10}}?)[(\- ]*({_NUMBER})(?:[.,/]-+)?[)\- ]*(\D{{0,10}}?)[) ]*")
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1)*\d{3}")  # India groups by two


def read_currency(text: str) -> str:
    """The ISO 4217 code for a code or a sign; empty if it is neither."""
    sign = _plain(text).rstrip(".")
    return sign if sign in list_currencies() else _SIGNS.get(sign) or _SHARED_SIGNS.get(sign, "")


def read_amount(text: str, currency: str = "", mark: str = "") -> tuple[Decimal | None, str]:
    """The amount and its currency, which is `currency` unless the text names its own. A refund's minus is dropped.

    1.249 is over a thousand, unless `mark` says that the point is the decimal mark, or the currency has three decimals.
    """
    if not (found := _AMOUNT.fullmatch(_plain(text))):
        return None, currency
    signs = [sign for part in (found[1], found[3]) for sign in part.replace(".", " ").split()]
    if not all(sign in _SHARED_SIGNS or read_currency(sign) for sign in signs):
        return None, currency
    plain = [read_currency(sign) for sign in signs if sign not in _SHARED_SIGNS]
    currency = next(filter(None, [*plain, currency, *map(read_currency, signs)]), "")
    number = found[2]
    if currency and get_currency_precision(currency) == 3:
        mark = mark or "."
    mark = _mark_of(number) or mark
    whole, _, part = number.partition(mark) if mark else (number, "", "")
    if not _GROUPED.fullmatch(whole) or not re.fullmatch(r"\d*", part):
        return None, currency
    amount = Decimal(f"{re.sub(r'[^0-9]', '', whole) or 0}.{part or 0}")
    return (amount.quantize(Decimal("0.001")) if amount < MAX_AMOUNT else None), currency


def decimal_mark(texts: Iterable[str]) -> str:
    """The one that a column's amounts show; empty if they show none, or both."""
    marks = {_mark_of(found[2]) for text in texts if (found := _AMOUNT.fullmatch(_plain(text)))} - {""}
    return marks.pop() if len(marks) == 1 else ""


def totals(claims: Iterable[Claim]) -> dict[str, Decimal]:
    """By currency. A claim counts once, with the first amount that it has."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    counted = set()
    for claim in claims:
        if claim.amount is not None and (key := id_key(claim.claim)) not in counted:
            sums[claim.currency] += claim.amount
            counted |= {key} - {""}
    return dict(sums)


def written(amount: Decimal, currency: str) -> str:
    decimals = get_currency_precision(currency) if currency else 2
    return f"{amount:,.{decimals if amount == round(amount, decimals) else 2}f} {currency}".strip()


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text[:100]).upper().split())
    text = re.sub(r"\b(US|AU|CA?|NZ|HK) \$", r"\1$", text)  # as eBay writes them
    text = re.sub(r"(?<=\d) ?€ ?(\d\d)$", r",\1 €", text)  # 12€50, in France
    return re.sub(r"\d", lambda digit: str(int(digit[0])), re.sub("[−–—]", "-", text).replace("’", "'"))


def _mark_of(number: str) -> str:
    """The decimal mark that a number proves by itself."""
    marks = re.findall("[.,]", number)
    if _GROUPED.fullmatch(number):
        return {".": ",", ",": "."}[marks[0]] if len(marks) > 1 else ""
    return marks[-1] if marks else ""
