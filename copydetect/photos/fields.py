"""How a claim's source and date are read, from a manifest and a request alike. For its other fields, see `ids`."""

from datetime import datetime

from copydetect.errors import CopydetectError
from copydetect.photos.claim import SOURCES, check_field
from copydetect.photos.dates import DateColumn
from copydetect.photos.ids import known_id

_NO_DATE = frozenset({"", "na", "nan", "nat", "none", "null"})


def read_source(text: str) -> str:
    source = known_id(text).casefold() or "claim"
    source = "catalogue" if source == "catalog" else source
    if source not in SOURCES:
        raise CopydetectError(f"source is {text[:40]!r}, not 'claim' or 'catalogue'")
    return source


def read_moment(text: str, column: DateColumn | None = None) -> datetime | None:
    """None for an unknown one. Without its `column`, a date stands alone."""
    check_field("submitted_at", text)
    text = known_id(text)
    return None if text.casefold() in _NO_DATE else (column or DateColumn([text])).read(text)
