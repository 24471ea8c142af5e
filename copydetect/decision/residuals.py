"""Explains one photo of a registered pair by the other, through blur, colour and light, and measures what is left.

Colour is compared at half the resolution, which is all that JPEG keeps of it, and fine detail in grey at the whole.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from copydetect.decision.recolouring import Recolouring, Spots
from copydetect.decision.registration import Registered

_GRAIN = 0.7  # pixels; finer detail than this doesn't survive resampling
_LINE = 11  # pixels; anything wider shows at half the resolution
_BLURS = 0.6, 0.9, 1.3, 1.9, 2.7, 4.0, 6.0  # pixels, to choose from
_TILE, _TILES = 32, 30  # the width and the number of the tiles on which blur is measured
_SPECK = 0.012  # of the frame: averaging over this much cancels noise and slight shifts, and leaves a small spot
_SOFT = 0.08  # of the frame: glare and shadows fade in over more than this
_NEIGHBOURHOOD = 0.2  # of the frame: wide enough that a spot or a word doesn't set its own allowance
# A difference counts once it passes both. They come from a sweep over painted and unpainted copies of real photos.
_FAINTEST = 11  # levels
_TIMES_USUAL = 8  # times this pair's median difference at edges of that height
_TO_LUMA_AND_CHROMA = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]])


@dataclass(frozen=True, eq=False)
class Residuals:
    """Maps at half the pair's resolution.

    `excess` is the difference, in units of what copying can cause there, and `abrupt` the part that no soft light
    explains. `seen` is one photo, and `expected` the other made to look like it. `blur` is by how many pixels
    A is the more blurred, and `recolouring` by how many levels the colours were moved.
    """

    excess: np.ndarray
    abrupt: np.ndarray
    seen: np.ndarray
    expected: np.ndarray
    blur: float
    recolouring: float


def residuals(both: Registered) -> Residuals:
    shared = both.shared[::2, ::2]
    greys, halves = [_grey(both.a), _grey(both.b)], [cv2.pyrDown(both.a), cv2.pyrDown(both.b)]
    blur = _blur_between(greys[0], greys[1], both.shared)
    for side, sigma in enumerate((max(-blur, 0), max(blur, 0))):
        greys[side], halves[side] = _blurred(greys[side], np.hypot(_GRAIN, sigma)), _blurred(halves[side], sigma / 2)

    # A photo that has lost its colour or its highlights can be explained by the other, but can't explain it.
    sample = _sample(shared, 1500)
    fits = [Recolouring.fit(halves[side], halves[1 - side], sample) for side in (0, 1)]
    source = int(fits[1].error < fits[0].error)
    seen, expected = halves[1 - source], fits[source].apply(halves[source])

    left = cv2.transform(cv2.subtract(seen, expected, dtype=cv2.CV_16S), _TO_LUMA_AND_CHROMA)
    left = cv2.copyTo(left, shared.astype(np.uint8))
    left = cv2.blur(left, (int(_SPECK * max(shared.shape)) | 1,) * 2)
    width = int(_SOFT * max(shared.shape)) | 1
    whole, abrupt = _largest(left), _largest(left - cv2.blur(left, (width, width)))
    allowed = _allowed(whole, np.minimum(_largest(_edges(seen)), _largest(_edges(expected))), shared)

    toned = cv2.LUT(greys[source], _tone_curve(_grey(halves[source])[sample], _grey(expected)[sample]))
    fine = _fine_excess(greys[1 - source], toned, both.shared)
    excess, abrupt = (np.maximum(size / allowed, fine) * shared for size in (whole, np.minimum(whole, abrupt)))
    recolouring = np.quantile(cv2.absdiff(expected[sample], halves[source][sample]).max(1), 0.9)
    return Residuals(excess, abrupt, seen, expected, blur, float(recolouring))


def _fine_excess(seen: np.ndarray, expected: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Differences in lines too thin for half the resolution, such as a crack's or a digit's."""
    left = cv2.subtract(seen, expected, dtype=cv2.CV_16S)
    size = cv2.convertScaleAbs(left - cv2.blur(left, (_LINE, _LINE)))
    size, edges = (
        cv2.dilate(layer, np.ones((2, 2)), anchor=(0, 0))[::2, ::2]
        for layer in (size, np.minimum(_edges(seen), _edges(expected)))
    )
    return size / _allowed(size, edges, shared[::2, ::2])


