"""Finds what was painted on to a copy, or taken out of it."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from cachetools import cached

from copydetect.decision.registration import (
    Outlines,
    Registered,
    is_framed,
    likeness,
    picture_outlines,
    register,
    sharpened,
)
from copydetect.decision.residuals import Residuals, residuals
from copydetect.decision.verdicts import Box
from copydetect.locator.quads import corners, project
from copydetect.matching.pair import AlignedPair

_TRACKED_SIDE = 400  # pixels; a hundred patches at this size place the whole to a fraction of a full-size pixel
_STEADY = 0.75  # of the tracked patches: nearly all of a copy's follow one homography, and under 0.6 of a second shot's
_BORNE_OUT = 0.6  # of `likeness`, which is about 0.9 for a copy and 0.3 for a second shot
# Shares of the frame's longer side:
_RIM, _FRAMED_RIM = 0.02, 0.05  # left out, since outlines are inexact and apps draw corners and clocks over a photo
_GAP = 0.015  # pieces this close are one region, like the letters of a word
_REACH = 0.025  # the most parallax that is looked for; more leaves a pair unsteady
# In units of `Residuals.excess`:
_FAINT = 0.6  # a difference this large joins its neighbours into a region
_LEAST = 2  # what a region's pixels must have above 1, added up
_MOST_STRAY = 0.01  # of the shared area may differ faintly outside the regions; a copy has a tenth of that
_PROBES, _PROBE = 12, 17  # how many differences are tested for parallax, and on how many pixels a side
_MOST_MOVED = 1  # of the probes; a repeating pattern can fool one
_MOST_BOXES = 8


@dataclass(frozen=True, eq=False)
class Differences:
    """How A differs from B.

    `homography` is from A's full-size pixels to B's, and None unless the pixels bear it out. The pair is `explained`
    if it agrees closely everywhere but in the `changed` boxes. `blur` and `recolouring` are those of `Residuals`.
    """

    outlines: Outlines
    homography: np.ndarray | None = None
    explained: bool = False
    changed: tuple[Box, ...] = ()
    blur: float = 0.0
    recolouring: float = 0.0


def changed_regions(pair: AlignedPair) -> tuple[Box, ...]:
    """Boxes in A's full-size pixels, the largest first. There are none unless the rest of the pair agrees closely."""
    return differences(pair).changed


@cached(WeakKeyDictionary(), key=lambda pair: pair, lock=threading.Lock())
def differences(pair: AlignedPair) -> Differences:
    """Kept for as long as the pair is, since both the boxes and the reasons are read from it."""
    outlines = picture_outlines(pair)
    rough = register(pair, pair.between_photos, outlines, _TRACKED_SIDE)
    if rough is None:
        return Differences(outlines)
    homography, steady = sharpened(rough)
    if steady < _STEADY:
        homography = pair.between_photos
        if likeness(rough) < _BORNE_OUT:
            return Differences(outlines)
    both = register(pair, homography, outlines)
    if both is None:
        return Differences(outlines)
    left = residuals(both)
    framed = is_framed(outlines[0], pair.photo_a) or is_framed(outlines[1], pair.photo_b)
    regions = _regions(left, both.shared[::2, ::2], _FRAMED_RIM if framed else _RIM) if steady >= _STEADY else None
    changed = tuple(_in_photo(box, both, pair.photo_a.size) for box in regions or ())
    return Differences(outlines, homography, regions is not None, changed, left.blur, left.recolouring)


def _regions(left: Residuals, shared: np.ndarray, rim: float) -> list[np.ndarray] | None:
    """The left, top, width and height of each change; None if the photos differ in ways that no painting explains."""
    side = max(shared.shape)
    inner = cv2.erode(shared.astype(np.uint8), _square(2 * rim * side + 4), borderValue=(0,)) > 0
    sure, faint = (left.abrupt > 1) & inner, (left.excess > _FAINT) & inner
    count, labels = cv2.connectedComponents(cv2.dilate(faint.astype(np.uint8), _square(_GAP * side)))
    weights = np.bincount(labels[sure], left.abrupt[sure] - 1, count)
    marked = (weights > _LEAST)[labels]
    if np.count_nonzero(faint & ~marked) > _MOST_STRAY * np.count_nonzero(inner):
        return None
    if marked.any() and _moved(left, sure) > _MOST_MOVED:
        return None
    surest = [number for number in np.argsort(-weights)[:_MOST_BOXES] if weights[number] > _LEAST]
    boxes = [_extent(left.excess * (faint & (labels == number))) for number in surest]
    return sorted(boxes, key=lambda box: -box[2] * box[3])


def _extent(excess: np.ndarray) -> np.ndarray:
    """Out to half the region's usual height, which is where its edge lay before it was smoothed."""
    return np.array(cv2.boundingRect((excess > np.median(excess[excess > 1]) / 2).astype(np.uint8)))


def _moved(left: Residuals, differing: np.ndarray) -> int:
    """At how many probes each photo shows what the other does a little way off, as in parallax and not in paint."""
    points = np.argwhere(differing)[:, ::-1]
    reach = round(_REACH * max(differing.shape)) + 1

    def found(one: np.ndarray, other: np.ndarray, point: list[int]) -> bool:
        around = cv2.getRectSubPix(other, (_PROBE + 2 * reach,) * 2, point)
        misfit = 1 - cv2.matchTemplate(around, cv2.getRectSubPix(one, (_PROBE, _PROBE), point), cv2.TM_CCOEFF_NORMED)
        return bool(misfit.min() < min(0.1, misfit[reach, reach] / 3))  # a close fit, and far closer than in place

    probes = points[np.linspace(0, len(points) - 1, _PROBES).astype(int)].tolist()
    return sum(found(left.seen, left.expected, at) and found(left.expected, left.seen, at) for at in probes)


def _in_photo(box: np.ndarray, both: Registered, size: tuple[int, int]) -> Box:
    outline = project(both.to_a, 2 * (corners(*box[2:]) + box[:2] - 0.5)) + 0.5
    left, top, right, bottom = np.clip([outline.min(0), outline.max(0)], 0, size).round().ravel()
    return int(left), int(top), int(right), int(bottom)


def _square(width: float) -> np.ndarray:
    return np.ones((int(width) | 1,) * 2, np.uint8)
