"""How many inliers a pair has, and where they lie."""

import cv2
import numpy as np

from copydetect.matching.ensemble import Pool
from copydetect.matching.interface import Size
from copydetect.matching.views import View

_GRID = 12


def _cells_of(points: np.ndarray, size: Size) -> np.ndarray:
    return np.clip((points + 0.5) / size * _GRID, 0, _GRID - 1).astype(int) @ np.array([1, _GRID])


def spread(pool: Pool, a: View, b: View) -> dict[str, float]:
    """Of the homography's inliers (`plane`), those that fit two cameras (`scene`), and the coherent (`layout`)."""
    matches = pool.matches
    found = {
        "depth_inliers": float(np.log1p((pool.epipolar & ~matches.inlier).sum())),
        "inlier_share": pool.support / (len(matches) + 10),
    }
    for name, kept in (("plane", matches.inlier), ("scene", pool.epipolar), ("layout", pool.coherent)):
        sides = [(matches.a[kept], a.size), (matches.b[kept], b.size)]
        cells = [len(set(_cells_of(*side))) / _GRID**2 for side in sides]
        hulls = [cv2.contourArea(cv2.convexHull(p)) / np.prod(size) if len(p) > 2 else 0.0 for p, size in sides]
        off_centre = [np.abs(p / size - 0.5).max(1) for p, size in sides]
        found[f"{name}_inliers"] = float(np.log1p(kept.sum()))
        found[f"{name}_outer"] = float(np.log1p(min((offsets > 0.35).sum() for offsets in off_centre)))
        found[f"{name}_middle"] = float(np.log1p(min((offsets < 0.2).sum() for offsets in off_centre)))
        found[f"{name}_least_cells"], found[f"{name}_most_cells"] = min(cells) ** 0.5, max(cells) ** 0.5
        found[f"{name}_least_hull"], found[f"{name}_most_hull"] = float(min(hulls)), float(max(hulls))
    return found