def _allowed(size: np.ndarray, edges: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """How large a difference copying can cause at each pixel, going by the differences in the rest of this pair."""
    sample = _sample(shared, 5000)
    sizes, heights = size[sample], np.maximum(edges[sample], 1)
    steepest = heights >= np.quantile(heights, 0.95)
    # Moiré has a large median but no tail, so it is judged by its peaks: those of noise are four times its median.
    noise = min(np.median(sizes), np.quantile(sizes, 0.95) / 4) + 0.5
    slope = np.median(sizes[steepest] / heights[steepest])
    usual = cv2.LUT(edges, np.hypot(noise, slope * np.arange(256)).astype(np.float32))
    # Moiré and lost texture come in patches. Sixteenths, because only uint8 has a wide median filter.
    few = np.s_[:: 1 + size.shape[0] // 64, :: 1 + size.shape[1] // 64]
    ratio = cv2.convertScaleAbs(np.where(shared[few], size[few] / usual[few], 1), alpha=16)
    around = cv2.medianBlur(ratio, int(_NEIGHBOURHOOD * max(ratio.shape)) | 1).astype(np.float32)
    around /= max(16.0, float(np.median(around)))
    usual *= cv2.resize(_TIMES_USUAL * around.clip(1, 2), size.shape[::-1])  # at most twice, or a large stain hides
    return np.maximum(usual, _FAINTEST)


def _blur_between(a: np.ndarray, b: np.ndarray, shared: np.ndarray) -> float:
    """The Gaussian that makes B's edges most like A's, in pixels; negative if it is A that needs it."""
    points = np.column_stack(_sample(shared, 10 * _TILES))[:, ::-1].tolist()
    tiles = np.array([[cv2.getRectSubPix(one, (_TILE, _TILE), point) for point in points] for one in (a, b)])
    middle = np.s_[..., _TILE // 4 : -_TILE // 4, _TILE // 4 : -_TILE // 4]
    tiles = tiles[:, np.argsort(np.ptp(tiles[middle], axis=(2, 3)).min(0))[-_TILES:]].astype(np.float32)

    def detail(side: int, sigma: float) -> np.ndarray:
        smooth = _blurred(tiles[side].reshape(-1, _TILE), np.hypot(2 * _GRAIN, sigma))
        bends = cv2.Laplacian(smooth, cv2.CV_32F).reshape(-1, _TILE, _TILE)[middle]
        return bends / (np.linalg.norm(bends, axis=(1, 2), keepdims=True) + 1e-3)

    plain = detail(0, 0), detail(1, 0)
    best, most = 0.0, (plain[0] * plain[1]).sum()
    for side, sign in ((0, -1), (1, 1)):
        for sigma in _BLURS:
            alike = (detail(side, sigma) * plain[1 - side]).sum()
            if alike <= most:
                break
            best, most = sign * sigma, alike
    return best


def _tone_curve(levels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """uint8 (256,): the cubic that carries `levels` nearest to `wanted`, level beyond their range."""
    powers = np.vander(np.arange(256).clip(levels.min(), levels.max()) / 128 - 1, 4)
    return (powers @ np.linalg.lstsq(powers[levels], wanted, rcond=None)[0]).clip(0, 255).round().astype(np.uint8)


def _sample(shared: np.ndarray, count: int) -> Spots:
    """Up to `count` shared pixels: the same each time, and in no step with JPEG's blocks."""
    draws = np.random.default_rng(0).random((2, int(count * shared.size / np.count_nonzero(shared))))
    rows, columns = (draws * np.array(shared.shape)[:, None]).astype(int)
    kept = np.flatnonzero(shared[rows, columns])[:count]
    return rows[kept], columns[kept]


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _blurred(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma) if sigma else pixels


def _edges(pixels: np.ndarray) -> np.ndarray:
    """The height of the edge that each pixel lies on or beside."""
    return cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))


def _largest(layers: np.ndarray) -> np.ndarray:
    """uint8 (H, W): the greatest magnitude among three channels."""
    first, second, third = cv2.split(cv2.convertScaleAbs(layers))
    return np.maximum(np.maximum(first, second), third)
