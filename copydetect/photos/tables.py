"""Finds the table in a CSV, TSV or xlsx file, and gives its cells as text."""

import csv
import io
import itertools
import json
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from copydetect.errors import CopydetectError, Unclear
from copydetect.photos import workbooks
from copydetect.photos.limits import MAX_CELL_LENGTH, MAX_COLUMNS, MAX_MANIFEST_BYTES
from copydetect.photos.options import ListingOptions
from copydetect.photos.workbooks import Cell

SUFFIXES = (".csv", ".tsv", ".xlsx")
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50  # how far down a header is looked for
_BLANKS = " \t\r\n\u200b\ufeff"

Row = tuple[int, list[str]]  # numbered from 1, as a spreadsheet shows it


@dataclass(frozen=True)
class Table:
    """`rows` are those below the header that hold anything, each as wide as the header.

    As they are read, `noted` gets a workbook's cells that have a link or a fault, by row and position.
    """

    header: list[str]
    rows: Iterator[Row]
    noted: Mapping[tuple[int, int], Cell]


def read_table(path: Path, known: Callable[[Sequence[str]], int], options: ListingOptions) -> Table:
    """The table under the row in which `known` counts the most column names. Errors don't name the file."""
    if not path.is_file():
        raise CopydetectError("not a file" if path.exists() else "no such file")
    if (size := path.stat().st_size) > MAX_MANIFEST_BYTES:
        raise CopydetectError(f"{size >> 20:,} MB is over the limit of {MAX_MANIFEST_BYTES >> 20} MB: split the file")
    data = path.read_bytes()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise CopydetectError("an old or password-protected Excel file: save it as xlsx or CSV, with no password")
    noted: dict[str, dict[tuple[int, int], Cell]] = {}
    if is_workbook := data.startswith(b"PK\x03\x04"):
        sheets = workbooks.sheets(data, options.sheet)
        readings = {name: partial(_sheet_rows, rows, noted.setdefault(name, {})) for name, rows in sheets.items()}
    else:
        # Whatever its module, this is the standard library's reader of byte-order marks.
        encoding = json.detect_encoding(data).removesuffix("-sig") if options.encoding == "utf-8" else options.encoding
        _check_encoding(data, encoding)
        readings = {separator: partial(_csv_rows, data, encoding, separator) for separator in _SEPARATORS}

    headers = {name: _header(rows(), known) for name, rows in readings.items()}
    best = max(headers, key=lambda name: headers[name][0])
    (count, _), number, header = headers[best]
    rivals = [name for name in headers if name != best and headers[name][0][0] == count]
    if count and rivals and is_workbook:
        raise Unclear(f"the sheets '{best}' and '{rivals[0]}' both list photos: hide all but one", "--sheet NAME")
    rows = readings[best]() if is_workbook else _unshifted(readings[best](), number)
    return Table(header, _body(rows, number, len(header)), noted.get(best, {}))


def _check_encoding(data: bytes, encoding: str) -> None:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        row = len(data[: error.start + 1].splitlines())
        raise Unclear(
            f"row {row}: the text isn't {encoding.upper()}: save it as UTF-8", "--encoding NAME, such as cp1252"
        ) from None


def _sheet_rows(rows: Callable[[], Iterator[list[Cell]]], noted: dict[tuple[int, int], Cell]) -> Iterator[list[str]]:
    for number, cells in enumerate(rows(), 1):
        noted.update({(number, at): cell for at, cell in enumerate(cells) if cell.link or cell.fault})
        yield [cell.text for cell in cells]


def _csv_rows(data: bytes, encoding: str, separator: str) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    lines = (line.removeprefix("\ufeff") for line in text)  # joined exports have a byte-order mark each
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _header(rows: Iterator[list[str]], known: Callable[[Sequence[str]], int]) -> tuple[tuple[int, int], int, list[str]]:
    """The best row's rank, number and cells. Where no row has a known name, the fullest is best."""
    best: tuple[tuple[int, int], int, list[str]] = ((0, 0), 0, [])
    with suppress(CopydetectError):  # this may be the wrong separator; with the right one, the body names the fault
        for number, cells in itertools.islice(_numbered(rows), _TITLE_ROWS):
            count = known(cells)
            rank = count, 0 if count else sum(map(bool, cells))
            if rank > best[0]:
                best = rank, number, cells
    return best


def _unshifted(rows: Iterator[list[str]], header: int) -> Iterator[list[str]]:
    """Refuses a row with an empty cell too many: a stray separator has pushed its fields into the wrong columns.

    Where every row has the same surplus, the export merely ends its rows with a separator.
    """
    names: list[str] = []
    first: dict[int, int] = {}  # for each width, the first row that has it
    full = 0
    for number, row in enumerate(rows, 1):
        if number == header:
            names = row
        elif number > header and len(row) >= len(names) and row != names and "".join(row).strip():
            first.setdefault(len(row), number)
            full += 1
        yield row
    usual = min(first) if full > 1 else len(names)
    for width, number in first.items():
        if header and width > usual:
            raise _too_wide(number, width, len(names))


def _body(rows: Iterator[list[str]], header: int, width: int) -> Iterator[Row]:
    for number, cells in _numbered(rows):
        if number <= header:
            continue
        if len(cells) > width:
            raise _too_wide(number, len(cells), width)
        yield number, cells + [""] * (width - len(cells))


def _too_wide(number: int, cells: int, names: int) -> CopydetectError:
    return CopydetectError(
        f"row {number}: {cells} cells under {names} column names: name each column, and put quotes around a cell "
        "that contains the separator"
    )


def _numbered(rows: Iterator[list[str]]) -> Iterator[Row]:
    """The rows that hold anything, without the empty cells at their ends."""
    number = 0
    too_long = f"a cell is over the limit of {MAX_CELL_LENGTH:,} characters"
    try:
        for number, row in enumerate(rows, 1):
            width = next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)
            if width > MAX_COLUMNS:
                raise CopydetectError(f"row {number}: {width:,} columns are over the limit of {MAX_COLUMNS:,}")
            if any(len(cell) > MAX_CELL_LENGTH for cell in row):
                raise CopydetectError(f"row {number}: {too_long}")
            if width:
                yield number, [unicodedata.normalize("NFC", cell.strip(_BLANKS).strip()) for cell in row[:width]]
    except csv.Error as error:
        cause = too_long if "field limit" in str(error) else f"a quote is out of place or never closed ({error})"
        raise CopydetectError(f"row {number + 1}: {cause}") from None
