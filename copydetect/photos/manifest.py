"""The manifest reader: from a claims export's table to claims."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from copydetect.errors import CopydetectError
from copydetect.photos import columns, formats
from copydetect.photos.claim import SOURCES, TEXT_FIELDS, Claim, check_field
from copydetect.photos.dates import DateColumn
from copydetect.photos.options import ListingOptions
from copydetect.photos.tables import read_table

# What databases and spreadsheets write for "unknown". NA, Null and None are left out: they are also names.
_NOTHING = frozenset({"", "-", "–", "—", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"})
_NO_DATE = frozenset({"na", "nan", "nat", "none", "null", "unknown"})
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+")
_SUFFIX = "|".join(sorted(suffix[1:] for suffix in formats.KNOWN_SUFFIXES))
_BETWEEN_PHOTOS = re.compile(rf"(?i)(\.(?:{_SUFFIX}))[\s,;|]+|[\s,;|](?=https?://)|\s*[\r\n]\s*")
_LINK = re.compile(r"(?i)https?://")


@dataclass(frozen=True)
class ManifestRow:
    """`photos` are the row's photo cells as they are written; see `split_photos`."""

    number: int
    photos: tuple[str, ...]
    claim: Claim
    shoot: str


def read_manifest(path: Path, options: ListingOptions, name: str = "") -> list[ManifestRow]:
    """The rows that name a photo. An error gives `name` or the path, the row, the cause and what settles it."""

    def known(header: Sequence[str]) -> int:
        found = columns.find_columns(header, options.columns)
        return len(found) if "photo" in found else 0

    with _naming(name or str(path)):
        table = read_table(path, known, options)
        found = columns.find_columns(table.header, options.columns)
        columns.check_columns(table.header, found, options.columns)
        photos = found.pop("photo")
        single = {field: positions[0] for field, positions in found.items()}
        extra = _extra_columns(table.header, {*photos, *single.values()})
        rows = [
            (number, cells)
            for number, cells in table.rows
            if cells != table.header and any(cells[at] not in _NOTHING for at in photos)
        ]
        written = (cells[at] for at in found.get("submitted_at", ()) for _, cells in rows)
        dates = DateColumn(written, options.date_order, options.timezone)
        listed = []
        for number, cells in rows:
            with _naming(f"row {number}"):
                fields = {field: _field(field, cells[at]) for field, at in single.items()}
                others = {column: cells[at].replace("\0", "") for column, at in extra.items() if cells[at]}
                named = tuple(cells[at] for at in photos if cells[at] not in _NOTHING)
                if any("\0" in cell for cell in named):
                    raise CopydetectError("photo contains a NUL character: remove it")
                listed.append(ManifestRow(number, named, _claim(fields, others, dates), fields.get("shoot", "")))
        return listed


def read_same_scene(path: Path, options: ListingOptions) -> list[tuple[str, str]]:
    """The `photo_a,photo_b` pairs of a same_scene.csv."""
    wanted = ("photoa", "photob")
    with _naming(str(path)):
        table = read_table(path, lambda header: sum(columns.key(name) in wanted for name in header), options)
        keys = [columns.key(name) for name in table.header]
        if not all(name in keys for name in wanted):
            raise CopydetectError("it needs the columns photo_a and photo_b")
        a, b = map(keys.index, wanted)
        return [(cells[a], cells[b]) for _, cells in table.rows]


def is_link(photo: str) -> bool:
    return bool(_LINK.match(photo))


def split_photos(cell: str) -> list[str]:
    """The photos of one cell, parted by line breaks, semicolons, bars, commas or spaces, or as a JSON list."""
    if cell.startswith(('["', "['")) and cell.endswith("]"):
        return [a or b for a, b in re.findall(r""""([^"]+)"|'([^']+)'""", cell.replace("\\/", "/"))]
    parts = _BETWEEN_PHOTOS.sub(lambda found: f"{found[1] or ''}\n", cell).split("\n")
    names = (name for part in parts for name in ([part] if is_link(part) else re.split("[;|]", part)))
    return [stripped for name in names if (stripped := name.strip(" ,;|\t"))]


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except CopydetectError as error:
        raise CopydetectError(f"{place}: {error}") from None


def _extra_columns(header: Sequence[str], used: set[int]) -> dict[str, int]:
    extra: dict[str, int] = {}
    for at, name in enumerate(header):
        if at not in used:
            extra[name if name and name not in extra else f"{name} (column {at + 1})".strip()] = at
    return extra


def _field(name: str, cell: str) -> str:
    value = cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell  # ="007" keeps its zeros in Excel
    value = value.replace("\xa0", " ")  # pasted from a web page, it would make two customers of one
    check_field(name, value)
    if name in TEXT_FIELDS and _ROUNDED.fullmatch(value):
        raise CopydetectError(f"a spreadsheet has rounded the {name} to {value}: export that column as text")
    return "" if value in _NOTHING else value


def _claim(fields: Mapping[str, str], extra: dict[str, str], dates: DateColumn) -> Claim:
    source = fields.get("source", "").casefold() or "claim"
    source = "catalogue" if source == "catalog" else source
    if source not in SOURCES:
        raise CopydetectError(
            f"source is {fields['source']!r}, not claim or catalogue: if that column means something else, "
            "add --column source="
        )
    text = fields.get("submitted_at", "")
    moment = dates.read(text) if text and text.casefold() not in _NO_DATE else None
    return Claim(
        **{name: fields.get(name, "") for name in TEXT_FIELDS}, submitted_at=moment, source=source, extra=extra
    )
