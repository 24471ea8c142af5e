"""Fits a scale and a shift to pairs of boxes, most of which may be wrong, for many sheets at once."""

import numpy as np

_HYPOTHESES = 8  # a sheet's likeliest pairs, each of which gives a scale and a shift by itself
_SCALES = 0.15, 4  # from a sheet in a screenshot, to the original of a thumbnail
# An inlier's middle is out by at most some pixels and a share of its distance, and its scale by a share.
_PIXELS, _OF_DISTANCE, _OF_SCALE = 4, 0.05, 0.15
_REFITS = 4


def register(boxes: np.ndarray, matches: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The (N, 4) `boxes`, each sheet's moved as one on to its `matches`. `counts` has each sheet's number."""
    present = np.arange(counts.max()) < counts[:, None]

    def by_sheet(values: np.ndarray, padding: float = 1) -> np.ndarray:
        table = np.full(present.shape, padding, values.dtype)
        table[present] = values
        return table

    # A point is a complex number.
    start, end = (by_sheet((one[:, 0] + one[:, 2] + 1j * (one[:, 1] + one[:, 3])) / 2) for one in (boxes, matches))
    widths = by_sheet(boxes[:, 2] - boxes[:, 0])
    scales = by_sheet(matches[:, 2] - matches[:, 0]) / widths
    prior = by_sheet(weights, 0) * ((scales > _SCALES[0]) & (scales < _SCALES[1]))

    weights = inliers = prior * _consensus(start, end, scales, prior)
    for refit in range(_REFITS):
        scale, shift = _least_squares(start, end, widths, scales, weights)
        errors = np.abs(scale * start + shift - end) + np.abs(scales - scale) * widths / 2
        # Once the fit is close, the pairs that one hypothesis was too rough for may join it.
        weights = prior / (1 + errors**2) ** 2 if refit else inliers / (1 + errors**2)
    shifts = np.repeat(np.hstack([shift.real, shift.imag] * 2), counts, axis=0)
    return (boxes * np.repeat(scale, counts, axis=0) + shifts).astype(np.float32)


def _consensus(start: np.ndarray, end: np.ndarray, scales: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A (sheets, pairs) mask of the inliers of each sheet's best hypothesis."""
    sheets = np.arange(len(start))
    tried = sheets[:, None], np.argsort(-weights, axis=1)[:, :_HYPOTHESES], None
    expected = (start[:, None] - start[tried]) * scales[tried]
    inliers = np.abs(end[:, None] - end[tried] - expected) < _PIXELS + _OF_DISTANCE * np.abs(expected)
    inliers &= np.abs(scales[:, None] - scales[tried]) < _OF_SCALE * scales[:, None]
    return inliers[sheets, (inliers * weights[:, None]).sum(2).argmax(1)]


def _least_squares(
    start: np.ndarray, end: np.ndarray, widths: np.ndarray, scales: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sheet's scale and shift, as (sheets, 1). The widths count too, so that one pair is enough."""

    def mean(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(1, keepdims=True)

    weights = weights + 1e-12
    weights /= weights.sum(1, keepdims=True)
    before, after, spread = start - mean(start), end - mean(end), widths**2 / 8
    scale = mean((before.conj() * after).real + spread * scales) / mean(np.abs(before) ** 2 + spread)
    return scale, mean(end) - scale * mean(start)
