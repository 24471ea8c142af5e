"""Tells paperwork from a photo in a millisecond or two, and finds a sheet that was set into a screenshot.

Paper is what is flat, and print is thin strokes beside it. The locator knows only photos, and takes paper for the page.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from copydetect.locator.quads import UNIT

_SIDE = 384  # of a square with as many pixels as are looked at
_FLAT, _STROKE = 8, 30  # grey levels
# The share of a picture that is strokes. Nearly all sheets have more, and about one photo in seven.
_PRINTED = 0.005
# A sheet takes more of each side than a chat's bubble or a button does, and less of the area than the page itself.
_SHORTEST, _LARGEST = 0.15, 0.7
_RECTANGULAR = 0.7  # of its box that a sheet fills, with bubbles of its own colour running into it
# A code's changes of tone along a row, and the share of its variance that two tones explain. A photo has some 0.7.
_STRIPES, _TWO_TONED = 10, 0.85
_NEIGHBOURS, _PATCH, _BESIDE = (np.ones((side, side), np.uint8) for side in (3, 5, 9))


@dataclass(frozen=True, eq=False)
class Paper:
    """Two uint8 masks of a reduced picture."""

    flat: np.ndarray
    strokes: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray) -> Self:
        scale = _SIDE / grey.size**0.5
        small = cv2.resize(grey, [max(1, round(side * scale)) for side in grey.shape[::-1]])
        even = (cv2.morphologyEx(small, cv2.MORPH_GRADIENT, _NEIGHBOURS) < _FLAT).view(np.uint8)
        flat = cv2.morphologyEx(even, cv2.MORPH_OPEN, _PATCH)
        beside = cv2.dilate(flat, _BESIDE)
        dark, light = (
            beside * (cv2.morphologyEx(small, kind, _PATCH) > _STROKE)
            for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT)
        )
        return cls(flat, max(dark, light, key=np.count_nonzero))

    @property
    def printed(self) -> bool:
        return cv2.countNonZero(self.strokes) > _PRINTED * self.strokes.size

    def sheet(self) -> np.ndarray | None:
        """The unit quad of the upright patch of paper that holds the most print, unless that is the whole page."""
        size = np.array(self.flat.shape[::-1])
        best, most = None, _PRINTED * self.strokes.size / 2
        for contour in cv2.findContours(self.flat, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            extent = (width, height) / size
            # A hole's contour runs the other way round, and its area has the other sign.
            filled = -cv2.contourArea(contour, oriented=True) / (width * height)
            shaped = extent.min() > _SHORTEST and extent.prod() < _LARGEST and filled > _RECTANGULAR
            if shaped and (strokes := cv2.countNonZero(self.strokes[y : y + height, x : x + width])) > most:
                best, most = (UNIT * extent + (x, y) / size).astype(np.float32), strokes
        return best


def is_code(grey: np.ndarray, quad: np.ndarray) -> bool:
    """Whether the box of a unit quad holds only ink and paper, in stripes, as a barcode or a QR code does."""
    corners = quad * grey.shape[::-1]
    (left, top), (right, bottom) = np.clip([corners.min(0), corners.max(0)], 0, None).astype(int)
    if not (part := grey[top:bottom, left:right]).size:
        return False
    _, light = cv2.threshold(part, 0, 1, cv2.THRESH_OTSU)
    striped = np.count_nonzero(np.diff(light)) > _STRIPES * len(part)
    return bool(striped and np.corrcoef(part.ravel(), light.ravel())[0, 1] ** 2 > _TWO_TONED)
