"""Which parts of a photo another picture also shows: how the ignore list tells a frame from the photo in it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from copydetect.decision import Judgement
from copydetect.matching.sift import Keypoints, Sift
from copydetect.photos import Photo
from copydetect.signals.painting import find_painting

_SIDE = 512  # pixels; every length below is at this size
_DETAIL, _WINDOW = (1.2, 4.0), 4.0  # the band of detail that is compared, and the neighbourhood, as Gaussians' sigmas
_TEXTURE = 1.5  # grey levels in that band; JPEG's noise on a plain ground stays below it
_AGREEING = 0.7  # correlation
_SPECK, _MARGIN = 9, 13  # a patch that agrees by chance, and how far a window reaches past what agrees
_LEFT_OVER = 600  # pixels, some 0.3% of a picture: less than this is nothing to go by
_BY_CHANCE = 0.35  # of what is the customer's own: two photos in one slot agree along its edges
_BLOCKS = 3  # places for one picture, as a form's blocks move with the length of its list
_POINTS = 12  # that follow one transform, which unrelated photos don't reach
_SLOT = 0.15  # of a picture: a larger change may be a photo in an empty frame
_KEPT_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Sketch:
    """A picture at the size at which it is compared. `scale` is from its full-size pixels to these."""

    pixels: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, photo: Photo) -> "Sketch":
        pixels = _resized(photo.pixels, _SIDE)
        return cls(pixels, _scaling(photo.size, pixels.shape[1::-1]))

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)

    @cached_property
    def detail(self) -> np.ndarray:
        return _detail(self.grey)

    @cached_property
    def textured(self) -> np.ndarray:
        return _blurred(self.detail**2, _WINDOW) > _TEXTURE**2

    @cached_property
    def keypoints(self) -> Keypoints:
        return Sift().extract(self.pixels)

    @property
    def blank(self) -> bool:
        return bool(self.textured.sum() <= _LEFT_OVER)


def share_only(own: Sketch, a: Sketch, b: Sketch, homography: np.ndarray | None) -> bool:
    """Whether photos A and B have nothing in common but what the shop's `own` picture shows.

    `homography` is their judgement's, from A's full-size pixels to B's.
    """
    forth = _between(a, b, homography)
    return _covers(own, a, b, forth) or _covers(own, b, a, None if forth is None else np.linalg.pinv(forth))


def is_painted_on(own: Sketch, a: Photo, b: Photo, judgement: Judgement) -> bool:
    """Whether one photo is the shop's `own` picture and no more, and the other is that with damage painted on."""
    if judgement.homography is None or not judgement.changed:
        return False
    if not (painting := find_painting(a, b, judgement.homography, judgement.changed)):
        return False
    painted, clean = (a, Sketch.of(b)) if painting.on_a else (b, Sketch.of(a))
    left, top, right, bottom = painting.box
    small = (right - left) * (bottom - top) < _SLOT * math.prod(painted.size)
    return small and _beyond(clean, _found_in(clean, own)).sum() <= _LEFT_OVER


def shared_picture(photo: Photo, other: Photo, homography: np.ndarray | None) -> np.ndarray | None:
    """The photo, with all that the other doesn't show wiped out. None if nothing would be left."""
    a, b = Sketch.of(photo), Sketch.of(other)
    shared = _agreeing(a, b, _between(a, b, homography))
    if shared.sum() <= _LEFT_OVER:
        return None
    rest = _opened(a.textured & ~_grown(shared, _SPECK), 3)
    closed = cv2.morphologyEx(rest.astype(np.uint8), cv2.MORPH_CLOSE, _disc(3 * _MARGIN))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    wiped = _grown(cv2.drawContours(closed, outlines, -1, 1, cv2.FILLED) > 0, 3)
    pixels = kept_size(photo)
    weight = cv2.resize(_blurred(wiped.astype(np.float32), 1.5), pixels.shape[1::-1])[..., None]
    ground = np.median(a.pixels[wiped], axis=0) if wiped.any() else 0
    return (pixels * (1 - weight) + ground * weight).round().astype(np.uint8)


