"""Which of two copies has something painted on, from the regions in which they differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from copydetect.photos import Photo
from copydetect.signals.marks import core_of, is_damage

Box = tuple[int, int, int, int]
_MARGIN = 12  # pixels around a region
_FAINTEST = 10  # grey levels


@dataclass(frozen=True)
class Painting:
    """`box` is left, top, right and bottom, in the painted photo's full-size pixels."""

    on_a: bool
    box: Box


def find_painting(a: Photo, b: Photo, homography: np.ndarray, changed: Sequence[Box]) -> Painting | None:
    """The first of a comparison's changed regions that is more than an arrow, a circle or text."""
    to_a, to_b = (np.diag([*np.divide(photo.pixels.shape[1::-1], photo.size), 1]) for photo in (a, b))
    own, other = _aligned(a.pixels, b.pixels, to_b @ homography @ np.linalg.inv(to_a))
    for box in changed:
        left, top, right, bottom = (np.reshape(box, (2, 2)) * to_a.diagonal()[:2]).astype(int).ravel()
        window = np.s_[max(top - _MARGIN, 0) : bottom + _MARGIN, max(left - _MARGIN, 0) : right + _MARGIN]
        difference = np.abs(own[window] - other[window]).max(2)
        mask = _marked(difference)
        if not mask.any() or mask.all():
            continue
        on_a = _holds_mark(own[window], other[window], mask)
        if is_damage(mask, *((own[window], other[window]) if on_a else (other[window], own[window]))):
            return Painting(on_a, box if on_a else _projected(box, homography))
    return None


def _aligned(a: np.ndarray, b: np.ndarray, a_to_b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in A's frame and tones, as float32."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = a.shape[1], a.shape[0]
    shared = cv2.warpPerspective(np.ones(b.shape[:2], np.uint8), a_to_b, size, flags=cv2.WARP_INVERSE_MAP) > 0
    warped = cv2.warpPerspective(b, a_to_b, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    own, other = (cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.7) for pixels in (a, warped))
    sample = shared[::6, ::6]
    for channel in range(3):
        seen, expected = own[::6, ::6, channel][sample], other[::6, ::6, channel][sample]
        alike = np.abs(seen - expected) <= np.quantile(np.abs(seen - expected), 0.8)  # which leaves the marks out
        line = np.linalg.lstsq(np.vander(expected[alike], 2), seen[alike])[0]
        other[..., channel] = np.polyval(line, other[..., channel])
    return own, np.where(shared[..., None], other, own)


def _marked(difference: np.ndarray) -> np.ndarray:
    """The pixels that differ much, and those next to them that differ a little."""
    peak = np.quantile(difference[difference >= difference.max() / 4], 0.8)
    count, labels = cv2.connectedComponents((difference > max(_FAINTEST, 0.25 * peak)).astype(np.uint8))
    strong = np.bincount(np.asarray(labels, np.intp)[difference > 0.5 * peak], minlength=count) > 0
    return strong[np.asarray(labels, np.intp)] & (labels > 0)


def _holds_mark(own: np.ndarray, other: np.ndarray, mask: np.ndarray) -> bool:
    """Whether the mark is the first photo's. Paint stands out from its surroundings, and evens out what it covers."""
    core = core_of(mask)
    around = (cv2.dilate(mask.astype(np.uint8), np.ones((9, 9), np.uint8)) > 0) & ~mask

    def contrast(pixels: np.ndarray) -> float:
        weight = cv2.GaussianBlur(around.astype(np.float32), (0, 0), 6)[..., None]
        ground = cv2.GaussianBlur(pixels * around[..., None], (0, 0), 6) / np.maximum(weight, 1e-6)
        near = mask & (weight[..., 0] > 1e-3)
        return float(np.linalg.norm((pixels - ground)[near].mean(0)) - np.linalg.norm(pixels[core].std(0)) / 2)

    return contrast(own) >= contrast(other)


def _projected(box: Box, homography: np.ndarray) -> Box:
    corners = np.array([[(x, y) for x in box[::2] for y in box[1::2]]], float)
    moved = cv2.perspectiveTransform(corners, homography)[0]
    left, top, right, bottom = np.maximum([*moved.min(0), *moved.max(0)], 0).round()
    return int(left), int(top), int(right), int(bottom)
