"""What is known about a photo apart from its pixels."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos.limits import MAX_FIELD_LENGTH

TEXT_FIELDS = ("claim", "customer", "order", "product", "category")
PURCHASE_FIELDS = ("amount", "currency", "ordered_at")
SOURCES = ("claim", "catalogue")
_NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Claim:
    """The fields of a refund claim. An empty one is unknown, and a time without a zone is taken as UTC."""

    claim: str = ""
    customer: str = ""
    order: str = ""
    product: str = ""
    category: str = ""
    submitted_at: datetime | None = None
    source: str = "claim"
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    amount: Decimal | None = None
    currency: str = ""  # its ISO 4217 code
    ordered_at: datetime | None = None

    def __post_init__(self) -> None:
        for name in TEXT_FIELDS:
            check_field(name, getattr(self, name))
        if self.source not in SOURCES:
            raise CopydetectError(f"source is {self.source[:40]!r}, but must be 'claim' or 'catalogue'")
        for name in ("submitted_at", "ordered_at"):
            if moment := getattr(self, name):
                object.__setattr__(self, name, moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))

    def precedence(self, undated: datetime = _NEVER) -> tuple[bool, datetime]:
        """Sorts the likeliest original first: the catalogue's, then the earliest. `undated` stands in for no date."""
        return self.source != "catalogue", self.submitted_at or undated


@dataclass(frozen=True)
class Entry:
    """One photo of one claim, not yet read. `id` is the name that results give it."""

    id: str
    source: Path | bytes = field(repr=False)
    claim: Claim = field(default_factory=Claim)
    shoot: str = ""
    origin: str = ""  # the link or the place in a ZIP, where `source` is only a passing copy

    @property
    def place(self) -> str:
        """Where the photo lives, the same from any working folder. Tells apart photos that have no claim."""
        return self.origin or (path_text(os.path.realpath(self.source)) if isinstance(self.source, Path) else self.id)


def check_field(name: str, value: str) -> None:
    if len(value) > MAX_FIELD_LENGTH:
        raise CopydetectError(f"{name} has {len(value):,} characters, and the limit is {MAX_FIELD_LENGTH}")
    if "\0" in value:  # PostgreSQL can't store one
        raise CopydetectError(f"{name} contains a NUL character: remove it")


def path_text(path: Path | str) -> str:
    """A path as text that can be stored and printed, even if its name on disk isn't UTF-8."""
    return str(path).encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
