"""Draws two whole pictures on to one canvas, so that they can be compared place by place."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from copydetect.decision.detail import resized
from copydetect.embedding.restore import local_contrast, stretched
from copydetect.locator.quads import UNIT, area, between_quads, corners, project
from copydetect.matching import geometry
from copydetect.matching.pair import AlignedPair
from copydetect.photos import Photo

COARSE = 256
_FINEST = 832  # pixels a side, at which a page's small print can still be read
_MARGIN = 1 / 14  # of the inner picture on each side: two of a map's 32 cells show what lies around it
_CONTEXT = 8  # times the view that matched, so that a photo in a long page keeps a few cells
_GRID = np.stack(np.meshgrid(*[(np.arange(16) + 0.5) / 16] * 2), -1).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Layer:
    """One picture on the canvas. `to_canvas` is from its full-size pixels to the canvas's unit square.

    `shared` is how much of it the other picture shows too, and `pixels` is uint8 (H, W, 3).
    """

    photo: Photo
    to_canvas: np.ndarray
    shared: float
    pixels: np.ndarray

    @cached_property
    def small(self) -> np.ndarray:
        return resized(self.pixels, COARSE)

    @cached_property
    def restored(self) -> np.ndarray:
        return stretched(self.small)

    @cached_property
    def shown(self) -> np.ndarray:
        return self.mask(UNIT[None], COARSE)

    @cached_property
    def _gain(self) -> float:
        return float((self.restored.std() + 0.1) / (self.small.std() + 0.1))

    def grey(self, pixels: np.ndarray) -> np.ndarray:
        """Its `pixels` or its `small`, as float32 at the contrast of `restored`."""
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32) * self._gain

    def mask(self, quads: np.ndarray, side: int) -> np.ndarray:
        """Float32 (side, side): where these unit quads of the picture lie."""
        drawn = np.zeros((side, side), np.uint8)
        for quad in quads:
            cv2.fillConvexPoly(drawn, (quad * side * 16 - 8).round().astype(np.int32), (1,), shift=4)
        return _warped(drawn, self.photo, self.to_canvas, (side, side), cv2.BORDER_CONSTANT).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Overlay:
    """`inner` is the picture that lies more within the other. It fills the canvas, but for a margin."""

    inner: Layer
    outer: Layer
    a_is_inner: bool
    resolution: float  # pixels a side that the poorer of the two really has on the canvas

    @cached_property
    def both(self) -> np.ndarray:
        """Float32 (COARSE, COARSE): where both pictures show."""
        return cv2.erode(self.inner.shown * self.outer.shown, np.ones((3, 3)))


def overlay(pair: AlignedPair, *, aligned: bool) -> Overlay:
    """Only a pair that is `aligned` is worth drawing at its own resolution, and aligning again there."""
    centres = [project(view.to_photo, np.array([view.size]) / 2) for view in (pair.a, pair.b)]
    forth = pair.between_photos
    shares = _shared(pair.photo_a, pair.photo_b, forth, centres[0])
    back = _shared(pair.photo_b, pair.photo_a, np.linalg.inv(forth), centres[1])
    a_is_inner = shares > back or (shares == back and pair.photo_a.digest < pair.photo_b.digest)
    pair, centre = (pair, centres[0]) if a_is_inner else (pair.swapped(), centres[1])

    reach = np.ptp(project(pair.a.to_photo, pair.a.outline), axis=0) * _CONTEXT / 2
    start, end = np.maximum(centre[0] - reach, 0), np.minimum(centre[0] + reach, pair.photo_a.size)
    start, extent = start - _MARGIN * (end - start), (end - start) * (1 + 2 * _MARGIN)
    inner = between_quads(UNIT * extent + start - 0.5, UNIT)
    placed = (pair.photo_a, inner), (pair.photo_b, inner @ np.linalg.inv(pair.between_photos))
    middle = project(inner, centre)
    resolution = min(_density(photo, matrix, middle) for photo, matrix in placed)

    size = COARSE, COARSE
    if aligned and resolution > COARSE:
        side, aspect = min(resolution, _FINEST), np.clip(extent[0] / extent[1], 0.25, 4) ** 0.5
        size = 32 * round(side * aspect / 32), 32 * round(side / aspect / 32)
    first, second = (
        Layer(photo, matrix, share, _drawn(photo, matrix, middle, size))
        for (photo, matrix), share in zip(placed, sorted((shares, back), reverse=True), strict=True)
    )
    if pair.inverted:
        first = replace(first, pixels=255 - first.pixels)
    if aligned and (correction := _correction(first.pixels, second.pixels)) is not None:
        matrix = correction @ second.to_canvas
        second = replace(second, to_canvas=matrix, pixels=_drawn(second.photo, matrix, middle, size))
    return Overlay(first, second, a_is_inner, resolution)


def view_share(photo: Photo, to_photo: np.ndarray, outline: np.ndarray) -> float:
    return min(1.0, area(project(to_photo, outline)) / float(np.prod(photo.size)))


def _shared(a: Photo, b: Photo, homography: np.ndarray, centre: np.ndarray) -> float:
    points = _GRID * a.size
    before_horizon = (points @ homography[2, :2] + homography[2, 2]) * (
        centre @ homography[2, :2] + homography[2, 2]
    ) > 0
    moved = project(homography, points)
    return float((before_horizon & ((moved > 0) & (moved < b.size)).all(1)).mean())


def _density(photo: Photo, to_canvas: np.ndarray, at: np.ndarray) -> float:
    """How many of the photo's decoded pixels span the canvas, at this point of it."""
    stretch = abs(np.linalg.det(geometry.jacobian(np.linalg.inv(to_canvas), at)[0])) ** 0.5
    return float(np.clip(np.nan_to_num(stretch * photo.pixels.shape[1] / photo.size[0]), 8, 1 << 14))


