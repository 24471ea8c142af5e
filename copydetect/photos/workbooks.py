"""Reads the cells of an xlsx workbook as a spreadsheet shows them."""

import html
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from itertools import repeat
from typing import Any
from urllib.parse import unquote

from copydetect.errors import CopydetectError, Unclear
from copydetect.photos.limits import MAX_MANIFEST_BYTES

_LAST_ROW = 1_048_576  # openpyxl would count up to any row number that a file claims
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
_LINKED = re.compile(rb"<(?:\w+:)?hyperlink\s([^<>]*)>")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>]")
_STRING = r'\s*"((?:[^"]|"")*)"\s*'
_CONSTANT = re.compile(f"={_STRING}")
_HYPERLINK = re.compile(rf"(?i)=(?:_xlfn\.)?(?:HYPERLINK|IMAGE)\({_STRING}(?:[,;](?:{_STRING}|\s*(\d+)\s*|(.*)))?\)")
_UNCOMPUTED = "is a formula whose value is 0 or was never saved: open the workbook, and paste that column as values"
_TOO_LONG = "is a number of over 15 digits, of which Excel keeps only 15: export that column as text"


@dataclass(frozen=True)
class Cell:
    """`fault` says why `text` can't be trusted, and what to do."""

    text: str = ""
    link: str = ""
    fault: str = ""


def sheets(data: bytes, only: str = "") -> dict[str, Callable[[], Iterator[list[Cell]]]]:
    """For each visible sheet, or the one named, a function that gives its rows."""
    import openpyxl

    @cache
    def book(*, formulas: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not formulas, keep_links=False)

    with _naming_damage():
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if size > MAX_MANIFEST_BYTES:
            limit = MAX_MANIFEST_BYTES >> 20
            raise CopydetectError(f"it unpacks to {size >> 20:,} MB, over the limit of {limit} MB: split the file")
        every = book(formulas=False).worksheets
    chosen = [sheet for sheet in every if (sheet.title == only if only else sheet.sheet_state == "visible")]
    if not chosen:
        titles = ", ".join(sheet.title for sheet in every)
        if only:
            raise CopydetectError(f"choose one of its sheets with --sheet: {titles}")
        raise Unclear(f"none of its sheets is visible: unhide one of {titles}", "--sheet NAME")
    return {sheet.title: partial(_rows, sheet, partial(book, formulas=True)) for sheet in chosen}


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except CopydetectError:
        raise
    except Exception as error:  # openpyxl lets through whatever its ZIP and XML readers raise
        raise CopydetectError(f"not an xlsx workbook, or a damaged one ({error}): save it again") from error


def _rows(sheet: Any, with_formulas: Callable[[], Any]) -> Iterator[list[Cell]]:
    """A cell merged down over several rows, such as a claim beside its photos, is repeated in each."""
    with _naming_damage():
        with sheet._get_source() as source:  # the streaming reader has no other way to merged cells and links
            xml = source.read()
        merged, links = _merged(xml), _links(xml, sheet)
        written = _each_row(with_formulas()[sheet.title]) if _FORMULA.search(xml) else repeat(())
        del xml
        carried: dict[int, tuple[int, Cell]] = {}
        for number, (row, formulas) in enumerate(zip(_each_row(sheet), written, strict=False), 1):
            if number > _LAST_ROW:
                raise CopydetectError(f"it has rows past Excel's limit of {_LAST_ROW:,}: export it as CSV")
            cells = [_value(cell) for cell in row]
            for column, formula in enumerate(formulas):
                if formula.data_type == "f":
                    cells[column] = _result(str(getattr(formula.value, "text", formula.value)), row[column])
            for column, link in links.get(number, ()):
                cells += [Cell()] * (column + 1 - len(cells))
                cells[column] = Cell(cells[column].text or link.removeprefix("mailto:"), link, cells[column].fault)
            for column, last in merged.get(number, ()):
                if column < len(cells):
                    carried[column] = last, cells[column]
            for column, (last, cell) in carried.items():
                if number <= last and cells:
                    cells += [Cell()] * (column + 1 - len(cells))
                    cells[column] = cell
            yield cells


def _each_row(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs write A1:A1, whatever the sheet holds
    return sheet.iter_rows()


def _merged(xml: bytes) -> dict[int, list[tuple[int, int]]]:
    """For the top row of each merged range, its column and its last row."""
    from openpyxl.utils import column_index_from_string

    merged: dict[int, list[tuple[int, int]]] = {}
    for letters, top, bottom in _MERGED.findall(xml):
        merged.setdefault(int(top), []).append((column_index_from_string(letters.decode()) - 1, int(bottom)))
    return merged


def _links(xml: bytes, sheet: Any) -> dict[int, list[tuple[int, str]]]:
    """For each row, the columns and targets of the links that lead out of the workbook."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.utils import coordinate_to_tuple

    archive, path = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
    if path not in archive.namelist():
        return {}
    targets = {relation.id: relation.target for relation in get_dependents(archive, path)}
    links: dict[int, list[tuple[int, str]]] = {}
    for tag in _LINKED.findall(xml):
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', tag.decode()))
        if target := targets.get(html.unescape(attributes.get("id", ""))):
            row, column = coordinate_to_tuple(attributes["ref"].partition(":")[0])
            links.setdefault(row, []).append((column - 1, _target(target)))
    return links


def _target(link: str) -> str:
    """A link to a file becomes its path."""
    return link if re.match("(?i)https?:", link) else unquote(re.sub("(?i)^file://(/(?=[a-z]:))?", "", link))


def _value(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return Cell()
    if isinstance(value, date):
        return Cell(value.isoformat())
    if type(value) in (int, float) and value % 1 == 0:
        zeros = re.fullmatch(r"0+", cell.number_format or "")  # how Excel keeps an id's leading zeros
        return Cell(str(int(value)).zfill(len(zeros[0]) if zeros else 0), fault=_TOO_LONG if abs(value) >= 1e15 else "")
    return Cell(str(value))


def _result(formula: str, cell: Any) -> Cell:
    """Programs that write a formula don't compute it: openpyxl saves no value, and XlsxWriter 0."""
    saved = cell.value not in (None, 0) or cell.data_type == "str"  # the type of a saved empty text
    value = _value(cell) if saved else Cell(formula, fault=_UNCOMPUTED)
    if found := _HYPERLINK.fullmatch(formula):
        link, label, number, computed = (part and part.replace('""', '"') for part in found.groups())
        if not saved and not computed:
            value = Cell(label or number or link)
        return Cell(value.text, _target(link), value.fault)
    if found := _CONSTANT.fullmatch(formula):
        return Cell(found[1].replace('""', '"'))
    return value
