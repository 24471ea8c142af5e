"""Compares two shots plane by plane: between them, the goods move one way and what lies behind moves another.

Each cell is judged under whichever plane explains it best. So a word or a colour that only one carton has stands out,
where one transform for the whole would leave the carton or the shelf unaligned.
"""

from typing import NamedTuple

import cv2
import numpy as np

from copydetect.decision.detail import resized
from copydetect.embedding.restore import local_contrast
from copydetect.matching import geometry
from copydetect.matching.interface import Correspondences

_SIDE, _GRID, _PLANES = 192, 24, 3
_PIXELS = np.dstack(np.meshgrid(*[np.arange(_SIDE, dtype=np.float32)] * 2))
_CENTRES = resized(_PIXELS, _GRID).reshape(-1, 2)
_OFF_CENTRE = np.abs((_CENTRES + 0.5) / _SIDE - 0.5).max(1)
_ZONES = {"goods": _OFF_CENTRE < 0.22, "around": np.abs(_OFF_CENTRE - 0.29) < 0.07, "place": _OFF_CENTRE > 0.36}
_LAB_WEIGHTS = np.array([0.25, 1, 1], np.float32)  # light changes lightness more than tint
_TEXTURED = 0.3
_UNSEEN = 20.0  # the gap in tint of a zone that only one shows


class _Shot(NamedTuple):
    lab: np.ndarray
    detail: np.ndarray
    points: np.ndarray

    @property
    def levels(self) -> np.ndarray:
        return cv2.convertScaleAbs(self.detail * 36 + 128)


def planes(a: np.ndarray, b: np.ndarray, matches: Correspondences, mirrored: bool) -> dict[str, float]:
    """Of two views' pixels, and all their matches. Each figure is the mean of both directions."""
    first, second = _shot(a, matches.a, mirrored), _shot(b, matches.b, False)
    found = _planes(first.points, second.points)
    second = second._replace(lab=second.lab + _cast(first, second, [n for _, kept in found for n in kept]))
    forth = _figures(first, second, found)
    back = _figures(second, first, [(cv2.invertAffineTransform(matrix), kept) for matrix, kept in found])
    sizes = [len(kept) for _, kept in found] + [0] * _PLANES
    figures = {f"planes_{rank + 1}": float(np.log1p(sizes[rank])) for rank in range(_PLANES)}
    return figures | {f"planes_{name}": float(forth[name] + back[name]) / 2 for name in forth}


def _shot(pixels: np.ndarray, points: np.ndarray, mirrored: bool) -> _Shot:
    lab = cv2.cvtColor(resized(pixels, _SIDE), cv2.COLOR_RGB2Lab).astype(np.float32)
    points = ((points + 0.5) * _SIDE / pixels.shape[1::-1] - 0.5).astype(np.float32)
    if mirrored:
        lab, points[:, 0] = lab[:, ::-1].copy(), _SIDE - 1 - points[:, 0]
    return _Shot(lab, local_contrast(lab[..., 0], 5, floor=2), points)


