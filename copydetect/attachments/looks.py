"""Telling photos from blank pages, print and drawings. Pixels are uint8 (H, W, 3)."""

import cv2
import numpy as np

_SIDE = 128
_BLANK = 12  # grey levels from darkest to lightest, over which noise and a codec's blocks don't reach


def is_blank(pixels: np.ndarray) -> bool:
    return bool(np.ptp(_small(pixels), axis=(0, 1)).max() < _BLANK)


def is_paperwork(pixels: np.ndarray) -> bool:
    """Whether it is white paper with print on it, and nothing as large and solid as a photo."""
    darkest = cv2.resize(pixels, (4 * _SIDE,) * 2, interpolation=cv2.INTER_AREA).min(2)
    paper = _small(cv2.dilate(darkest, np.ones((5, 5), np.uint8))) > 215  # the dilation takes the print away
    return bool(paper.mean() > 0.6 and not cv2.erode((~paper).astype(np.uint8), np.ones((_SIDE // 8,) * 2)).any())


def is_drawing(pixels: np.ndarray) -> bool:
    """Whether a few flat colours fill it, as they do a logo, a code or a letterhead."""
    sample = cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST).astype(int) >> 2
    counts = np.unique(sample @ [1 << 12, 1 << 6, 1], return_counts=True)[1]
    return bool(np.sort(counts)[-6:].sum() > 0.8 * _SIDE**2)


def _small(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
