"""The manifest reader: from a claims export's table to claims."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from copydetect.errors import CopydetectError, Unclear
from copydetect.photos import columns, formats
from copydetect.photos.claim import PURCHASE_FIELDS, TEXT_FIELDS, Claim
from copydetect.photos.dates import DateColumn
from copydetect.photos.fields import read_moment, read_source
from copydetect.photos.ids import means_nothing, read_id
from copydetect.photos.options import ListingOptions
from copydetect.photos.purchase import Purchases, purchase_names
from copydetect.photos.tables import read_table
from copydetect.photos.workbooks import Cell

_SUFFIX = "|".join(sorted(suffix[1:] for suffix in formats.KNOWN_SUFFIXES))
_BETWEEN_PHOTOS = re.compile(rf"(?i)(\.(?:{_SUFFIX}))[\s,;|]+|[\s,;|](?=https?://)|\s*[\r\n]\s*")
_LINK = re.compile(r"(?i)https?://")


@dataclass(frozen=True)
class ManifestRow:
    """`photos` are the row's photo cells as they are written; see `split_photos`.

    Where a workbook's cell is a link, `photos` has its target, and `labels` in the same place the text that it shows.
    """

    number: int
    photos: tuple[str, ...]
    labels: tuple[str, ...]
    claim: Claim
    shoot: str


def read_manifest(path: Path, options: ListingOptions, name: str = "") -> list[ManifestRow]:
    """The rows that name a photo. An error gives `name` or the path, the row, the cause and what settles it."""
    mapped = {**options.columns, "source": []} if options.catalogue else options.columns

    def known(header: Sequence[str]) -> int:
        found = columns.find_columns(header, mapped)
        return len(found) if "photo" in found else 0

    with _naming(name or str(path), options):
        table = read_table(path, known, options)
        found = columns.find_columns(table.header, mapped)
        columns.check_columns(table.header, found, mapped)
        photos = found.pop("photo")
        single = {field: positions[0] for field, positions in found.items() if field not in PURCHASE_FIELDS}
        extra = _extra_columns(table.header, {*photos, *single.values()})
        rows = [
            (number, cells, filled)
            for number, cells in table.rows
            if cells != table.header
            and (filled := [at for at in photos if not means_nothing(cells[at]) or (number, at) in table.noted])
        ]
        written = (cells[at] for at in found.get("submitted_at", ()) for _, cells, _ in rows)
        dates = DateColumn(written, options.date_order, options.timezone)
        listed = []
        for number, cells, filled in rows:
            with _naming(f"row {number}", options):
                fields = {field: _text(field, cells[at], table.noted.get((number, at))) for field, at in single.items()}
                if options.catalogue:
                    fields["source"] = "catalogue"
                others = {column: cells[at].replace("\0", "") for column, at in extra.items() if cells[at]}
                named, labels = zip(*(_photo(cells[at], table.noted.get((number, at))) for at in filled), strict=True)
                shoot = read_id("shoot", fields.get("shoot", ""))
                listed.append(ManifestRow(number, named, labels, _claim(fields, others, dates), shoot))
        purchases = Purchases(purchase_names(extra, mapped), [row.claim.extra for row in listed], options)
        return [replace(row, claim=purchases.read(row.claim)) for row in listed]


def read_same_scene(path: Path, options: ListingOptions) -> list[tuple[str, str]]:
    """The `photo_a,photo_b` pairs of a same_scene.csv."""
    wanted = ("photoa", "photob")
    with _naming(str(path), options):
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
def _naming(place: str, options: ListingOptions) -> Iterator[None]:
    try:
        yield
    except Unclear as error:
        raise Unclear(f"{place}: {error.plain}", error.flag if options.flags else "") from None
    except CopydetectError as error:
        raise CopydetectError(f"{place}: {error}") from None


def _extra_columns(header: Sequence[str], used: set[int]) -> dict[str, int]:
    extra: dict[str, int] = {}
    for at, name in enumerate(header):
        if at not in used:
            extra[name if name and name not in extra else f"{name} (column {at + 1})".strip()] = at
    return extra


def _text(field: str, text: str, noted: Cell | None) -> str:
    if noted and noted.fault:
        raise CopydetectError(f"the {field} {noted.fault}")
    return text


def _photo(text: str, noted: Cell | None) -> tuple[str, str]:
    """A photo cell's photos, and its label if they are a link's target."""
    whole_link = is_link(text) and not text.endswith(("…", "..."))  # a cell that is typed over keeps its old target
    photo, label = (noted.link, text) if noted and noted.link and not whole_link else (_text("photo", text, noted), "")
    if "\0" in photo:
        raise CopydetectError("photo contains a NUL character: remove it")
    return photo, label


def _claim(fields: Mapping[str, str], extra: dict[str, str], dates: DateColumn) -> Claim:
    try:
        source = read_source(fields.get("source", ""))
    except CopydetectError as error:
        raise Unclear(f"{error}: if that column means something else, rename it", "--column source=") from None
    ids: dict[str, Any] = {name: read_id(name, fields[name]) for name in TEXT_FIELDS if name in fields}
    return Claim(**ids, submitted_at=read_moment(fields.get("submitted_at", ""), dates), source=source, extra=extra)
