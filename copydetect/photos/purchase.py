"""A claim's amount, currency and date of order. They are read from its further fields, which stay as they were sent."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Self

from copydetect.errors import CopydetectError
from copydetect.photos import money
from copydetect.photos.claim import Claim
from copydetect.photos.columns import key
from copydetect.photos.dates import DateColumn
from copydetect.photos.fields import read_moment
from copydetect.photos.options import ListingOptions

# The names that stand for each, in order of preference, as `key` gives them.
_NAMES = {
    "amount": ("amount", "(refund|claim|claimed)amount"),
    "currency": ("currency(code)?", "(refund|claim)currency"),
    "ordered_at": ("orderedat(utc)?", "ordered(on|date)?|orderdate"),
}
_UNIT = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$")  # as in "Amount (EUR)"


def purchase_names(names: Iterable[str], mapped: Mapping[str, Sequence[str]] | None = None) -> dict[str, str]:
    """For each of the three fields, the name that holds it. The user's own mapping comes first."""
    names, mapped = list(names), mapped or {}
    found = {}
    for field, patterns in _NAMES.items():
        if field in mapped:
            fitting = [name for name in names if key(name) in map(key, mapped[field])]
        else:
            fitting = [name for one in patterns for name in names if re.fullmatch(one, key(_UNIT.sub("", name)))]
        if fitting:
            found[field] = fitting[0]
    return found


class Purchases:
    """Reads the claims of one table, whose rows settle how each other's numbers and dates are written."""

    def __init__(self, names: Mapping[str, str], rows: Sequence[Mapping[str, str]], options: ListingOptions) -> None:
        self._names = names
        self._mark = money.decimal_mark(self._text(row, "amount") for row in rows)
        self._unit = money.read_currency(unit[1]) if (unit := _UNIT.search(names.get("amount", ""))) else ""
        ordered = (self._text(row, "ordered_at") for row in rows)
        self._dates = DateColumn(ordered, options.date_order, options.timezone)

    @classmethod
    def alone(cls, extra: Mapping[str, str]) -> Self:
        return cls(purchase_names(extra), [extra], ListingOptions())

    def read(self, claim: Claim) -> Claim:
        """The claim with what its further fields say of the three."""
        currency = money.read_currency(self._text(claim.extra, "currency")) or self._unit
        amount, currency = money.read_amount(self._text(claim.extra, "amount"), currency, self._mark)
        return replace(claim, amount=amount, currency=currency, ordered_at=self._ordered_at(claim.extra))

    def _ordered_at(self, extra: Mapping[str, str]) -> datetime | None:
        try:
            return read_moment(self._text(extra, "ordered_at"), self._dates)
        except CopydetectError:
            return None

    def _text(self, extra: Mapping[str, str], field: str) -> str:
        return extra.get(self._names[field], "") if field in self._names else ""


def with_purchase(claim: Claim) -> Claim:
    """For a claim that stands alone, as in a request."""
    return Purchases.alone(claim.extra).read(claim)


def purchase_fields(claim: Claim) -> dict[str, float | str | None]:
    """As JSON holds them."""
    amount = None if claim.amount is None else float(claim.amount)
    return {
        "amount": amount,
        "currency": claim.currency,
        "ordered_at": claim.ordered_at.isoformat() if claim.ordered_at else None,
    }
