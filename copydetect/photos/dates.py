"""Dates as exports spell them. One that could mean two moments is refused, never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from copydetect.errors import CopydetectError, Unclear
from copydetect.photos.date_order import ColumnOrder, DateOrder

_PLACE = re.compile(r"\s*\[?\b([A-Z][a-z]+(?:/[A-Z][\w-]+)+)\]?$")
# Only abbreviations with one meaning: CST, IST and BST have several each.
_HOURS = {"UTC": 0, "GMT": 0, "UT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BRT": -3, "SAST": 2}
_HOURS |= {"MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ORDER_IS_PLAIN = re.compile(rf"{_MONTH}|\d{{4}}([./\- ]) ?\d{{1,2}}\1 ?\d|\d{{8}}")
_NAME_AND_OFFSET = re.compile(rf"\(?(?<![A-Za-z])(?![AP]M|{_MONTH})([A-Z]{{2,5}}) ?([+-]\d[\d:]*)\)?(?: \(.*\))?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_YEARS = range(1970, 2200)


class DateColumn:
    """Reads the dates of one column, `texts`. A time that names no zone is in `zone`, else in UTC."""

    def __init__(self, texts: Iterable[str], order: DateOrder | None = None, zone: tzinfo | None = None) -> None:
        self._order = ColumnOrder(map(_plain, texts), order)
        self._year_first = order == "ymd"
        self._zone = zone

    def read(self, text: str) -> datetime:
        """A moment in UTC. Raises CopydetectError."""
        try:
            moment = self._parse(_plain(text), self._zone)
            if moment.year in _YEARS:
                return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone or UTC)).astimezone(UTC)
        except (ValueError, ArithmeticError, ZoneInfoNotFoundError):
            pass
        raise CopydetectError(f"{text[:60]!r} is not a date: write it like 2026-03-25 14:30")

    def _parse(self, text: str, zone: tzinfo | None) -> datetime:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        if re.fullmatch(r"1\d{9}(\d{3}|\.\d+)?", text):  # Unix time, in seconds or milliseconds
            return datetime.fromtimestamp(float(text) / (1000 if text.isdigit() and len(text) == 13 else 1), UTC)
        if place := _PLACE.search(text):
            zone = ZoneInfo(place[1])
            moment = self._parse(text[: place.start()], zone)
            return moment if moment.tzinfo else moment.replace(tzinfo=zone)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._parse_spelling(text, zone)

    def _parse_spelling(self, text: str, zone: tzinfo | None) -> datetime:
        def named_zone(name: str | None, seconds: int | None) -> tzinfo | None:
            if seconds is not None:
                return timezone(timedelta(seconds=seconds))
            if name in _HOURS:
                return timezone(timedelta(hours=_HOURS[name]))
            if name and not zone:
                raise Unclear(
                    f"{name} in {text!r} could be several time zones: write its offset instead, such as -06:00",
                    "--timezone Area/City",
                )
            return None

        plain = _NAME_AND_OFFSET.sub(_offset, self._order.year_first(text))
        if not _ORDER_IS_PLAIN.search(plain):
            raise ValueError("dateutil would guess which number is the day")
        # dateutil fills what is missing from `default`, so a whole date is one that two defaults agree on.
        one, other = (
            parser.parse(plain, default=default, dayfirst=False, yearfirst=self._year_first, tzinfos=named_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if one != other:
            raise ValueError("part of the date is missing")
        return one


def parse_date(text: str, order: DateOrder | None = None, zone: tzinfo | None = None) -> datetime:
    """A date that stands alone, as a moment in UTC. Raises CopydetectError."""
    return DateColumn([text], order, zone).read(text)


def _plain(text: str) -> str:
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    text = re.sub(r"^(\d\d)(\d\d)(\d\d)(?=$|[ T]\d)", r"\1/\2/\3", text)
    text = re.sub(r"(?<=[+-]\d{4}) [A-Z]{3,5}$", "", text)  # as Go prints a time: -0500 EST
    return re.sub(
        r"(\d{4}|\d\d)[年년] ?(\d{1,2})[月월] ?(\d{1,2})[日일]",
        lambda found: f"{f'20{found[1]}'[-4:]}-{found[2]}-{found[3]} ",
        text,
    )


def _offset(found: re.Match[str]) -> str:
    """dateutil reads GMT+2 as POSIX does, two hours behind; people mean ahead. Only EST+5 and its like are POSIX's."""
    name, offset = found.groups()
    hours = _HOURS.get(name, 0)
    return f" {name}" if hours and offset == f"{-hours:+}" else f" {offset}"
