"""Which of the numbers in a date such as 26/03/04 is the day, the month and the year."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Literal, get_args

from copydetect.errors import CopydetectError, Unclear

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_NUMBERS = re.compile(r"(?<![\d:./-])(\d{1,2})([./\- ]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?![\d:])")
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_REWRITE = "write the dates like 2026-03-25"


class ColumnOrder:
    """The orders that fit the dates of one column. Those with dots, and those without, are judged apart."""

    def __init__(self, texts: Iterable[str], given: DateOrder | None = None) -> None:
        found = list(filter(None, map(_NUMBERS.search, texts)))
        plain = [each for each in found if each[2] != "."]
        dotted = _fitting((each for each in found if each[2] == "."), ("dmy", "mdy"))[:1]
        self._plain = (given,) if given else _fitting(plain, DATE_ORDERS)
        # The flag is meant for dates with dots only where the column has no others to settle.
        self._dotted = (given,) if given and not plain else dotted

    def year_first(self, text: str) -> str:
        """`text`, with its date written as 2026-03-04. Raises CopydetectError unless there is one way to do that."""
        return _NUMBERS.sub(self._settled, text, count=1)

    def _settled(self, found: re.Match[str]) -> str:
        orders = self._dotted if found[2] == "." else self._plain
        readings = {order: day for order, day in _readings(found).items() if order in orders}
        if len(set(readings.values())) > 1:
            days = " or ".join(map(str, dict.fromkeys(readings.values())))
            raise Unclear(f"{found[0]} may be {days}: {_REWRITE}", f"--date-order {' or '.join(readings)}")
        if not readings:
            first = f" with the {_FIRST[orders[0]]} first" if len({*orders} - {"ymd"}) < 2 else ""
            raise CopydetectError(f"{found[0]!r} is not a date{first}: write it like 2026-03-25 14:30")
        if len(orders) > 1 and list(readings) == ["ymd"]:  # 31/04/26 is more likely a slip than a day in 2031
            raise Unclear(f"{found[0]} is not a date, unless the year is first: {_REWRITE}", "--date-order ymd")
        return str(next(iter(readings.values())))


def _fitting(dates: Iterable[re.Match[str]], orders: tuple[DateOrder, ...]) -> tuple[DateOrder, ...]:
    """Earlier rows prevail, so that an error names the first row that contradicts them."""
    for found in dates:
        fits = _readings(found)
        if fits.keys() & {*orders} - {"ymd"}:
            # A year of four digits says nothing of where a year of two would stand.
            orders = tuple(order for order in orders if order in fits or (order == "ymd" and len(found[4]) == 4))
    return orders


def _readings(found: re.Match[str]) -> dict[DateOrder, date]:
    readings = {}
    for order in DATE_ORDERS:
        part = dict(zip(order, found.group(1, 3, 4), strict=True))
        if len(part["y"]) > 1:
            year = int(part["y"])
            century = 0 if len(part["y"]) == 4 else 2000 if year < 70 else 1900
            with suppress(ValueError):
                readings[order] = date(century + year, int(part["m"]), int(part["d"]))
    return readings
