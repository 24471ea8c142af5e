"""Whether two views show the same colours. Two flavours of one carton before one shelf differ in little else."""

import cv2
import numpy as np

from copydetect.matching.ensemble import Pool
from copydetect.matching.views import View

_SPOTS = 64  # a side
_NO_MATCHES = 20  # a difference in tint that only unrelated spots have


def colours(a: View, b: View, pool: Pool) -> dict[str, float]:
    """`palette` ignores where each colour lies. `spot_tint` is how much the most unlike of the inliers differ."""
    first, second = (cv2.calcHist([view.pixels[::4, ::4]], [0, 1, 2], None, [6] * 3, [0, 256] * 3) for view in (a, b))
    kept = pool.epipolar | pool.matches.inlier
    gaps = np.linalg.norm(_tints(a, pool.matches.a[kept]) - _tints(b, pool.matches.b[kept]), axis=1)
    return {
        "palette": float(np.sqrt(first * second).sum() / np.sqrt(first.sum() * second.sum())),
        "spot_tint": float(np.log1p(np.quantile(gaps, 0.85) if kept.any() else _NO_MATCHES)),
    }


def _tints(view: View, points: np.ndarray) -> np.ndarray:
    """(N, 2): Lab's a and b around each point."""
    small = cv2.cvtColor(cv2.resize(view.pixels, (_SPOTS, _SPOTS), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
    columns, rows = np.clip(points / view.size * _SPOTS, 0, _SPOTS - 1).astype(int).T
    return small[rows, columns, 1:].astype(np.float32)
