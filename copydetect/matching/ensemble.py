"""EnsembleMatch, the paper's Algorithm 1: pool every matcher's correspondences, and filter them with one estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from copydetect.locator.quads import project
from copydetect.matching import geometry
from copydetect.matching.interface import Correspondences, Matcher, Pose
from copydetect.matching.views import View
from copydetect.photos import Photo

TOLERANCE = 5.0  # in a view's pixels
# With this many inliers the geometry is settled, and dearer matchers or other poses would add nothing.
_SETTLED = 25
_COMPANY = 3


@dataclass(frozen=True, eq=False)
class Pool:
    """Matches in the views' pixels. `inlier` follows `homography`, and `epipolar` the model of two cameras."""

    matches: Correspondences
    homography: np.ndarray | None
    epipolar: np.ndarray
    pose: Pose
    last_matcher: str

    @property
    def support(self) -> int:
        return int(self.matches.inlier.sum())

    @cached_property
    def coherent(self) -> np.ndarray:
        """The last matcher's matches that keep their neighbours. Goods that moved against the background still do."""
        coherent = self.matches.matcher == self.last_matcher
        coherent[coherent] = geometry.in_company(self.matches.a[coherent], self.matches.b[coherent], _COMPANY)
        return coherent

    def in_photos(self, a: View, b: View, inlier: np.ndarray) -> Correspondences:
        found = self.matches
        return Correspondences(project(a.to_photo, found.a), project(b.to_photo, found.b), found.matcher, inlier)


class EnsembleMatch:
    def __init__(self, matchers: Sequence[Matcher[Any]], estimator: str = "magsac") -> None:
        self.matchers, self.estimator = tuple(matchers), estimator

    def match(self, a: Photo, b: Photo) -> Correspondences:
        """Every matcher on two whole photos, either way up. The points are in the photos' pixels at full size."""
        views = View(a), View(b)
        pool = self.pool(*views, turns=range(4), exhaustive=True)
        return pool.in_photos(*views, pool.matches.inlier | pool.epipolar)

    def cheapest(self) -> "EnsembleMatch":
        return EnsembleMatch(self.matchers[:1], self.estimator)

    def pool(self, a: View, b: View, turns: Sequence[int] = (0,), *, exhaustive: bool = False) -> Pool:
        """The best pool over A's poses: each of `turns`, plain and mirrored. Matchers join in order, while in doubt."""
        return self._best(a, b, [Pose(turn, mirrored) for turn in turns for mirrored in (False, True)], exhaustive)

    def completed(self, a: View, b: View, pool: Pool) -> Pool:
        """The pool with the matchers that it was settled without."""
        return pool if pool.last_matcher == self.matchers[-1].name else self._best(a, b, [pool.pose], exhaustive=True)

    def _best(self, a: View, b: View, poses: Sequence[Pose], exhaustive: bool) -> Pool:
        found: dict[Pose, list[tuple[np.ndarray, np.ndarray]]] = {pose: [] for pose in poses}
        for matcher in self.matchers:
            pools = []
            for pose, matches in found.items():
                matches.append(matcher.match(a.features(matcher, pose), b.features(matcher)))
                pools.append(self._filtered(matches, pose))
                # A symmetric scene matches its mirror image a little, so only a rich pool ends the search early.
                if pools[-1].support >= 4 * _SETTLED:
                    break
            best = max(pools, key=lambda pool: pool.support)
            if best.support >= _SETTLED:
                found = {best.pose: found[best.pose]}
                if not exhaustive:
                    break
        return self._unposed(self._with_epipolar(best), a)

    def _filtered(self, found: list[tuple[np.ndarray, np.ndarray]], pose: Pose) -> Pool:
        a, b = (np.concatenate(points).astype(np.float32) for points in zip(*found, strict=True))
        heard = [matcher.name for matcher in self.matchers[: len(found)]]
        names = np.repeat(heard, [len(a) for a, _ in found])
        kept = geometry.one_to_one(a, b)
        homography, inlier = geometry.fit_homography(a[kept], b[kept], self.estimator, TOLERANCE)
        matches = Correspondences(a[kept], b[kept], names[kept], inlier)
        return Pool(matches, homography, np.zeros_like(inlier), pose, heard[-1])

    def _with_epipolar(self, pool: Pool) -> Pool:
        precise = np.isin(pool.matches.matcher, [matcher.name for matcher in self.matchers if matcher.precise])
        epipolar = np.zeros_like(precise)
        epipolar[precise] = geometry.epipolar_inliers(pool.matches.a[precise], pool.matches.b[precise], self.estimator)
        return replace(pool, epipolar=epipolar)

    @staticmethod
    def _unposed(pool: Pool, a: View) -> Pool:
        posing = pool.pose.matrix(a.size)
        matches = replace(pool.matches, a=project(np.linalg.inv(posing), pool.matches.a))
        return replace(pool, matches=matches, homography=None if pool.homography is None else pool.homography @ posing)
