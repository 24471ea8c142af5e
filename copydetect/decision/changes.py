"""Finds what was painted on to a copy, or taken out of it."""

import cv2
import numpy as np

from copydetect.decision.verdicts import Box
from copydetect.locator.quads import project
from copydetect.matching.alignment import laid_over
from copydetect.matching.pair import AlignedPair

_SHRINK = 2
_SMALLEST = 0.003  # of the shared area
_LEAST_DIFFERENCE = 14  # levels of a restored view
_MOST_BOXES = 8
_NEAR = np.ones((3, 3), np.uint8)


def changed_regions(pair: AlignedPair) -> tuple[Box, ...]:
    """Boxes in the full-size pixels of A's photo, the largest first. A change of colour all over is no change."""
    a, b, homography = pair.a, pair.b, pair.homography
    size = a.size[0] // _SHRINK, a.size[1] // _SHRINK
    first, second = (
        cv2.GaussianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32), (0, 0), 1.2)
        for pixels in (a.pixels, laid_over(b.pixels, homography, a.size))
    )
    footprint = cv2.warpPerspective(np.ones(b.size[::-1], np.uint8), homography, a.size, flags=cv2.WARP_INVERSE_MAP)
    shared = cv2.erode(cv2.resize(footprint, size), _NEAR, iterations=3, borderValue=(0,)) > 0
    if shared.sum() < 400:
        return ()
    expected = _recoloured(second, first, shared)
    # A pixel is changed only if nothing next to it explains it, which forgives blur and slight misalignment.
    beyond = np.maximum(first - cv2.dilate(expected, _NEAR), cv2.erode(expected, _NEAR) - first).max(2)
    usual = np.median(np.abs(first - expected).max(2)[shared])
    marked = (shared & (beyond > _LEAST_DIFFERENCE + 2.5 * usual)).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(marked, _NEAR, iterations=2))
    areas = np.bincount(labels[marked > 0], minlength=len(stats))
    boxes = []
    for number in np.argsort(-areas)[:_MOST_BOXES]:
        if areas[number] >= _SMALLEST * shared.sum():
            x, y, width, height = stats[number, :4] * _SHRINK
            outline = project(a.to_photo, np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]]))
            left, top, right, bottom = np.clip([outline.min(0), outline.max(0)], 0, a.photo_size).round().ravel()
            boxes.append((int(left), int(top), int(right), int(bottom)))
    return tuple(boxes)


def _recoloured(source: np.ndarray, target: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """`source` through the colour curves and uneven light that best explain `target`, ignoring what they can't."""
    colours = source.reshape(-1, 3) / 128 - 1
    y, x = (np.indices(shared.shape, np.float32).reshape(2, -1).T / shared.shape * 2 - 1).T
    light = np.column_stack([x, y, x * x + y * y])
    terms = np.column_stack([np.ones(len(colours)), colours, colours**2, colours**3, light]).astype(np.float32)
    sample = np.flatnonzero(shared)[::5]
    known, wanted = terms[sample], target.reshape(-1, 3)[sample]
    weights = np.ones((len(sample), 1), np.float32)
    for _ in range(6):
        mapping = np.linalg.solve(
            known.T @ (known * weights) + 0.1 * np.eye(known.shape[1]), known.T @ (wanted * weights)
        )
        errors = np.abs(known @ mapping - wanted).max(1, keepdims=True)
        weights = 1 / (1 + (errors / (2 * np.median(errors) + 2)) ** 2) ** 2
    return np.clip(terms @ mapping, 0, 255).astype(np.float32).reshape(source.shape)
