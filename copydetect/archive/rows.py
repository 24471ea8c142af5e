"""Between the archive's rows and its values."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from copydetect.archive.database import PAGE
from copydetect.archive.schema import files, readings, records
from copydetect.archive.values import Match, Record
from copydetect.attachments import Part
from copydetect.photos import Claim, Entry
from copydetect.photos.claim import PURCHASE_FIELDS
from copydetect.photos.ids import id_key
from copydetect.signals import Provenance

RECORDS = (
    sa.select(records, *files.c["digest", "width", "height"], *readings.c["provenance", "unread", "cover"])
    .join_from(records, files)
    .outerjoin(readings, readings.c.file_id == records.c.file_id)
)
_BY_ID = RECORDS.where(records.c.id.in_(sa.bindparam("ids", expanding=True)))
_KEYED = ("claim", "customer", "order")
_TEXT = (*_KEYED, "product", "category", "source")
_COLUMNS = (*_TEXT, "submitted_at", *PURCHASE_FIELDS)


def hashed(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()


def hashes_of(id: str) -> set[str]:
    """Every hash that may stand for an id. Format 1 hashed it as it was sent, and a hash can't be migrated."""
    return {hashed(form) for text in (id, id_key(id)) for form in (text, unicodedata.normalize("NFD", text))}


def record_key(entry: Entry, digest: str) -> str:
    """What makes a record the same one: its claim, or else its place, and its content."""
    claim = id_key(entry.claim.claim)
    return hashed(f"claim {digest} {claim}" if claim else f"place {digest} {entry.place}")


def is_id(number: int) -> bool:
    """The drivers raise an error for a number too large to compare with a key."""
    return 0 < number < 2**63


def mention_of(ids: Iterable[str]) -> Callable[[str], bool] | None:
    """Tells whether a note has one of these ids as a whole word, in any case. None if there is no id."""
    if not (wanted := {id_key(id).casefold() for id in ids} - {""}):
        return None
    mention = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, wanted))})(?!\w)")
    return lambda note: bool(mention.search(id_key(note).casefold()))


def search_text(*claims: Claim) -> str:
    """Folded here, since SQLite folds only ASCII."""
    return "\n".join(id_key(getattr(claim, name)) for claim in claims for name in _KEYED).casefold()


def claim_row(claim: Claim, added_at: datetime) -> dict[str, Any]:
    keys = {name: id_key(getattr(claim, name)) for name in _KEYED}
    return {
        **{name: getattr(claim, name) for name in _COLUMNS},
        **keys,
        "sent": {name: getattr(claim, name) for name, key in keys.items() if key != getattr(claim, name)} or None,
        "search": search_text(claim),
        "extra": dict(claim.extra),
        "moment": claim.submitted_at or added_at,
    }


def submission_row(entry: Entry, digest: str, owner: str, now: datetime) -> dict[str, Any]:
    own = {"key": record_key(entry, digest), "name": entry.id, "shoot": entry.shoot, "owner": owner}
    return claim_row(entry.claim, now) | own | {"added_at": now, "release": ""}


def claim_of(row: sa.Row) -> Claim:
    """With its ids as they were sent."""
    fields = {name: getattr(row, name) for name in _COLUMNS} | (row.sent or {})
    return Claim(**fields, extra=row.extra)


def record_of(row: sa.Row) -> Record:
    record = Record(
        *(row.id, row.name, row.digest, (row.width, row.height), claim_of(row), row.shoot, row.owner, row.added_at),
        case_id=row.case_id,
        file=row.digest,
        provenance=Provenance.from_json(row.provenance) if row.provenance else Provenance(),
        unread=row.unread or "",
        painted=row.painted or "",
    )
    return record.showing(row.cover and Part.from_json(row.cover))


def parts_row(match: Match) -> list[dict[str, Any] | None] | None:
    sides = match.part, match.reference.part
    return [replace(part, words=()).to_json() if part else None for part in sides] if any(sides) else None


def parts_of(row: sa.Row) -> list[Part | None]:
    """The query's and the reference's."""
    return [Part.from_json(part) if part else None for part in row.parts or (None, None)]


def records_by_id(connection: sa.Connection, ids: Collection[int]) -> dict[int, Record]:
    """Those that still exist."""
    return {row.id: record_of(row) for some in chunked(ids, PAGE) for row in connection.execute(_BY_ID, {"ids": some})}
