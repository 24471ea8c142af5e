"""Rows of captioned thumbnails: contact sheets and top-ten sheets."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from copydetect.photos import UnreadablePhoto, decode
from copydetect.reports.lettering import fitted, write

_GAP, _CAPTION = 12, 46


@dataclass(frozen=True)
class Tile:
    photo: Path
    caption: str = ""
    border: str | None = None  # a colour


def draw_sheet(rows: Sequence[Sequence[Tile]], side: int = 160) -> Image.Image:
    """Each photo is fitted into a square of `side` pixels, above up to three lines of caption."""
    columns = max(map(len, rows), default=0)
    sheet = Image.new("RGB", (_GAP + columns * (side + _GAP), _GAP + len(rows) * (side + _CAPTION + _GAP)), "white")
    pen = ImageDraw.Draw(sheet)
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            x, y = _GAP + across * (side + _GAP), _GAP + down * (side + _CAPTION + _GAP)
            if cell.border:
                pen.rectangle((x - 5, y - 5, x + side + 4, y + side + 4), cell.border)
            try:
                photo = Image.fromarray(decode(cell.photo, 2 * side).pixels)
                sheet.paste(ImageOps.pad(photo, (side, side), color="#eef0f3"), (x, y))
            except UnreadablePhoto:
                pen.text((x + side / 2, y + side / 2), "unreadable", "#667085", anchor="mm", font_size=14)
            sheet.paste(_caption(cell.caption, side), (x, y + side + 5))
    return sheet


def _caption(text: str, width: int) -> Image.Image:
    strip = np.full((_CAPTION, width, 3), 255, np.uint8)
    for number, line in enumerate(textwrap.wrap(text, width // 7, max_lines=3, placeholder=" …")):
        write(strip, fitted(line, width, 12), 0, 13 + 14 * number, 12)
    return Image.fromarray(strip)
