"""Four-cornered outlines. A quad is (4, 2): x and y of its corners, clockwise from the top left.

Coordinates are continuous: a picture of W × H pixels spans (0, 0) to (W, H).
"""

import cv2
import numpy as np

UNIT = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
# OpenCV samples at pixel centres, half a pixel from our corners.
_TO_CENTRES = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
FROM_CENTRES = np.linalg.inv(_TO_CENTRES)


def corners(width: float, height: float) -> np.ndarray:
    return UNIT * np.array([width, height], np.float32)


def project(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Carries (N, 2) points through a homography."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    depth = moved[:, 2:]
    return (moved[:, :2] / np.where(np.abs(depth) < 1e-9, 1e-9, depth)).astype(np.float32)


def between_quads(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))


def area(quad: np.ndarray) -> float:
    return float(cv2.contourArea(quad.astype(np.float32)))


def sides(quad: np.ndarray) -> tuple[float, float]:
    """The mean width and height."""
    top, right, bottom, left = np.linalg.norm(np.roll(quad, -1, axis=0) - quad, axis=1)
    return float(top + bottom) / 2, float(left + right) / 2


def shared_area(first: np.ndarray, second: np.ndarray) -> float:
    # Scaled up because OpenCV's tolerances assume pixels, and quads may be in unit coordinates.
    scale = 1000 / max(float(np.abs(first).max()), 1e-6)
    shared, _ = cv2.intersectConvexConvex((first * scale).astype(np.float32), (second * scale).astype(np.float32))
    return max(float(shared), 0.0) / scale**2


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / max(area(first) + area(second) - shared, 1e-9)


def upright(quad: np.ndarray) -> np.ndarray:
    """The same corners, clockwise, starting so that the first side runs as nearly rightwards as can be."""
    if cv2.contourArea(quad.astype(np.float32), oriented=True) < 0:
        quad = quad[::-1]
    edges = np.roll(quad, -1, axis=0) - quad
    edges = edges / np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-9)
    rightwards = edges[:, 0] - np.roll(edges, -2, axis=0)[:, 0] + np.roll(edges, -1, axis=0)[:, 1]
    rightwards -= np.roll(edges, -3, axis=0)[:, 1]
    return np.roll(quad, -int(rightwards.argmax()), axis=0).astype(np.float32)


def warp(
    pixels: np.ndarray, matrix: np.ndarray, size: tuple[int, int], fill: tuple[int, ...] | None = None
) -> np.ndarray:
    """Draws `pixels` through `matrix` on to (width, height). Without a `fill`, the edges are drawn out."""
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    centred = _TO_CENTRES @ matrix @ FROM_CENTRES
    return cv2.warpPerspective(pixels, centred, size, borderMode=border, borderValue=fill or (0,))


def straighten(pixels: np.ndarray, quad: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """What lies in `quad`, as a rectangle of (width, height), averaged down so that noise doesn't alias."""
    width, height = sides(quad)
    across, down = (
        int(np.clip(np.ceil(have / want - 0.25), 1, 8)) for have, want in zip((width, height), size, strict=True)
    )
    fine = size[0] * across, size[1] * down
    drawn = warp(pixels, between_quads(quad, corners(*fine)), fine)
    return drawn if fine == size else cv2.resize(drawn, size, interpolation=cv2.INTER_AREA)