def kept_size(photo: Photo) -> np.ndarray:
    return _resized(photo.pixels, min(_KEPT_SIDE, max(photo.pixels.shape)))


def _covers(own: Sketch, a: Sketch, b: Sketch, homography: np.ndarray | None) -> bool:
    if (found := _found_in(a, own)).sum() <= _LEFT_OVER:
        return False
    if (customers := _beyond(a, found)).sum() <= _LEFT_OVER:
        return True
    shared = _agreeing(a, b, homography)
    if (shared & found).sum() <= _LEFT_OVER or (shared & customers).sum() > _BY_CHANCE * customers.sum():
        return False
    # The frames lie over each other, but the photo may have moved in its frame, or be a second shot.
    return _fitted(_within(a, ~_grown(found, _MARGIN)), b.keypoints, tolerance=8) is None


def _beyond(a: Sketch, found: np.ndarray) -> np.ndarray:
    """A mask of A: its detail away from the shop's picture, which is the customer's own."""
    return _opened(a.textured & ~_grown(found, _MARGIN), _SPECK)


def _found_in(a: Sketch, own: Sketch) -> np.ndarray:
    """A mask of A: where it shows the shop's picture.

    Edges count in either sign, since a slot's belongs to the frame whether the photo in it is darker or lighter.
    """
    # A plain logo has too few keypoints, so it is first laid over the whole photo.
    found = _agreeing(a, own, _scaling(a.grey.shape[::-1], own.grey.shape[::-1]), signed=False)
    for _ in range(_BLOCKS):
        if (place := _fitted(_within(a, ~found), own.keypoints, tolerance=2)) is None:
            break
        found |= _agreeing(a, own, place, signed=False)
    return found


def _within(a: Sketch, mask: np.ndarray) -> Keypoints:
    x, y = a.keypoints.points.astype(int).T
    return Keypoints(*(part[mask[y, x]] for part in a.keypoints))


def _between(a: Sketch, b: Sketch, homography: np.ndarray | None) -> np.ndarray | None:
    if homography is None:
        return _fitted(a.keypoints, b.keypoints, tolerance=2)
    return b.scale @ homography @ np.linalg.inv(a.scale)


def _fitted(a: Keypoints, b: Keypoints, tolerance: float) -> np.ndarray | None:
    start, end = Sift().match(a, b)
    if len(start) < _POINTS:
        return None
    homography, inliers = cv2.findHomography(start, end, cv2.USAC_MAGSAC, tolerance)
    return homography if homography is not None and inliers.sum() >= _POINTS else None


def _agreeing(a: Sketch, b: Sketch, homography: np.ndarray | None, *, signed: bool = True) -> np.ndarray:
    """A mask of A: where it has detail, and B has the same."""
    if homography is None:
        return np.zeros_like(a.textured)
    flags, size = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, a.grey.shape[::-1]
    inside = cv2.warpPerspective(np.ones_like(b.grey), homography, size, flags=flags) > 0.5
    other = _detail(cv2.warpPerspective(b.grey, homography, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
    energy = np.sqrt(_blurred(a.detail**2, _WINDOW) * _blurred(other**2, _WINDOW)) + 0.1
    correlation = _blurred(a.detail * other, _WINDOW) / energy
    return _opened(((correlation if signed else np.abs(correlation)) > _AGREEING) & a.textured & inside, _SPECK)


def _detail(grey: np.ndarray) -> np.ndarray:
    return _blurred(grey, _DETAIL[0]) - _blurred(grey, _DETAIL[1])


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _disc(width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))


def _opened(mask: np.ndarray, width: int) -> np.ndarray:
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, _disc(width)) > 0


def _grown(mask: np.ndarray, width: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), _disc(width)) > 0


def _resized(pixels: np.ndarray, side: int) -> np.ndarray:
    factor = side / max(pixels.shape[:2])
    size = [max(1, round(length * factor)) for length in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def _scaling(start: tuple[int, ...], end: tuple[int, ...]) -> np.ndarray:
    """Between two sizes, each a width and a height, with pixels' centres at whole numbers."""
    x, y = np.divide(end, start)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
