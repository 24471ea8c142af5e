"""Paperwork that doesn't exist: till receipts, invoices, labels, an app's pages and codes.

A sheet is drawn from two generators. `form` settles all that a shop's sheets have in common, and `details` what is
filled in, so that two sheets of one form are honest look-alikes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from copydetect.augment.canvas import Colour, Rng, any_colour, between
from copydetect.augment.fonts import MONOSPACED, PLAIN, any_face, sized

# A photo by its number, for logos, adverts and the goods' thumbnails.
Pictures = Callable[[int], np.ndarray]
STYLES = ("receipt", "invoice", "label", "app", "code")
_SYLLABLES = np.array(
    [c + v for c in ("", *"bcdfghklmnprstvw", "st", "ch", "br") for v in (*"aeiou", "er", "an", "ol")]
)


def _words(rng: Rng, count: int) -> str:
    return " ".join("".join(rng.choice(_SYLLABLES, between(rng, 1, 3))) for _ in range(count)).capitalize()


def _digits(rng: Rng, count: int) -> str:
    return "".join(map(str, rng.integers(10, size=count)))


def _price(rng: Rng) -> str:
    return f"{rng.lognormal(2.5, 1):.2f}"


_VALUES: tuple[Callable[[Rng], str], ...] = (
    lambda rng: _words(rng, 2).title(),
    lambda rng: f"{between(rng, 1, 28):02}/{between(rng, 1, 12):02}/20{between(rng, 23, 26)}",
    lambda rng: f"{_digits(rng, 3)}-{_digits(rng, 7)}",
    lambda rng: f"{between(rng, 1, 200)} {_words(rng, 2).title()}",
    lambda rng: f"{_words(rng, 1).upper()[:2]}{_digits(rng, 9)}",
    _price,
)


@dataclass
class _Sheet:
    """A page that is being filled from the top."""

    image: Image.Image
    pictures: Pictures
    size: float
    ink: Colour
    accent: Colour
    capitals: bool
    faces: tuple[Path, Path]  # regular and bold
    margin: int
    y: float = 0.0

    @property
    def pen(self) -> ImageDraw.ImageDraw:
        return ImageDraw.Draw(self.image)

    @property
    def right(self) -> int:
        return self.image.width - self.margin

    def text(self, x: float, text: str, *, anchor: str = "la", scale: float = 1, bold: bool = False) -> None:
        font = sized(self.faces[bold], self.size * scale)
        self.pen.text((x, self.y), text.upper() if self.capitals else text, self.ink, font, anchor)

    def down(self, lines: float) -> None:
        self.y += self.size * lines

    def paste(self, pixels: np.ndarray, x: float, width: float, height: float, *, sharp: bool = False) -> None:
        method = cv2.INTER_NEAREST_EXACT if sharp else cv2.INTER_AREA
        resized = cv2.resize(pixels, (round(width), round(height)), interpolation=method)
        self.image.paste(Image.fromarray(resized), (round(x), round(self.y)))


def _heading(sheet: _Sheet, form: Rng, details: Rng) -> None:
    scale, centred = form.uniform(1.2, 2.2), form.random() < 0.5
    if form.random() < 0.5 and not sheet.capitals:
        sheet.pen.rectangle(
            (0, sheet.y - sheet.size, sheet.image.width, sheet.y + 2 * scale * sheet.size), sheet.accent
        )
    x, anchor = (sheet.image.width / 2, "ma") if centred else (sheet.margin, "la")
    sheet.text(x, _words(form, 2), anchor=anchor, scale=scale, bold=True)
    sheet.down(2.3 * scale)
    for _ in range(between(form, 0, 4)):
        sheet.text(x, f"{_words(form, 3)} {_digits(form, 4)}", anchor=anchor, scale=0.9)
        sheet.down(1.3)


def _fields(sheet: _Sheet, form: Rng, details: Rng) -> None:
    ranged, spacing, scale = form.random() < 0.5, form.uniform(1.25, 2.1), form.choice([1, 1, 1, 1.3])
    column = sheet.margin + sheet.size * form.uniform(8, 11)
    for value in form.permutation(len(_VALUES))[: between(form, 2, 4)]:
        sheet.text(sheet.margin, _words(form, between(form, 1, 2))[:12] + ":")
        filled, bold = _VALUES[value](details), bool(form.random() < 0.3)
        sheet.text(sheet.right if ranged else column, filled, anchor="ra" if ranged else "la", scale=scale, bold=bold)
        sheet.down(spacing * scale)


def _reference(sheet: _Sheet, form: Rng, details: Rng) -> None:
    """An order's number and perhaps a name or a date, often in grey."""
    ink, scale = sheet.ink, form.uniform(0.5, 1)
    sheet.ink = (grey := between(form, 90, 170), grey, grey) if form.random() < 0.6 else ink
    serial = f"#{_digits(form, between(form, 0, 6))}{_digits(details, between(form, 4, 9))}"
    for value in [2, *form.choice([0, 1, 1, 3], between(form, 0, 2), replace=False).tolist()]:
        filled = serial if value == 2 and form.random() < 0.6 else _VALUES[value](details)
        sheet.text(sheet.margin, f"{_words(form, 1)} {filled}", scale=scale)
        sheet.down(form.uniform(1.3, 2.2) * scale)
    sheet.ink = ink


