"""Matches the cells of a small network's feature maps. It needs no keypoints, so no sharp detail."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from copydetect.embedding.restore import prepare
from copydetect.matching.interface import Matcher

# Two sizes, so that a crop finds its place in the whole.
_SIDES = (192, 128)
_SOFTNESS = 0.05


class Cells(NamedTuple):
    points: np.ndarray
    descriptors: np.ndarray  # float16 (N, C), of unit length
    spacing: float


class Dense(Matcher[Cells]):
    name = "dense"
    precise = False

    def __init__(self, local_features: Callable[[np.ndarray], np.ndarray]) -> None:
        """`local_features` turns a prepared (H, W, 3) view into (h, w, C) cells."""
        self._local_features = local_features

    def extract(self, pixels: np.ndarray) -> Cells:
        size = np.array(pixels.shape[1::-1])
        points, descriptors = [], []
        for side in _SIDES:
            maps = self._local_features(prepare(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)))
            # The outermost cells describe the padding, and would match any picture's.
            grid = np.stack(np.meshgrid(*[(np.arange(len(maps)) + 0.5) / len(maps)] * 2), -1)[1:-1, 1:-1]
            points.append(grid.reshape(-1, 2) * size - 0.5)
            descriptors.append(maps[1:-1, 1:-1].reshape(-1, maps.shape[-1]))
        cells = np.concatenate(descriptors)
        cells = (cells - cells.mean(0)) / (cells.std(0) + 0.3 * cells.std() + 1e-6)
        cells /= np.maximum(np.linalg.norm(cells, axis=1, keepdims=True), 1e-6)
        spacing = float(size.max() / len(points[0]) ** 0.5)
        return Cells(np.concatenate(points).astype(np.float32), cells.astype(np.float16), spacing)

    def match(self, a: Cells, b: Cells) -> tuple[np.ndarray, np.ndarray]:
        likeness = a.descriptors.astype(np.float32) @ b.descriptors.astype(np.float32).T
        nearest = likeness.argmax(1)
        best = likeness[np.arange(len(likeness)), nearest]
        kept = (best >= likeness.max(0)[nearest]) & (best > 0.45)
        # Between cells: the mean place of the best cell and its neighbours, each weighted by how well it matches.
        offsets = b.points - b.points[nearest[kept], None]
        near = np.maximum(np.abs(offsets[..., 0]), np.abs(offsets[..., 1])) < 1.6 * b.spacing
        weights = np.exp((likeness[kept] - best[kept, None]) / (2 * _SOFTNESS)) * near
        return a.points[kept], weights @ b.points / weights.sum(1, keepdims=True)