def _drawn(photo: Photo, to_canvas: np.ndarray, middle: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    pixels, surplus = photo.pixels, _density(photo, to_canvas, middle) / np.sqrt(size[0] * size[1])
    while surplus > 2.4 and min(pixels.shape[:2]) > 16:
        pixels, surplus = _halved(pixels), surplus / 2
    if surplus > 1.25:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 * np.sqrt(surplus**2 - 1))
    return _warped(pixels, photo, to_canvas, size, cv2.BORDER_REPLICATE)


def _halved(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)


def _warped(pixels: np.ndarray, photo: Photo, to_canvas: np.ndarray, size: tuple[int, int], border: int) -> np.ndarray:
    """`pixels` show the whole photo, at any size."""
    to_full = between_quads(corners(*pixels.shape[1::-1]) - 0.5, corners(*photo.size) - 0.5)
    matrix = between_quads(UNIT, corners(*size) - 0.5) @ to_canvas @ to_full
    return cv2.warpPerspective(pixels, matrix, size, borderMode=border)


def _correction(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """What moves `second` on to `first`, in the unit square. A view's transform is too rough at this size."""
    size = first.shape[1::-1]
    greys = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (first, second)]
    marks = cv2.goodFeaturesToTrack(
        cv2.resize(greys[0], (COARSE, COARSE), interpolation=cv2.INTER_AREA), 160, 0.005, 12
    )
    if marks is None or len(marks) < 3 * geometry.FEWEST:
        return None
    start = ((marks.reshape(-1, 2) + 0.5) / COARSE * size).astype(np.float32)
    one, other = (cv2.convertScaleAbs(local_contrast(grey, 11, floor=2) * 36 + 128) for grey in greys)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        one, other, start, start.copy(), winSize=(16, 16), maxLevel=2, criteria=until
    )
    tracked = found.ravel() > 0
    matrix, inlier = geometry.fit_homography(end[tracked], start[tracked], "magsac", 1.0, tries=200)
    if matrix is None or inlier.mean() < 0.35 or inlier.sum() < 2 * geometry.FEWEST:
        return None
    to_pixels = between_quads(UNIT, corners(*size) - 0.5)
    return np.linalg.inv(to_pixels) @ matrix @ to_pixels if geometry.plausible(matrix, corners(*size)) else None
