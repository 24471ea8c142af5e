"""What is known of a pair once it has been examined: all that the MDE reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from copydetect.decision.detail import CELLS, Maps
from copydetect.decision.ink import ink_of
from copydetect.decision.maps import LocalFeatures, pixel_maps, point_map
from copydetect.decision.overlay import overlay, view_share
from copydetect.decision.planes import planes
from copydetect.decision.reading import Proofreader, reading
from copydetect.decision.verdicts import Subject
from copydetect.embedding.description import TURNS, Pairing
from copydetect.locator.quads import project
from copydetect.matching import geometry
from copydetect.matching.ensemble import Pool
from copydetect.matching.pair import AlignedPair

# The one map and the one figure that come from the archive's other photos. Both are 0 where there are none.
COMMON, COMMON_SHARE = "common", "common_share"


@dataclass(frozen=True, eq=False)
class MatchedViews:
    """A pair of views after matching and alignment, with the figures that came of it."""

    pairing: Pairing
    pair: AlignedPair
    pool: Pool
    features: dict[str, float]
    strength: float

    @property
    def points(self) -> np.ndarray:
        """The inliers, in the query's photo."""
        return project(self.pair.a.to_photo, self.pool.matches.a[self.pool.epipolar | self.pool.matches.inlier])


@dataclass(frozen=True, eq=False)
class Evidence:
    """Neither `maps` nor `features` depends on the encoder, so one MDE can judge for any."""

    match: MatchedViews
    maps: Maps
    features: dict[str, float]

    def swapped(self) -> Self:
        pool = self.match.pool
        back = None if pool.homography is None else np.linalg.inv(pool.homography)
        pool = replace(pool, matches=pool.matches.swapped(), homography=back)
        margin, similarity, view, turns, other_view = self.match.pairing
        pairing = Pairing(margin, similarity, other_view, -turns % TURNS, view)
        return replace(self, match=replace(self.match, pairing=pairing, pair=self.match.pair.swapped(), pool=pool))


def evidence_of(
    match: MatchedViews,
    subjects: tuple[Subject, Subject],
    common: Sequence[np.ndarray],
    local_features: LocalFeatures,
    proofreader: Proofreader,
    *,
    aligned: bool,
) -> Evidence:
    """`common` holds the points of the query that other candidates match, without being copies of it."""
    pair, pool = match.pair, match.pool
    canvas = overlay(pair, aligned=aligned)
    maps, features = pixel_maps(canvas, local_features)
    ink = ink_of(canvas)
    maps |= ink.maps
    features |= ink.figures | reading(canvas, ink, proofreader)
    order = 1 if canvas.a_is_inner else -1
    layers, views = [canvas.inner, canvas.outer], [pair.a, pair.b][::order]
    for name, layer, subject, view in zip(("inner", "outer"), layers, list(subjects)[::order], views, strict=True):
        maps[f"{name}_photos"] = cv2.resize(
            layer.mask(subject.description.quads[1:], 2 * CELLS), (CELLS, CELLS), interpolation=cv2.INTER_AREA
        )
        features[f"{name}_view"] = view_share(layer.photo, view.to_photo, view.outline) ** 0.5
        features[f"{name}_catalogue"] = float(subject.claim.source == "catalogue")
    in_photo = project(views[0].to_photo, pool.matches.a if canvas.a_is_inner else pool.matches.b)
    kinds = {"plane": pool.matches.inlier, "depth": pool.epipolar & ~pool.matches.inlier, "layout": pool.coherent}
    maps |= {f"{name}_inliers": point_map(canvas.inner, in_photo[kept]) for name, kept in kinds.items()}

    maps[COMMON] = np.minimum(point_map(layers[::order][0], np.concatenate([in_photo[:0], *common])), 2)
    features[COMMON_SHARE] = float(
        (maps["plane_inliers"] * (maps[COMMON] > 0)).sum() / (maps["plane_inliers"].sum() + 5)
    )
    features |= _transform(pair.swapped() if not canvas.a_is_inner else pair)
    features |= planes(pair.a.pixels, pair.b.pixels, pool.matches, pool.pose.mirrored)
    features |= {"resolution": float(np.log(min(canvas.resolution, 1000) / 400)), "aligned": float(aligned)}
    return Evidence(match, maps, match.features | features)


def _transform(pair: AlignedPair) -> dict[str, float]:
    """An editor crops, scales and mirrors. A second camera also tilts and slants."""
    outline = project(pair.a.to_photo, pair.a.outline)
    local = geometry.jacobian(pair.between_photos, np.vstack([outline.mean(0), outline]))
    areas = np.linalg.det(local)
    most, least = np.linalg.svd(local[0], compute_uv=False)
    found = {
        "mirrored": areas[0] < 0,
        "inverted": pair.inverted,
        "stretch": np.log(most / max(least, 1e-9)) ** 0.5,
        "slant": np.ptp(np.log(np.abs(areas) + 1e-9)) ** 0.5,
        "tilt": abs(np.sin(2 * np.arctan2(local[0, 1, 0], local[0, 0, 0]))) ** 0.5,
    }
    return {name: float(np.clip(np.nan_to_num(value), 0, 2)) for name, value in found.items()}