def _items(sheet: _Sheet, form: Rng, details: Rng) -> None:
    """The rows come from a short list of the shop's goods, and push all that follows down the page."""
    stock, rows, spacing = between(form, 0, 1 << 30), between(form, 1, 5), form.uniform(1.25, 2)
    pictured = not sheet.capitals and form.random() < 0.45
    side, kinds = sheet.size * form.uniform(3, 7), int(form.choice([2, 6, 40]))
    rows = min(rows, 2) if pictured else rows
    if form.random() < 0.55:
        rows = between(details, 1, rows + 2)
    for _ in range(rows):
        item = np.random.default_rng([stock, between(details, 0, kinds)])
        if pictured:
            sheet.paste(sheet.pictures(between(item, 0, 1 << 30)), sheet.margin, side, side)
        sheet.text(sheet.margin + pictured * (side + sheet.size), f"{between(details, 1, 3)} x {_words(item, 2)}"[:20])
        sheet.text(sheet.right, _price(item), anchor="ra")
        sheet.down(side / sheet.size + 1 if pictured else spacing)
    _rule(sheet, form, details)
    for _ in range(between(form, 1, 3)):
        sheet.text(sheet.margin + sheet.size * 3, _words(form, 1), bold=True)
        sheet.text(sheet.right, _price(details), anchor="ra", bold=True)
        sheet.down(spacing)


def _small_print(sheet: _Sheet, form: Rng, details: Rng) -> None:
    scale = form.uniform(0.75, 1)
    for _ in range(between(form, 1, 6)):
        sheet.text(sheet.margin, _words(form, 14)[: int((sheet.right - sheet.margin) / sheet.size / 0.65)], scale=scale)
        sheet.down(1.35 * scale)


def _rule(sheet: _Sheet, form: Rng, details: Rng) -> None:
    if sheet.capitals:
        sheet.text(sheet.margin, str(form.choice(list("-=*"))) * int((sheet.right - sheet.margin) / sheet.size / 0.62))
    else:
        sheet.pen.line((sheet.margin, sheet.y, sheet.right, sheet.y), (between(form, 0, 210),) * 3, between(form, 1, 3))
    sheet.down(1.1)


def _button(sheet: _Sheet, form: Rng, details: Rng) -> None:
    box = sheet.margin, sheet.y, sheet.right, sheet.y + 3 * sheet.size
    sheet.pen.rounded_rectangle(
        box, between(form, 0, sheet.size), sheet.accent if form.random() < 0.6 else None, "grey"
    )
    sheet.down(0.8)
    sheet.text(sheet.image.width / 2, _words(form, 2), anchor="ma", bold=True)
    sheet.down(2.8)


def _steps(sheet: _Sheet, form: Rng, details: Rng) -> None:
    """A parcel's progress."""
    for _ in range(between(form, 2, 5)):
        sheet.pen.circle((sheet.margin + sheet.size / 2, sheet.y + 0.7 * sheet.size), sheet.size / 2, sheet.accent)
        sheet.text(sheet.margin + 2 * sheet.size, _words(form, 2), bold=True)
        sheet.down(1.4)
        when = f"{_VALUES[1](details)} {between(details, 0, 23):02}:{between(details, 0, 59):02}"
        sheet.text(sheet.margin + 2 * sheet.size, when, scale=0.85)
        sheet.down(2)


def _picture(sheet: _Sheet, form: Rng, details: Rng) -> None:
    """A logo or an advert."""
    width = (sheet.right - sheet.margin) * form.uniform(0.2, 1)
    height = min(width * form.uniform(0.4, 0.9), sheet.image.height / 4)
    sheet.paste(sheet.pictures(between(form, 0, 1 << 30)), (sheet.image.width - width) / 2, width, height)
    sheet.y += height + sheet.size


def _product(sheet: _Sheet, form: Rng, details: Rng) -> None:
    """What was ordered, in a large picture. Many orders are of one product."""
    item = np.random.default_rng([between(form, 0, 1 << 30), between(details, 0, int(form.choice([0, 1, 3])))])
    width = (sheet.right - sheet.margin) * form.uniform(0.35, 1)
    height, centred = min(width * form.uniform(0.6, 1.3), sheet.image.height * 0.45), form.random() < 0.6
    picture = sheet.pictures(between(item, 0, 1 << 30))
    sheet.paste(picture, (sheet.image.width - width) / 2 if centred else sheet.margin, width, height)
    sheet.y += height + sheet.size / 2
    sheet.text(sheet.margin, _words(item, 2), bold=True)
    sheet.down(1.4)


def _barcode(sheet: _Sheet, form: Rng, details: Rng) -> None:
    width, height = (sheet.right - sheet.margin) * form.uniform(0.5, 0.95), sheet.size * form.uniform(2.5, 6)
    bars = np.repeat(np.arange(90) % 2 * 255, details.integers(1, 5, 90))[None, : between(form, 80, 140)]
    sheet.paste(bars.astype(np.uint8), (sheet.image.width - width) / 2, width, height, sharp=True)
    sheet.y += height
    sheet.text(sheet.image.width / 2, _digits(details, 13), anchor="ma")
    sheet.down(1.6)


