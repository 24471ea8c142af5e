"""Telling photos from blank pages, print and drawings. Pixels are uint8 (H, W, 3)."""

import cv2
import numpy as np

_SIDE = 128
_BLANK = 12  # grey levels from darkest to lightest, over which noise and a codec's blocks don't reach
_INK = 30  # grey levels from the paper's


def is_blank(pixels: np.ndarray) -> bool:
    return bool(np.ptp(_small(pixels), axis=(0, 1)).max() < _BLANK)


def is_paperwork(pixels: np.ndarray) -> bool:
    """Whether it is a white, grey or black sheet with print on it, and nothing as large and solid as a photo."""
    sheet = cv2.resize(pixels, (4 * _SIDE,) * 2, interpolation=cv2.INTER_AREA)
    paper = np.median(sheet[::4, ::4], axis=(0, 1))
    ink = cv2.absdiff(sheet, np.full_like(sheet, paper.mean())).max(2)
    covered = _small(cv2.erode(ink, np.ones((5, 5), np.uint8))) > _INK  # the erosion takes the print away
    solid = cv2.erode(covered.astype(np.uint8), np.ones((_SIDE // 8,) * 2), borderValue=(0,))
    return bool(np.mean(_small(ink) < _INK / 2) > 0.3 and covered.mean() < 0.2 and not solid.any())


def is_drawing(pixels: np.ndarray) -> bool:
    """Whether a few flat colours fill it, as they do a logo, a code or a letterhead."""
    sample = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST).astype(int) >> 2
    counts = np.unique(sample @ [1 << 12, 1 << 6, 1], return_counts=True)[1]
    return bool(np.sort(counts)[-6:].sum() > 0.8 * _SIDE**2)


def _small(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
