"""Brings the two photos of a copy into one frame at their own resolution, and tells how well that went."""

from dataclasses import dataclass

import cv2
import numpy as np

from copydetect.embedding.restore import local_contrast
from copydetect.locator.quads import area, between_quads, corners, project
from copydetect.matching import geometry
from copydetect.matching.alignment import laid_over
from copydetect.matching.pair import AlignedPair
from copydetect.matching.views import View
from copydetect.photos import Photo

_NARROWEST = 8  # pixels
_GLANCE = 140  # pixels a side: coarse enough to forgive a rough alignment and any compression
_FRAMED = 0.85  # a view with more of its photo than this is the photo, less a rim
_BEYOND = 0.2  # of a view's area: more than a misplaced outline leaves out
_ALIKE, _MOSTLY = 20, 0.85  # two surroundings are one if this share of them is within so many levels
_GRID, _PATCH = 12, 15  # tracked patches a side, and their width in pixels
_TRACKABLE = 0.1  # of the strongest corner; weaker ones slide along their edge
_STEADY = 0.7  # pixels by which a patch may miss its place
_DETAILED = 0.2  # of `local_contrast`, squared: below it there is only noise

Outlines = tuple[np.ndarray, np.ndarray]  # (N, 2) and convex: the picture in A and in B, in full-size pixels


@dataclass(frozen=True, eq=False)
class Registered:
    """`a` and `b` are uint8 (H, W, 3) in one frame, at the coarser photo's resolution. Of a negative, `b` is inverted.

    `shared` is where both show the picture. `to_a` and `to_b` carry the frame's pixels to each photo's at full size.
    """

    a: np.ndarray
    b: np.ndarray
    shared: np.ndarray
    to_a: np.ndarray
    to_b: np.ndarray


def is_framed(outline: np.ndarray, photo: Photo) -> bool:
    return area(outline) < _FRAMED * photo.size[0] * photo.size[1]


def whole_outlines(pair: AlignedPair) -> Outlines:
    return corners(*pair.photo_a.size) - 0.5, corners(*pair.photo_b.size) - 0.5


def picture_outlines(pair: AlignedPair) -> Outlines:
    """Each view's outline, or its photo's if the other photo shows that the picture goes on beyond the view."""
    wholes = whole_outlines(pair)
    views = _outline(pair.a, wholes[0]), _outline(pair.b, wholes[1])
    if np.allclose([area(view) for view in views], [area(whole) for whole in wholes], rtol=1e-3):
        return wholes
    glance = register(pair, pair.between_photos, wholes, _GLANCE)
    if glance is None:
        return views
    in_a, in_b = (
        _inside(glance.shared.shape, to_photo, view) & glance.shared
        for to_photo, view in zip((glance.to_a, glance.to_b), views, strict=True)
    )
    if not (in_a & in_b).any():
        return views
    terms = np.dstack([glance.b, np.ones(in_a.shape)])
    mapping = np.linalg.lstsq(terms[in_a & in_b], glance.a[in_a & in_b], rcond=None)[0]
    alike = np.abs(cv2.blur(terms @ mapping - glance.a, (3, 3))).max(2) < _ALIKE

    def goes_on(inside: np.ndarray) -> bool:
        beyond = glance.shared & ~inside
        return bool(beyond.sum() > _BEYOND * inside.sum() and alike[beyond].mean() > _MOSTLY)

    return wholes[0] if goes_on(in_a) else views[0], wholes[1] if goes_on(in_b) else views[1]


def shared_outline(homography: np.ndarray, outlines: Outlines) -> np.ndarray | None:
    """(N, 2), in A's full-size pixels: the part of its picture that B's shows too."""
    if not geometry.finite_over(homography, outlines[0]) or abs(np.linalg.det(homography)) < 1e-12:
        return None
    # Clipped in B, since B's own outline may reach past A's horizon.
    size, shared = cv2.intersectConvexConvex(project(homography, outlines[0]), outlines[1].astype(np.float32))
    return project(np.linalg.inv(homography), shared.reshape(-1, 2)) if size >= 1 else None


