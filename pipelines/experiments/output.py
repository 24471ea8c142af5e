"""An experiment's results: tables for the terminal or as JSON, and pictures for a folder and for MLflow."""

import json
import math
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from copydetect.cli.console import note, plain, say
from copydetect.evaluation.proportion import Proportion

_HEADINGS = {
    "micro_ap": "µAP",
    "recall_at_p80": "R@P80",
    "recall_at_p90": "R@P90",
    "recall_at_p99": "R@P99",
    "recall_at_ten": "in_top_ten",
}


@dataclass(frozen=True)
class ResultTable:
    """A row may lack any column. `name` is the table's key in the JSON."""

    name: str
    title: str
    rows: list[dict[str, Any]]

    def lines(self) -> Iterator[str]:
        columns = [name for name in dict.fromkeys(name for row in self.rows for name in row) if name != "note"]
        grid = [[_heading(name) for name in columns], *([_cell(row.get(c)) for c in columns] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        yield self.title
        for (first, *rest), row in zip(grid, [{}, *self.rows], strict=True):
            figures = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
            yield "  ".join([first.ljust(widths[0]), *figures, row.get("note", "")]).rstrip()


@dataclass(frozen=True)
class Report:
    """`about` says what was measured, and on what. `pictures` are keyed by their file names."""

    about: Mapping[str, Any]
    tables: list[ResultTable]
    pictures: Mapping[str, Image.Image] = field(default_factory=dict)

    def text(self) -> list[str]:
        about = "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in self.about.items())
        return [about, *(line for table in self.tables for line in ("", *table.lines()))]

    def json(self) -> str:
        tables = {
            table.name: [{name: None if _blank(value) else value for name, value in row.items()} for row in table.rows]
            for table in self.tables
        }
        return json.dumps({**self.about, **tables}, indent=1, allow_nan=False)

    def save(self, folder: Path) -> None:
        (folder / "results.txt").write_text("\n".join(self.text()) + "\n", "utf-8")
        (folder / "results.json").write_text(self.json(), "utf-8")
        self._save_pictures(folder)

    def show(self, arguments: Namespace) -> None:
        if arguments.json:
            print(self.json())
        else:
            for line in self.text():
                say(line)
        if arguments.figures and self.pictures:
            self._save_pictures(arguments.figures)
            note(f"Wrote {', '.join(self.pictures)} to {arguments.figures}")

    def _save_pictures(self, folder: Path) -> None:
        for name, picture in self.pictures.items():
            picture.save(folder / name)


def _heading(column: str) -> str:
    for name, heading in _HEADINGS.items():
        column = column.replace(name, heading)
    return column.replace("_", " ")


def _blank(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def _cell(value: object) -> str:
    if _blank(value):
        return "-"
    if isinstance(value, Proportion):
        low, high = value.interval
        return f"{value:.3f} ({value.part:,}/{value.whole:,}, {low:.3f}–{high:.3f})"
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else plain(str(value))
