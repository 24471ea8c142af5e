"""Telling the marks that point at damage from those that pretend to be it.

A mark is the set of pixels in which two copies differ. Pointers have a marker's colour, or the shape of a ring, an
arrow, a box or lettering.
"""

import cv2
import numpy as np

_LEAST_PIXELS = 12
_LEAST_SHARE = 0.1  # of a region's marked pixels: a smaller piece is the dot of an i, or a codec's ringing
_BINS = 20  # along a stroke


def is_damage(mask: np.ndarray, painted: np.ndarray, clean: np.ndarray) -> bool:
    """Whether any piece of a bool (H, W) mask is no pointer. The photos are float32 (H, W, 3), aligned."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if _is_lettering(labels, stats) or _is_outlined(mask, painted, clean):
        return False
    points = np.argwhere(mask).astype(np.float32)  # a pointer is in pieces where its ground has its colour
    if _is_stroke(mask) and (_is_ring(points, _depth(mask).max()) or _is_arrow(points, headless=False)):
        return False
    least = max(_LEAST_PIXELS, _LEAST_SHARE * np.count_nonzero(mask))
    pieces = (labels == number for number in range(1, count) if stats[number, cv2.CC_STAT_AREA] >= least)
    return any(not _is_pointer(piece, painted, clean) for piece in pieces)


def core_of(mask: np.ndarray) -> np.ndarray:
    """The pixels furthest from its edge, which are least mixed with the ground."""
    depth = _depth(mask)
    return depth >= np.quantile(depth[mask], 0.7)


def _is_outlined(mask: np.ndarray, *photos: np.ndarray) -> bool:
    """Whether it has a sharp pattern of its own, as letters with an outline have. Damage only dims the ground's."""
    inner = _depth(mask) > 2
    if np.count_nonzero(inner) < 0.25 * np.count_nonzero(mask):
        return False
    painted, clean = (np.linalg.norm(photo[inner].std(0)) for photo in photos)
    return bool(painted > max(70, 1.3 * clean))


def _is_pointer(piece: np.ndarray, painted: np.ndarray, clean: np.ndarray) -> bool:
    depth, points = _depth(piece), np.argwhere(piece).astype(np.float32)
    core = core_of(piece)
    ink, under = np.median(painted[core], axis=0), np.median(clean[core], axis=0)
    stroke = _is_stroke(piece)
    # A thin stroke's colour runs into its ground, so it need only add much of a colour.
    vivid = ink.max() > 150 and np.ptp(ink) > (80 if stroke else 170) and np.ptp(ink - under) > 60
    if vivid or _is_box(points):
        return True
    solid = (ink.max() < 12 or ink.min() > 243) and depth.max() >= 2
    return stroke and (_is_ring(points, depth.max()) or _is_arrow(points, headless=solid) or _is_word(piece, points))


def _depth(piece: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the piece's edge."""
    return cv2.distanceTransform(np.pad(piece, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def _is_stroke(piece: np.ndarray) -> bool:
    """A disc has 28 times its mean depth squared, and a stroke far more."""
    return bool(piece.sum() > 55 * (_depth(piece)[piece].mean() - 0.5) ** 2)


def _is_box(points: np.ndarray) -> bool:
    """Filled, as behind a caption or over an address."""
    width, height = np.ptp(points, axis=0) + 1
    return bool(min(width, height) > 8 and len(points) > 0.93 * width * height)


def _is_ring(points: np.ndarray, depth: float) -> bool:
    """Whether it runs along its own convex hull, most of the way round."""
    hull = cv2.convexHull(points)
    short, long = sorted(cv2.minAreaRect(points)[1])
    if short < max(6 * depth, 0.2 * long):
        return False
    some = points[:: len(points) // 300 + 1]
    inside = np.array([cv2.pointPolygonTest(hull, point.tolist(), True) for point in some])
    offsets = (points - hull[:, 0].mean(0)) / (np.ptp(points, axis=0) + 1)
    sectors = np.unique(np.floor(np.arctan2(*offsets.T) * 12 / np.pi))
    return bool(np.mean(inside < 2 * depth + 0.08 * short) > 0.7 and len(sectors) >= 20)


def _is_arrow(points: np.ndarray, *, headless: bool) -> bool:
    """Whether it has a smooth, even shaft for half its length, and then a head to both sides."""
    centred = points - points.mean(0)
    along, across = np.linalg.svd(centred, full_matrices=False)[2] @ centred.T
    length = np.ptp(along) + 1
    bins = ((along - along.min()) / length * _BINS).astype(int)
    steps = np.unique(bins)  # not all, where it crosses a ground of its own colour
    sides = np.array([(across[bins == at].min(), across[bins == at].max()) for at in steps])
    middle, width, slack = sides.mean(1), np.ptp(sides, axis=1) + 1, 0.7 + 0.004 * length

    def is_smooth(which: np.ndarray, slack: float) -> bool:
        course = np.polyval(np.polyfit(steps[which], middle[which], 2), steps[which])
        return bool(np.abs(middle[which] - course).max() < slack)

    for from_tail in (steps, _BINS - 1 - steps):
        tail = (from_tail > 0) & (from_tail < _BINS // 2)
        shaft = np.median(width[tail]) if tail.any() else 0
        whole = tail & (width > 0.7 * shaft)
        if whole.sum() < 5 or width[tail].max() > 1.3 * shaft + slack or not is_smooth(whole, slack):
            continue
        if width[from_tail >= _BINS // 2].max() > 1.7 * shaft + 2 or (headless and is_smooth(width > 0, 2 * slack)):
            return True
    return False


def _is_word(piece: np.ndarray, points: np.ndarray) -> bool:
    """Letters that have run together: strokes that fill a level band."""
    height, width = np.ptp(points, axis=0) + 1
    return bool(width > 1.5 * height and len(points) > 0.4 * width * height and piece.any(1).sum() > 7)


def _is_lettering(labels: np.ndarray, stats: np.ndarray) -> bool:
    """Whether most of the mark is letters: strokes that stand beside others of their height."""
    left, top, width, height, area = stats[1:].T
    largest = np.argsort(-area)[:200]
    left, top, width, height, area = (values[largest] for values in (left, top, width, height, area))
    level = np.minimum.outer(top + height, top + height) - np.maximum.outer(top, top)
    gap = np.maximum.outer(left, left) - np.minimum.outer(left + width, left + width)
    taller = np.maximum.outer(height, height)
    beside = ((level > 0.55 * taller) & (gap < taller)).sum(1) > 1
    letters = [
        at
        for at in np.flatnonzero(beside & (height > 5))
        if _is_stroke(labels[top[at] : top[at] + height[at], left[at] : left[at] + width[at]] == largest[at] + 1)
    ]
    return len(letters) >= 2 and area[letters].sum() > 0.6 * area.sum()
