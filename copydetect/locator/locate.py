"""Finds the photos in a picture: one look at all of it, then a closer look at each small one."""

from collections.abc import Callable

import cv2
import numpy as np

from copydetect.locator.network import SIDE, prepare
from copydetect.locator.outlines import outlines
from copydetect.locator.plain import off_background
from copydetect.locator.quads import UNIT, area, between_quads, overlap, project, shared_area, straighten, upright

MOST_PHOTOS = 6
_WHOLE = 0.92
_SMALL = 0.45
_LONG = 3
_MOST_SCREENS = 4  # as a query's every view is embedded four times and searched

# The network: float32 (N, SIDE, SIDE, 4) to logits (N, h, w, 2).
Masks = Callable[[np.ndarray], np.ndarray]


def locate(pixels: np.ndarray, masks: Masks, most: int = MOST_PHOTOS) -> list[np.ndarray]:
    """Unit quads of the photos inside uint8 (H, W, 3), the largest first. A plain photo has none."""
    size = np.array(pixels.shape[1::-1], np.float32)

    def look(windows: list[np.ndarray]) -> list[list[np.ndarray]]:
        if not windows:
            return []
        pictures = [pixels if one is UNIT else straighten(pixels, one * size, (2 * SIDE, 2 * SIDE)) for one in windows]
        seen = [
            [project(between_quads(UNIT, window), quad) for quad in outlines(logits)]
            for window, logits in zip(windows, masks(np.stack([prepare(picture) for picture in pictures])), strict=True)
        ]
        return [[quad for quad in quads if cv2.isContourConvex(quad) and np.abs(quad).max() < 2] for quads in seen]

    stretches = _stretches(size)
    rough = [
        quad
        for window, quads in zip(stretches, look(stretches), strict=True)
        for quad in quads
        if overlap(quad, window) < _WHOLE
    ]
    rough = _distinct(rough, most)
    # A page on a plain background, perhaps warped, is easier to read once it has been straightened.
    page = off_background(pixels)
    if page is not None and 0.03 < area(page) < 0.8 and all(overlap(page, quad) < 0.8 for quad in rough):
        on_page = [quad for quad in look([_around(page, 0.04)])[0] if overlap(quad, page) < _WHOLE] or [page]
        rough = _distinct(on_page + [quad for quad in rough if all(overlap(quad, new) < 0.3 for new in on_page)], most)
    small = [quad for quad in rough if area(quad) < _SMALL]
    found = [quad for quad in rough if area(quad) >= _SMALL]
    for quad, closer in zip(small, look([_around(quad, 0.25) for quad in small]), strict=True):
        parts = [part for part in closer if shared_area(part, quad) > max(0.5 * area(part), 0.12 * area(quad))]
        found += parts if sum(shared_area(part, quad) for part in parts) > 0.4 * area(quad) else [quad]
    return [upright(quad * size) / size for quad in _distinct(found, most)]


def room_for(pixels: np.ndarray) -> int:
    """How many photos a picture may hold: a scrolling screenshot as many as its screens together."""
    screens = int(np.ceil(max(pixels.shape[:2]) / min(pixels.shape[:2]) / _LONG))
    return MOST_PHOTOS * min(screens, _MOST_SCREENS)


def _around(quad: np.ndarray, margin: float) -> np.ndarray:
    """The quad with a margin all round, in its own perspective where that leaves it a sound quad."""
    window = project(between_quads(UNIT, quad), UNIT + (2 * UNIT - 1) * margin)
    sound = cv2.isContourConvex(window) and area(quad) < area(window) < 5 * area(quad)
    return window if sound else (quad + (quad - quad.mean(0)) * 2 * margin).astype(np.float32)


def _stretches(size: np.ndarray) -> list[np.ndarray]:
    """The whole picture or, of a scrolling screenshot or a panorama, stretches that overlap by half."""
    length = float(size.max() / size.min())
    if length <= _LONG:
        return [UNIT]
    count = min(24, int(np.ceil(length)))
    step = 1 / (count + 1)
    axis = np.eye(2, dtype=np.float32)[size.argmax()]
    return [UNIT * (1 - axis + 2 * step * axis) + number * step * axis for number in range(count)]


def _distinct(quads: list[np.ndarray], most: int) -> list[np.ndarray]:
    kept: list[np.ndarray] = []
    for quad in sorted(quads, key=area, reverse=True):
        if all(shared_area(quad, larger) < 0.7 * area(quad) for larger in kept):
            kept.append(quad)
    return kept[:most]
