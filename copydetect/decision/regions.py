"""Groups a copy's residuals into regions, and keeps those that only an alteration explains."""

import cv2
import numpy as np

from copydetect.decision.residuals import Residuals

# Shares of the frame's longer side:
_RIM, _FRAMED_RIM = 0.02, 0.05  # left out, since outlines are inexact and apps draw corners and clocks over a photo
_GAP = 0.015  # pieces this close are one region, like the letters of a word
_REACH = 0.025  # the most parallax that is looked for; more fails the tracking
_ALONG = 0.1  # a page that shows past a tilted photo runs along the rim for at least this
# In units of `Residuals.excess`:
_FAINT = 0.6  # a difference this large joins its neighbours into a region
_LEAST = 2  # what a region's pixels must have above 1, added up
_MOST_STRAY = 0.01  # of the shared area may differ faintly outside the regions
_SAME_SHAPE = 0.975  # correlation; below it lie nearly all painted regions, and above it most that a filter leaves
_PROBES = 12  # places at which a set of differences is tested
_MOST_MOVED = 1  # of the probes; a repeating pattern can fool one
_MOST_REGIONS = 8


def altered_regions(left: Residuals, shared: np.ndarray, framed: bool) -> list[np.ndarray] | None:
    """The left, top, width and height of each in the maps' pixels, the largest first.

    None if the photos differ in ways that no painting explains.
    """
    side, rim = max(shared.shape), _FRAMED_RIM if framed else _RIM
    inner = cv2.erode(shared.astype(np.uint8), _square(2 * rim * side + 4), borderValue=(0,))
    sure, faint = (left.abrupt > 1) & (inner > 0), (left.excess > _FAINT) & (inner > 0)
    count, components = cv2.connectedComponents(cv2.dilate(faint.astype(np.uint8), _square(_GAP * side)))
    labels = np.asarray(components, np.intp)
    weights = np.bincount(labels[sure], left.abrupt[sure] - 1, count)
    if np.count_nonzero(weights[labels[faint]] <= _LEAST) > _MOST_STRAY * np.count_nonzero(inner):
        return None
    surest = [number for number in np.argsort(-weights)[:_MOST_REGIONS] if weights[number] > _LEAST]
    if not surest:
        return []
    if _moved(left, sure) > _MOST_MOVED:
        return None
    edge = inner > cv2.erode(inner, _square(3))
    boxes = [
        _extent(left.excess * region)
        for region in (faint & (labels == number) for number in surest)
        if not (_same_shape(left, region & sure) or _is_page(left, region, edge))
    ]
    return sorted(boxes, key=lambda box: -box[2] * box[3])


def _moved(left: Residuals, differing: np.ndarray) -> int:
    """At how many probes each photo shows what the other does a little way off, as in parallax and not in paint."""
    seen, expected = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (left.seen, left.expected))
    reach = round(_REACH * max(differing.shape)) + 1

    def found(one: np.ndarray, other: np.ndarray, point: list[int]) -> bool:
        misfit = 1 - _correlations(one, other, point, 17, reach)
        return bool(misfit.min() < min(0.1, misfit[reach, reach] / 3))  # a close fit, and far closer than in place

    return sum(found(seen, expected, at) and found(expected, seen, at) for at in _probes(np.argwhere(differing)))


def _same_shape(left: Residuals, differing: np.ndarray) -> bool:
    """Whether both show one thing there in other tones, as where a filter met a colour that is rare in the photo."""
    strongest = np.argwhere(differing & (left.abrupt >= np.median(left.abrupt[differing])))
    alike = [_correlations(left.seen, left.expected, point, 9, 0) for point in _probes(strongest)]
    return bool(np.median(alike) > _SAME_SHAPE)


def _is_page(left: Residuals, region: np.ndarray, edge: np.ndarray) -> bool:
    """Whether it is one flat colour along the edge of the shared area, where a copy's own picture has ended."""
    if np.count_nonzero(region & edge) < _ALONG * max(edge.shape):
        return False
    colours = left.seen[region & edge], left.expected[region & edge]
    return any(np.median(np.abs(one - np.median(one, axis=0))) <= 1 for one in colours)


def _extent(excess: np.ndarray) -> np.ndarray:
    """Out to half the region's usual height, which is where its edge lay before it was smoothed."""
    return np.array(cv2.boundingRect((excess > np.median(excess[excess > 1]) / 2).astype(np.uint8)))


def _probes(places: np.ndarray) -> list[list[int]]:
    """The x and y of a few, spread evenly over (N, 2) rows and columns."""
    return places[np.linspace(0, len(places) - 1, _PROBES).astype(int), ::-1].tolist()


def _correlations(one: np.ndarray, other: np.ndarray, point: list[int], width: int, reach: int) -> np.ndarray:
    """Of the patch of `one` at the point, with each patch of `other` within `reach` of it."""
    around = cv2.getRectSubPix(other, (width + 2 * reach,) * 2, point)
    patch = cv2.getRectSubPix(one, (width, width), point)
    # OpenCV calls a patch of one colour a perfect match for anything.
    return cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED) * np.ptp(patch, axis=(0, 1)).any()


def _square(width: float) -> np.ndarray:
    return np.ones((int(width) | 1,) * 2, np.uint8)
