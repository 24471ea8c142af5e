"""What the user says about how to read an export."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos.claim import PURCHASE_FIELDS, TEXT_FIELDS
from copydetect.photos.date_order import DATE_ORDERS, DateOrder

FIELDS = ("photo", *TEXT_FIELDS, "submitted_at", "source", "shoot", *PURCHASE_FIELDS)


@dataclass(frozen=True)
class ListingOptions:
    """One field for each flag of `scan`, `add` and `check` that settles how their input is read."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # a field's columns; none leaves it out
    encoding: str = "utf-8"
    sheet: str = ""
    date_order: DateOrder | None = None
    timezone: tzinfo | None = None  # of times that name none, which are otherwise UTC
    catalogue: bool = False  # every photo is the shop's own, whatever a source column says
    claim_from: str = ""  # "folder", or a regular expression
    downloads: Path | None = None  # the cache of linked photos; without one, nothing is fetched
    skip: Sequence[Path] = ()  # folders never to search, such as a workspace's own
    flags: bool = True  # whether the user has these flags, so that a message may point to them
    documents: bool = False  # list PDFs and videos too, which training has no use for

    def __post_init__(self) -> None:
        for name, columns in self.columns.items():
            if name not in FIELDS:
                raise CopydetectError(f"--column: there is no field '{name}'; the fields are {', '.join(FIELDS)}")
            if name != "photo" and len(columns) > 1:
                raise CopydetectError(f"--column: {name} can come from one column only")
        if self.date_order not in (None, *DATE_ORDERS):
            raise CopydetectError(f"--date-order: {self.date_order!r} is none of {', '.join(DATE_ORDERS)}")
        try:
            "".encode(codecs.lookup(self.encoding).name)  # also refuses codecs that aren't for text, such as hex
        except LookupError:
            raise CopydetectError(f"--encoding: '{self.encoding}' is unknown; try cp1252 or utf-16") from None
        try:
            re.compile(self.claim_from)
        except re.error as error:
            raise CopydetectError(f"--claim-from: neither 'folder' nor a regular expression ({error})") from None
