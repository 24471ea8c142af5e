"""Text in pictures, in the scripts of users' file names.

OpenCV's own font has Latin, Cyrillic, Hebrew and Arabic. A font of the system's adds Chinese and Japanese, where one
is installed. Any other letter is transliterated.
"""

import threading
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

import cv2
import numpy as np
from anyascii import anyascii
from PIL import ImageFont

Colour = tuple[int, int, int]
INK: Colour = (29, 36, 51)
MUTED: Colour = (102, 112, 133)

_OWN = "sans"
_SYSTEM_FONTS = ("NotoSansCJK-Regular.ttc", "Arial Unicode.ttf", "msgothic.ttc")  # of Linux, macOS and Windows
_drawing = threading.Lock()  # a face holds its current size, so threads can't share one


def write(page: np.ndarray, text: str, x: int, y: int, size: int, colour: Colour = INK, *, bold: bool = False) -> int:
    """Writes one line on the baseline `y`, and returns the x at which it ends."""
    text, font = _drawable(text)
    with _drawing:
        end, _ = cv2.putText(page, text, (x, y), colour, _face(font), size, 600 if bold else 400)
    return int(end[0])


def fitted(text: str, width: int, size: int) -> str:
    """`text`, or as much of its end as fits in `width` pixels: the end of a path tells most."""
    shown, font = _drawable(text[-width:])
    with _drawing:
        while len(shown) > 1 and cv2.getTextSize((0, 0), shown, (0, 0), _face(font), size, 400)[2] > width:
            shown = "…" + shown[2:]
    return shown


def _drawable(text: str) -> tuple[str, str]:
    """The text to draw, and its font. For a letter that the system's lacks, OpenCV falls back on its own."""
    letters = [letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", text)]
    if all(_has(_OWN, letter) for letter in letters):
        return "".join(letters), _OWN
    font = _system_font()
    return "".join(letter if _has(font, letter) else anyascii(letter) for letter in letters), font


@cache
def _system_font() -> str:
    """The first one's path, which Pillow finds in the system's folders of fonts; else OpenCV's own."""
    for name in _SYSTEM_FONTS:
        with suppress(OSError):
            return str(ImageFont.truetype(name).path)
    return _OWN


@lru_cache(4096)
def _has(font: str, letter: str) -> bool:
    """OpenCV tells of a missing letter only by drawing a question mark."""
    if letter.isascii():
        return True
    pages = np.zeros((2, 48, 48, 3), np.uint8)
    with _drawing:
        for page, text in zip(pages, (letter, "?"), strict=True):
            cv2.putText(page, text, (12, 32), INK, _face(font), 24, 400)
    return not np.array_equal(*pages)


@cache
def _face(font: str) -> cv2.FontFace:
    return cv2.FontFace(font)
