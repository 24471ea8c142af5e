"""The colour curves and the uneven light that turn one picture into another."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d

Spots = tuple[np.ndarray, np.ndarray]  # rows and columns

_BLOWN = 253  # a level that may have been clipped
_FIELD = 24  # points a side at which the light is worked out
_BENDS = np.diag([0] * 3 + [1] * 6 + [0] + [1] * 16)  # the terms beyond a plain matrix and an offset
# How much they are held back, round by round. Free from the start, they would bend to fit a large stain.
_STIFFNESS = 1e4, 10, 0.1, 0.1


@dataclass(frozen=True, eq=False)
class Recolouring:
    """`weights` is (26, 3), for three powers of each channel, nine fields of added light, and eight of gain.

    `error` is the mean that is left, as a share of the target's own spread.
    """

    weights: np.ndarray
    error: float

    @classmethod
    def fit(cls, source: np.ndarray, target: np.ndarray, sample: Spots) -> Self:
        """From uint8 (H, W, 3) to another. What it can't explain, such as a painted stain, has no say."""
        colours, wanted = source[sample] / 128 - 1, target[sample].astype(float)
        light, squares = _fields(*sample, source.shape), colours * colours
        terms = np.hstack([colours, squares, squares * colours, light, light[:, 1:] * colours.mean(1, keepdims=True)])
        unclipped = np.where(wanted.max(1) < _BLOWN, 1, 0.05)  # some say, or a white page would have no fit
        # Least squares would start by turning a white patch into what it covers, and every white thing with it.
        errors = np.linalg.norm(_levelled(source[sample], wanted) - wanted, axis=1)
        for stiffness in _STIFFNESS:
            # Geman and McClure's weights, at three times the usual error
            weighted = terms.T * (unclipped / (1 + (errors / (3 * np.median(errors) + 3)) ** 2) ** 2)
            ridge = stiffness * _BENDS + 1e-4 * np.eye(len(_BENDS))
            weights = np.linalg.solve(weighted @ terms + ridge, weighted @ wanted)
            errors = np.linalg.norm((terms @ weights).clip(0, 255) - wanted, axis=1)
        return cls(weights, float(errors.mean() / (np.linalg.norm(wanted.std(0)) + 1)))

    def apply(self, source: np.ndarray) -> np.ndarray:
        curves, added, gained = np.split(self.weights, [9, 18])
        rows, columns = np.indices((_FIELD, _FIELD))
        light = _fields(rows, columns, (_FIELD, _FIELD))
        result, gain = (
            cv2.resize(field.astype(np.float32), source.shape[1::-1])
            for field in (light @ added, light[..., 1:] @ gained)
        )
        colours = cv2.LUT(source, np.arange(256, dtype=np.float32) / 128 - 1)
        gain *= cv2.transform(colours, np.full((3, 3), 1 / 3))
        result += gain
        squares = colours * colours
        for power, matrix in zip((colours, squares, squares * colours), np.split(curves, 3), strict=True):
            result += cv2.transform(power, matrix.T)
        return cv2.convertScaleAbs(np.maximum(result, 0, out=result))


def _levelled(colours: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(N, 3) colours, with each channel's quartiles moved to those of `wanted`."""
    (low, middle, high), (to_low, to_middle, to_high) = np.quantile([colours, wanted], (0.25, 0.5, 0.75), 1).swapaxes(
        0, 1
    )
    return (colours - middle) * (to_high - to_low + 10) / (high - low + 10) + to_middle


def _fields(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(…, 9): smooth fields over a frame of `shape`, the first of them even."""
    return legvander2d((rows + 0.5) / shape[0] * 2 - 1, (columns + 0.5) / shape[1] * 2 - 1, (2, 2))
