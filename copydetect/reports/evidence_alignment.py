"""Two matched photos laid over each other."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from copydetect.decision import Judgement
from copydetect.locator.quads import area, corners, project, warp
from copydetect.matching.interface import Size
from copydetect.photos import Photo

PAPER = (238, 240, 243)
CHANGED = (230, 30, 90)
CASING = (255, 255, 255)  # on both sides of an outline, so that it shows on goods of its own colour
Box = tuple[float, float, float, float]  # (x0, y0, x1, y1)


@dataclass(frozen=True)
class Aligned:
    """Three pictures of one size, all in A's frame: A, B warped on to it, and A with its changed regions picked out.

    They show `window`, the box in A's full-size pixels around what the photos share. `boxes` are the changed regions,
    as shares of the pictures' width and height.
    """

    a: Image.Image
    b: Image.Image
    changes: Image.Image
    window: Box
    boxes: tuple[Box, ...]


def shared_region(a: Size, b: Size, homography: np.ndarray | None) -> np.ndarray | None:
    """From two sizes, the part of A that `homography` puts inside B, as an (N, 2) polygon in A's full-size pixels."""
    if homography is None or not np.isfinite(homography).all() or np.linalg.matrix_rank(homography) < 3:
        return None
    # Projecting B's corners back would go wrong where one lies beyond A's horizon. Each of B's sides is a line in A.
    x, y, w = homography
    sides = np.array([x, y, b[0] * w - x, b[1] * w - y])
    largest, region = 1.0, None
    for sign in (1, -1):  # a homography and its negative are the same map
        polygon = corners(*a).astype(float)
        for side in sign * sides:
            polygon = _clip(polygon, side)
        if len(polygon) > 2 and area(polygon) > largest:
            largest, region = area(polygon), polygon
    return region


def _clip(polygon: np.ndarray, line: np.ndarray) -> np.ndarray:
    """What lies on the positive side of `line`."""
    heights, kept = polygon @ line[:2] + line[2], []
    for n in range(len(polygon)):
        if heights[n - 1] * heights[n] < 0:
            kept.append(polygon[n - 1] + (polygon[n] - polygon[n - 1]) * heights[n - 1] / (heights[n - 1] - heights[n]))
        if heights[n] >= 0:
            kept.append(polygon[n])
    return np.reshape(kept, (-1, 2))


def align_pair(a: Photo, b: Photo, judgement: Judgement, *, side: int = 900) -> Aligned | None:
    """The pair aligned, in pictures whose longer side is `side`. None if no homography makes the photos overlap."""
    region = shared_region(a.size, b.size, judgement.homography)
    if region is None or judgement.homography is None:
        return None
    low, high = region.min(axis=0), region.max(axis=0)
    size = np.maximum(1, np.round((high - low) * side / (high - low).max())).astype(int)
    scale = size / (high - low)
    view = np.array([[scale[0], 0, -low[0] * scale[0]], [0, scale[1], -low[1] * scale[1]], [0, 0, 1]])
    # How much of B one pixel of the pictures covers, on average.
    b_zoom = np.sqrt(area(project(view, region)) / max(area(project(judgement.homography, region)), 1e-6))
    ours = _seen(a, view, float(scale.max()), size, None)
    theirs = _seen(b, view @ np.linalg.inv(judgement.homography), b_zoom, size, PAPER)
    shares = np.clip((np.reshape(judgement.changed, (-1, 2, 2)) - low) / (high - low), 0, 1).reshape(-1, 4)
    boxes = tuple((x0, y0, x1, y1) for x0, y0, x1, y1 in shares.tolist() if x0 < x1 and y0 < y1)
    pictures = [Image.fromarray(pixels) for pixels in (ours, theirs, _pick_out(ours, boxes))]
    return Aligned(pictures[0], pictures[1], pictures[2], (*low.tolist(), *high.tolist()), boxes)


def _seen(photo: Photo, matrix: np.ndarray, zoom: float, size: np.ndarray, fill: tuple[int, ...] | None) -> np.ndarray:
    """`matrix` starts from the photo's full-size pixels, and enlarges them about `zoom` times."""
    pixels = photo.pixels
    if zoom * photo.size[0] < 0.7 * pixels.shape[1]:  # or the warp would alias
        reduced = max(1, round(zoom * photo.size[0])), max(1, round(zoom * photo.size[1]))
        pixels = cv2.resize(pixels, reduced, interpolation=cv2.INTER_AREA)
    to_full_size = np.diag([photo.size[0] / pixels.shape[1], photo.size[1] / pixels.shape[0], 1])
    return warp(pixels, matrix @ to_full_size, (int(size[0]), int(size[1])), fill)


def _pick_out(pixels: np.ndarray, boxes: tuple[Box, ...]) -> np.ndarray:
    """The boxes in their own colours and outlined, and the rest faded to grey."""
    if not boxes:
        return pixels
    faded = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) // 2 + 120, cv2.COLOR_GRAY2RGB)
    places = np.round(np.array(boxes) * (pixels.shape[1::-1] * 2)).astype(int).tolist()
    for x0, y0, x1, y1 in places:
        faded[y0:y1, x0:x1] = pixels[y0:y1, x0:x1]
    thickness = max(2, max(pixels.shape) // 200)
    for x0, y0, x1, y1 in places:
        cv2.rectangle(faded, (x0, y0), (x1, y1), CASING, thickness + 4)
        cv2.rectangle(faded, (x0, y0), (x1, y1), CHANGED, thickness)
    return faded
