"""Finds what was painted on to a copy, or taken out of it."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from copydetect.decision.regions import altered_regions
from copydetect.decision.registration import (
    Outlines,
    Registered,
    is_framed,
    likeness,
    picture_outlines,
    register,
    sharpened,
)
from copydetect.decision.residuals import residuals
from copydetect.decision.verdicts import Box
from copydetect.locator.quads import corners, project
from copydetect.matching.pair import AlignedPair

_TRACKED_SIDE = 400  # pixels; a hundred patches at this size place the whole to a fraction of a full-size pixel
_STEADY = 0.75  # of the tracked patches: nearly all of a copy's follow one homography, and under 0.6 of a second shot's
_BORNE_OUT = 0.6  # of `likeness`, which is about 0.9 for a copy and 0.3 for a second shot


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
    regions = altered_regions(left, both.shared[::2, ::2], framed) if steady >= _STEADY else None
    changed = tuple(_in_photo(box, both, pair.photo_a.size) for box in regions or ())
    return Differences(outlines, homography, regions is not None, changed, left.blur, left.recolouring)


def _in_photo(box: np.ndarray, both: Registered, size: tuple[int, int]) -> Box:
    outline = project(both.to_a, 2 * (corners(*box[2:]) + box[:2] - 0.5)) + 0.5
    left, top, right, bottom = np.clip([outline.min(0), outline.max(0)], 0, size).round().ravel()
    return int(left), int(top), int(right), int(bottom)