def register(pair: AlignedPair, homography: np.ndarray, outlines: Outlines, side: float = np.inf) -> Registered | None:
    """By the homography from A's full-size pixels to B's, in at most `side`² pixels. None if too little is shared."""
    shared = shared_outline(homography, outlines)
    if shared is None:
        return None
    low, high = shared.min(0), shared.max(0)
    local = geometry.jacobian(homography, shared.mean(0, keepdims=True))[0]
    kept_a, kept_b = (photo.pixels.shape[1] / photo.size[0] for photo in (pair.photo_a, pair.photo_b))
    scale = min(kept_a, kept_b * abs(np.linalg.det(local)) ** 0.5, side / np.sqrt(np.prod(high - low)))
    width, height = ((high - low) * scale).round().astype(int).tolist()
    if min(width, height, area(shared) * scale**2 / max(width, height, 1)) < _NARROWEST:
        return None
    to_a = between_quads(corners(width, height) - 0.5, corners(*(high - low)) + low)
    to_b = homography @ to_a
    a, b = _drawn(pair.photo_a, to_a, (width, height)), _drawn(pair.photo_b, to_b, (width, height))
    return Registered(a, cv2.bitwise_not(b) if pair.inverted else b, _inside(a.shape[:2], to_a, shared), to_a, to_b)


def sharpened(both: Registered) -> tuple[np.ndarray, float]:
    """A closer homography between the photos, and the share of trackable patches that move as it says."""
    a, b = _detail(both.a), _detail(both.b)
    start = _corners_in_both(a, b, both.shared)
    correction, share = np.eye(3), 0.0
    if len(start) >= 2 * geometry.FEWEST:
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)
        end = cv2.calcOpticalFlowPyrLK(a, b, start, start.copy(), winSize=(_PATCH, _PATCH), maxLevel=1, criteria=until)
        fitted, steady = geometry.fit_homography(start, end[0], "magsac", _STEADY, tries=150)
        if fitted is not None:
            correction, share = fitted, float(steady.mean())
    return both.to_b @ correction @ np.linalg.inv(both.to_a), share


def likeness(both: Registered) -> float:
    """The median correlation of coarse detail, over the places where both photos have some."""
    shrink = min(1, _GLANCE / np.sqrt(both.shared.size))
    greys = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (both.a, both.b))
    a, b, shared = (
        cv2.resize(layer, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        for layer in (*greys, both.shared.astype(np.uint8))
    )
    a, b = local_contrast(a, 7), local_contrast(b, 7)
    aa, bb, ab = (cv2.blur(product, (_PATCH, _PATCH))[shared > 0] for product in (a * a, b * b, a * b))
    detailed = np.minimum(aa, bb) > _DETAILED
    return float(np.median(ab[detailed] / np.sqrt(aa[detailed] * bb[detailed]))) if detailed.any() else 0.0


def _outline(view: View, whole: np.ndarray) -> np.ndarray:
    """Clipped, since the view of a tilted photo reaches past the corners that were cut off."""
    size, outline = cv2.intersectConvexConvex(project(view.to_photo, view.outline), whole)
    return outline.reshape(-1, 2) if size >= 1 else whole


def _detail(pixels: np.ndarray) -> np.ndarray:
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 0.8)
    return cv2.convertScaleAbs(local_contrast(grey, 7, floor=3) * 40 + 128)


def _corners_in_both(a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """(N, 2): the best of each cell of a grid, so that they spread over the shared area."""
    strength = np.minimum(*(cv2.cornerMinEigenVal(cv2.pyrDown(one), _PATCH // 2) for one in (a, b)))
    strength *= cv2.erode(shared[::2, ::2].astype(np.uint8), np.ones((_PATCH // 2,) * 2), borderValue=(0,))
    cell = max(2, int(np.sqrt(strength.size) / _GRID))
    rows, columns = strength.shape[0] // cell, strength.shape[1] // cell
    blocks = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell).swapaxes(1, 2)
    cells = blocks.reshape(rows, columns, cell * cell)
    points = np.indices((rows, columns)) * cell + np.divmod(cells.argmax(2), cell)
    return 2 * points[::-1, cells.max(2) > _TRACKABLE * strength.max()].T.astype(np.float32, order="C")


def _inside(shape: tuple[int, ...], to_photo: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """Where, in a frame of `shape`, a convex outline in a photo's pixels lies."""
    points = project(np.linalg.inv(to_photo), outline).clip(-1e4, 1e5)
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), points.round().astype(np.int32), (1,)) > 0


def _drawn(photo: Photo, to_photo: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The photo in a frame of `size`, averaged down first so that its detail doesn't alias."""
    pixels = photo.pixels
    step = abs(np.linalg.det(geometry.jacobian(to_photo, np.array([size]) / 2)[0])) ** 0.5
    step *= pixels.shape[1] / photo.size[0]
    while step >= 2 and min(pixels.shape[:2]) >= 2:
        pixels, step = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2)), step / 2
    if step > 1.2:
        pixels = cv2.GaussianBlur(pixels, (3, 3), 0.45 * step)
    to_pixels = between_quads(corners(*photo.size) - 0.5, corners(*pixels.shape[1::-1]) - 0.5)
    return laid_over(pixels, to_pixels @ to_photo, size)