def _qr_code(sheet: _Sheet, form: Rng, details: Rng, share: float = 0.35) -> None:
    text = _words(form, between(form, 1, 6)) + _digits(details, between(form, 6, 20))
    side = (sheet.right - sheet.margin) * min(1, share * form.uniform(0.6, 1.3))
    sheet.paste(cv2.QRCodeEncoder.create().encode(text), (sheet.image.width - side) / 2, side, side, sharp=True)
    sheet.y += side


def _large_code(sheet: _Sheet, form: Rng, details: Rng) -> None:
    _qr_code(sheet, form, details, share=0.8)


Block = Callable[[_Sheet, Rng, Rng], None]
# For each style: its width, its height for each unit of width, letters a line, and each block with its chance.
_LAYOUTS: dict[str, tuple[tuple[int, int], tuple[float, float], tuple[int, int], list[tuple[Block, float]]]] = {
    "receipt": (
        (330, 560),
        (3.2, 3.2),
        (21, 28),
        [(_heading, 1), (_rule, 0.7), (_fields, 1), (_rule, 0.6), (_items, 1), (_fields, 0.4), (_small_print, 0.9)],
    ),
    "invoice": (
        (640, 900),
        (1.25, 1.45),
        (36, 62),
        [
            (_picture, 0.2),
            (_heading, 1),
            (_fields, 1),
            (_rule, 0.8),
            (_items, 0.9),
            (_small_print, 0.9),
            (_barcode, 0.2),
        ],
    ),
    "label": (
        (480, 800),
        (0.9, 1.5),
        (22, 32),
        [
            (_heading, 1),
            (_rule, 0.8),
            (_fields, 1),
            (_rule, 0.6),
            (_barcode, 0.85),
            (_qr_code, 0.4),
            (_small_print, 0.4),
        ],
    ),
    "app": (
        (480, 760),
        (1.7, 2.2),
        (22, 32),
        [
            (_heading, 1),
            (_product, 0.5),
            (_fields, 1),
            (_steps, 0.4),
            (_items, 0.6),
            (_picture, 0.35),
            (_button, 0.7),
            (_small_print, 0.6),
        ],
    ),
    "code": (
        (400, 760),
        (1.1, 2.1),
        (20, 30),
        [(_heading, 0.7), (_large_code, 1), (_fields, 0.3), (_small_print, 0.6), (_button, 0.4)],
    ),
}


def draw_sheet(form: int, details: int, pictures: Pictures, *, sparse: bool = False) -> np.ndarray:
    """Sheet number `details` of form number `form`, as uint8 (H, W, 3) RGB.

    The sheets of a `sparse` form differ only in a line or two of small print, as two orders of one product do.
    """
    rng = np.random.default_rng([5, form])
    style = style_of(form)
    widths, lengths, letters, blocks = _LAYOUTS[style]
    width, receipt = between(rng, *widths), style == "receipt"
    dark = style in ("app", "code") and rng.random() < 0.15
    paper = (between(rng, 10, 40),) * 3 if dark else (255 - between(rng, 0, 14) * (rng.random() < 0.4),) * 3
    family = (str(rng.choice(MONOSPACED if receipt and rng.random() < 0.7 else PLAIN)),)
    sheet = _Sheet(
        Image.new("RGB", (width, round(width * rng.uniform(*lengths))), paper),
        pictures,
        size=width / rng.uniform(*letters),
        ink=(230, 230, 230) if dark else (grey := between(rng, 0, 70), grey, grey),
        accent=any_colour(rng),
        capitals=receipt,
        faces=(any_face(rng, family), any_face(rng, family, bold=True)),
        margin=round(width * rng.uniform(0.04, 0.09)),
    )
    sheet.down(rng.uniform(1, 3))
    first, *others = [block for block, chance in blocks if rng.random() < chance]
    if rng.random() < 0.3 and len(others) > 2:
        others[1:] = [others[1:][number] for number in rng.permutation(len(others) - 1)]
    place = form // len(STYLES) % 2
    others[place:place] = [_reference] * sparse
    for number, block in enumerate([first, *others]):
        own = details if block is _reference or not sparse else 0
        block(sheet, np.random.default_rng([6, form, number]), np.random.default_rng([7, form, own, number]))
        sheet.down(rng.uniform(0.3, 1 if receipt else 2.5))
    return np.array(sheet.image)[: round(sheet.y + 2 * sheet.size) if receipt else None]


def page_showing(picture: np.ndarray, form: int) -> np.ndarray:
    """An order's page or an invoice that shows this picture, large or as a thumbnail."""
    shown: list[int] = []

    def show(number: int) -> np.ndarray:
        shown.append(number)
        return picture

    while not shown:
        form += 1
        if style_of(form) in ("app", "invoice"):
            page = draw_sheet(form, 0, show)
    return page


def style_of(form: int) -> str:
    return STYLES[form % len(STYLES)]
