"""Proofreads two sheets that look like one: at the places where their ink agrees least, do they say the same?

One digit is too little for a map of the whole page, where it looks like compression or a pen's mark.
"""

from collections.abc import Callable

import cv2
import numpy as np

from copydetect.decision.ink import WINDOW, Ink
from copydetect.decision.overlay import COARSE, Overlay
from copydetect.embedding.paper import Paper

PATCH = 40  # pixels a side: two or three letters
Proofreader = Callable[[np.ndarray], np.ndarray]  # (N, PATCH, PATCH, 4) to (N, 1) log odds that the print differs

_PATCHES, _APART, _LEAST_DOUBT = 32, 5, 0.02
_ALIKE = 0.85  # the ink's median agreement. Under it the maps tell sheets apart, and parallax would read as print
_BLANK = 0.45  # of a sheet is bare paper, and less of a photo of a printed carton
# The figures are the patches of these ranks. They are 0 for a pair that is in no doubt, or wasn't read.
_RANKS = (1, 2, 4, 8)
READING = tuple(f"differing_{rank}" for rank in _RANKS)


def worth_reading(overlay: Overlay, ink: Ink) -> bool:
    if overlay.inner.pixels.shape[:2] == (COARSE, COARSE) or ink.figures["ink_0.5"] < _ALIKE:
        return False
    paper = Paper.of(cv2.cvtColor(overlay.inner.pixels, cv2.COLOR_RGB2GRAY))
    return paper.printed and paper.flat.mean() > _BLANK


def doubtful_patches(overlay: Overlay, ink: Ink) -> tuple[np.ndarray, np.ndarray]:
    """Each picture's grey and colourfulness around the most doubtful places, and those as (N, 2) canvas pixels."""
    doubt = cv2.blur(ink.doubt, (2, 2))
    rows, columns = np.nonzero((doubt == cv2.dilate(doubt, np.ones((2 * _APART + 1,) * 2))) & (doubt > _LEAST_DOUBT))
    centres = np.column_stack([columns, rows])[np.argsort(-doubt[rows, columns])[:_PATCHES]] * WINDOW - WINDOW / 2
    patches = np.zeros((len(centres), PATCH, PATCH, 4), np.float32)
    for patch, centre in zip(patches, centres, strict=True):
        for side, layer in enumerate((overlay.inner, overlay.outer)):
            grey, colour = (
                cv2.getRectSubPix(pixels, (PATCH, PATCH), (centre - 0.5).tolist())
                for pixels in (ink.greys[side], layer.pixels)
            )
            patch[..., side] = (grey - np.median(grey)) / (grey.std() + 12)
            patch[..., 2 + side] = np.ptp(colour, axis=2) / 128
    return patches, centres


def reading(overlay: Overlay, ink: Ink, proofreader: Proofreader) -> dict[str, float]:
    odds = np.full(_PATCHES, -np.inf)
    if worth_reading(overlay, ink) and len(patches := doubtful_patches(overlay, ink)[0]):
        odds[: len(patches)] = np.sort(proofreader(patches).ravel())[::-1]
    return {name: float(np.clip(odds[rank - 1] + 2, 0, 12) / 4) for name, rank in zip(READING, _RANKS, strict=True)}
