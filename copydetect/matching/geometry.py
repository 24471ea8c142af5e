"""Robust estimation, and what a real copy's transform can look like."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from copydetect.locator.quads import project

ESTIMATORS = {"magsac": cv2.USAC_MAGSAC, "ransac": cv2.RANSAC}
FEWEST = 6
_MOST_ZOOM = 8
_MOST_STRETCH = 3


def jacobian(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 2, 2): what a homography does to the neighbourhood of each point."""
    depth = points @ matrix[2, :2] + matrix[2, 2]
    return (matrix[:2, :2] - project(matrix, points)[:, :, None] * matrix[2, :2]) / depth[:, None, None]


def finite_over(matrix: np.ndarray, points: np.ndarray) -> bool:
    """Whether the homography's horizon stays clear of the points' hull."""
    depth = points @ matrix[2, :2] + matrix[2, 2]
    return bool(np.isfinite(matrix).all() and depth.min() * depth.max() > 0)


def plausible(matrix: np.ndarray, points: np.ndarray) -> bool:
    """Whether, around `points`, the transform neither folds, flips, collapses nor smears the picture."""
    if not finite_over(matrix, points):
        return False
    local = jacobian(matrix, points)
    most, least = np.linalg.svd(local, compute_uv=False).T
    sound = (np.linalg.det(local) > 0) & (least > 1 / _MOST_ZOOM) & (most < _MOST_ZOOM) & (most < _MOST_STRETCH * least)
    return bool(sound.all())


def one_to_one(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The numbers of the matches to keep, so that no spot of either picture is used twice."""
    kept = np.arange(len(a))
    for points in (a, b):
        spots = np.floor(points[kept] / 2).astype(np.int64) @ np.array([1, 1 << 20])
        kept = kept[np.sort(np.unique(spots, return_index=True)[1])]
    return kept


def within(matrix: np.ndarray, a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    return np.linalg.norm(project(matrix, a) - b, axis=1) < tolerance


def fit_homography(
    a: np.ndarray, b: np.ndarray, estimator: str, tolerance: float, tries: int = 600
) -> tuple[np.ndarray | None, np.ndarray]:
    """The homography from `a` to `b` and its inliers; None and no inliers unless it is plausible."""
    if len(a) >= FEWEST:
        matrix, _ = _estimated(cv2.findHomography, a, b, ESTIMATORS[estimator], tolerance, None, tries, 0.995)
        if matrix is not None:
            inlier = within(matrix, a, b, tolerance)
            if inlier.sum() >= FEWEST:
                (left, top), (right, bottom) = a[inlier].min(0), a[inlier].max(0)
                if plausible(matrix, np.array([[left, top], [right, top], [right, bottom], [left, bottom]])):
                    return matrix, inlier
    return None, np.zeros(len(a), bool)


def epipolar_inliers(a: np.ndarray, b: np.ndarray, estimator: str, tolerance: float = 1.5) -> np.ndarray:
    """The matches that two cameras looking at one rigid scene explain.

    An epipolar line lets chance matches through, so a match must also keep some of its neighbours.
    """
    inlier = np.zeros(len(a), bool)
    company = np.flatnonzero(in_company(a, b, 2))
    if len(company) >= 2 * FEWEST:
        options = ESTIMATORS[estimator], tolerance, 0.99, 400
        matrix, kept = _estimated(cv2.findFundamentalMat, a[company], b[company], *options)
        if matrix is not None:
            inlier[company[kept.ravel() > 0]] = True
    return inlier


def in_company(a: np.ndarray, b: np.ndarray, fewest: int) -> np.ndarray:
    """The matches that have `fewest` of their six nearest neighbours in A as neighbours in B too."""
    if len(a) < 2 * FEWEST:
        return np.zeros(len(a), bool)
    return (_neighbours(a)[:, :, None] == _neighbours(b)[:, None]).sum((1, 2)) >= fewest


def _neighbours(points: np.ndarray) -> np.ndarray:
    """(N, 6): the numbers of each point's nearest others."""
    x, y = points.T
    distances = np.square(x[:, None] - x) + np.square(y[:, None] - y)
    np.fill_diagonal(distances, np.inf)
    return np.argpartition(distances, 6, axis=1)[:, :6]


def _estimated(find: Callable[..., Any], *arguments: object) -> Any:
    """On some degenerate sets of points, MAGSAC fails an assertion of OpenCV's where it should find no model."""
    try:
        return find(*arguments)
    except cv2.error as error:
        if "!model.empty()" not in str(error):
            raise
        return None, None