def _planes(a: np.ndarray, b: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Affine transforms, each with the numbers of its matches, fitted in turn to what the earlier ones left."""
    found, left = [], np.arange(len(a))
    for _ in range(_PLANES):
        if len(left) < geometry.FEWEST:
            break
        matrix, inlier = cv2.estimateAffine2D(a[left], b[left], ransacReprojThreshold=3, maxIters=300)
        if matrix is None or len(kept := left[inlier.ravel() > 0]) < geometry.FEWEST:
            break
        if geometry.plausible(np.vstack([matrix, [0, 0, 1]]), a[kept]):
            found.append((matrix, kept))
        left = np.setdiff1d(left, kept)
    return found


def _cast(first: _Shot, second: _Shot, matched: list[int]) -> np.ndarray:
    """How the light differs: at the matched points, or else all over."""
    if not matched:
        return first.lab.mean((0, 1)) - second.lab.mean((0, 1))
    one, other = (
        cv2.blur(shot.lab, (7, 7))[*np.clip(shot.points[matched].round().astype(int), 0, _SIDE - 1).T[::-1]]
        for shot in (first, second)
    )
    return np.median(one - other, axis=0)


def _figures(own: _Shot, other: _Shot, found: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    colours, energy = _cells(own.lab) * _LAB_WEIGHTS, _smoothed(own.detail**2)
    agreement, gap = np.full(_GRID**2, -1.0), np.full(_GRID**2, np.inf)
    matched = np.zeros(_GRID**2, bool)
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    levels = own.levels, other.levels
    for matrix, kept in found:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        laid = cv2.warpAffine(levels[1], matrix, (_SIDE, _SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        sources = cv2.transform(flow.calc(levels[0], laid, None) + _PIXELS, matrix)  # type: ignore[call-overload]
        detail, lab = (cv2.remap(layer, sources, None, cv2.INTER_LINEAR) for layer in (other.detail, other.lab))  # type: ignore[call-overload]
        shown = (np.abs(_cells(sources) - _SIDE / 2) < _SIDE / 2 - 3).all(1)
        correlation = _smoothed(own.detail * detail) / np.sqrt(energy * _smoothed(detail**2) + 1e-3)
        agreement[shown] = np.maximum(agreement, correlation)[shown]
        gap[shown] = np.minimum(gap, np.linalg.norm(colours - _cells(lab) * _LAB_WEIGHTS, axis=1))[shown]
        matched[np.ravel_multi_index(_cell_of(own.points[kept]), (_GRID, _GRID))] = True

    shown = np.isfinite(gap)
    judged = shown & (energy > _TEXTURED)
    figures = _odd_colours(colours, _cells(other.lab) * _LAB_WEIGHTS)
    for name, zone in _ZONES.items():
        seen, gaps = agreement[zone & judged], gap[zone & shown] if (zone & shown).any() else np.array([_UNSEEN])
        usual, most = np.log1p(np.quantile(gaps, (0.5, 0.92)))
        figures |= {
            f"{name}_shown": shown[zone].mean(),
            f"{name}_agreeing": (seen > 0.65).sum() / zone.sum(),
            f"{name}_differing": (seen < 0.3).sum() / zone.sum(),
            f"{name}_mean": seen.sum() / (len(seen) + 4),
            f"{name}_tint": usual,
            f"{name}_most_tint": most,
        }
    # Beside a match the alignment is sure, so what differs there is the goods themselves.
    beside = cv2.dilate(matched.reshape(_GRID, _GRID).view(np.uint8), np.ones((5, 5))).ravel() > 0
    beside &= shown & (_OFF_CENTRE < 0.33)
    return figures | {
        "beside": beside.mean(),
        "beside_tint": np.log1p(np.sort(gap[beside])[-3] if beside.sum() > 3 else _UNSEEN),
        "beside_differing": (beside & judged & (agreement < 0.35)).sum() / (beside.sum() + 5),
        "beside_other": (beside & (agreement < 0.5) & (gap > 8)).sum() / (beside.sum() + 5),
    }


def _odd_colours(own: np.ndarray, other: np.ndarray) -> dict[str, float]:
    """How far the oddest colours in the middle of one are from any in the middle of the other, wherever those lie."""
    own, other = own[_OFF_CENTRE < 0.3], other[_OFF_CENTRE < 0.36]
    squared = np.square(own).sum(1)[:, None] + np.square(other).sum(1) - 2 * own @ other.T
    nearest = np.sort(np.sqrt(np.maximum(squared.min(1), 0)))
    return {f"odd_{rank}": np.log1p(nearest[-rank]) for rank in (3, 12, 50)}


def _cells(layer: np.ndarray) -> np.ndarray:
    return resized(layer, _GRID).reshape(_GRID**2, -1)


def _smoothed(product: np.ndarray) -> np.ndarray:
    return np.maximum(cv2.blur(resized(product, _GRID), (2, 2)).ravel(), 0)


def _cell_of(points: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(np.clip(points * _GRID / _SIDE, 0, _GRID - 1).astype(int).T[::-1])
