"""Maps of a pair's canvas: where the two pictures agree, where they contradict each other, and what only one shows.

Each map is float32 (CELLS, CELLS), within about −2 to 2. `inner` and `outer` are the overlay's two pictures.
"""

from collections.abc import Callable

import cv2
import numpy as np

from copydetect.decision.overlay import COARSE, Layer, Overlay
from copydetect.embedding.restore import flat_blocks, local_contrast, prepare, stretched
from copydetect.locator.quads import UNIT, project

CELLS = 32
Maps = dict[str, np.ndarray]
LocalFeatures = Callable[[np.ndarray], np.ndarray]  # a prepared (H, W, 3) picture to (h, w, C)

_NOISE, _INK = 0.5, 30.0  # squared grey levels of fine detail: what any camera adds, and what a stroke has
_QUANTILES = (0.005, 0.02, 0.08, 0.25, 0.5)


def pixel_maps(overlay: Overlay, local_features: LocalFeatures) -> tuple[Maps, dict[str, float]]:
    """The maps, and a few figures that sum up the finest of them."""
    layers = overlay.inner, overlay.outer
    small = [_resized(layer.pixels, COARSE) for layer in layers]
    restored = [stretched(pixels) for pixels in small]
    gains = [float((after.std() + 0.1) / (before.std() + 0.1)) for before, after in zip(small, restored, strict=True)]
    shown = [layer.mask(UNIT[None], COARSE) for layer in layers]
    both = cv2.erode(shown[0] * shown[1], np.ones((3, 3)))
    maps = {"inner_shown": _resized(shown[0], CELLS), "outer_shown": _resized(shown[1], CELLS)}

    fine = [_grey(layer.pixels) * gain for layer, gain in zip(layers, gains, strict=True)]
    ink, figures = _ink(fine[0], fine[1], both)
    first, second = (_grey(pixels) * gain for pixels, gain in zip(small, gains, strict=True))
    for side in (COARSE, COARSE // 2, COARSE // 4):
        maps |= _band(str(side), _resized(first, side), _resized(second, side))

    # Optical flow lays second shots over each other, which no flat transform does.
    flow = _flow(first, second)
    sources = flow + np.dstack(np.meshgrid(*[np.arange(COARSE, dtype=np.float32)] * 2))
    second, small[1], restored[1] = (
        cv2.remap(pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        for pixels in (second, small[1], restored[1])
    )
    maps["flow"] = np.log1p(np.linalg.norm(_resized(flow, CELLS), axis=2)) / 2
    for side in (COARSE, COARSE // 2):
        maps[f"flowed_{side}"] = _band("", _resized(first, side), _resized(second, side))["agreement_"]
    maps |= _colours(small, _resized(both, 2 * CELLS) > 0.99) | _likeness(restored, local_features)
    for name, layer in zip(("inner", "outer"), layers, strict=True):
        figures[f"{name}_flat"] = float(
            flat_blocks(cv2.cvtColor(_resized(layer.photo.pixels, 192), cv2.COLOR_RGB2GRAY)).mean()
        )
        figures[f"{name}_shared"] = layer.shared
    return maps | ink, figures


def point_map(layer: Layer, points: np.ndarray) -> np.ndarray:
    """How thickly these points of the layer's photo lie."""
    x, y = project(layer.to_canvas, points).T
    counts = np.histogram2d(y, x, CELLS, [(0, 1), (0, 1)])[0].astype(np.float32)
    return np.log1p(4 * cv2.GaussianBlur(counts, (3, 3), 0))


def _resized(pixels: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _products(first: np.ndarray, second: np.ndarray, shrink: int) -> list[np.ndarray]:
    """The local means of xy, xx and yy, where x and y are the two pictures' finest detail."""
    x, y = (cv2.GaussianBlur(grey, (3, 3), 0.6) - cv2.GaussianBlur(grey, (9, 9), 1.8) for grey in (first, second))
    size = first.shape[1] // shrink, first.shape[0] // shrink
    return [cv2.resize(product, size, interpolation=cv2.INTER_AREA) for product in (x * y, x * x, y * y)]


def _band(name: str, first: np.ndarray, second: np.ndarray) -> Maps:
    products = _products(first, second, len(first) // CELLS)
    if len(first) < 4 * CELLS:  # too few pixels in a cell
        products = [cv2.GaussianBlur(product, (3, 3), 0) for product in products]
    return _compared(name, *products)


def _compared(name: str, xy: np.ndarray, xx: np.ndarray, yy: np.ndarray) -> Maps:
    return {
        f"agreement_{name}": xy / np.sqrt((xx + _NOISE / 10) * (yy + _NOISE / 10)),
        f"inner_detail_{name}": np.log(xx + _NOISE / 10) / 4,
        f"outer_detail_{name}": np.log(yy + _NOISE / 10) / 4,
    }


def _ink(first: np.ndarray, second: np.ndarray, both: np.ndarray) -> tuple[Maps, dict[str, float]]:
    """At the pictures' own resolution, in windows of about a letter: other details, or a mark that only one has."""
    products = _products(first, second, 4)
    maps = _compared("fine", *(_resized(product, CELLS) for product in products))
    xy, xx, yy = (cv2.blur(product, (2, 2)) for product in products)
    xx, yy = np.maximum(xx, 0), np.maximum(yy, 0)  # running sums round to just under 0
    both = cv2.erode(cv2.resize(both, xy.shape[::-1], interpolation=cv2.INTER_NEAREST), np.ones((3, 3)))
    correlation = xy / np.sqrt((xx + _NOISE) * (yy + _NOISE))
    least = np.minimum(xx, yy)
    inked = both * least / (least + _INK)
    balance = np.sqrt(((xx * inked).sum() + 1) / ((yy * inked).sum() + 1))  # one may be the softer all over
    xx, yy = xx / balance, yy * balance
    ranked = np.quantile(correlation[inked > 0.4], _QUANTILES) if (inked > 0.4).any() else np.zeros(len(_QUANTILES))
    found = {
        "contradiction": inked * (1 - correlation).clip(0, 1),
        "only_inner": both * np.maximum(xx - 4 * yy, 0) / (xx + _INK),
        "only_outer": both * np.maximum(yy - 4 * xx, 0) / (yy + _INK),
    }
    reach = np.ones([-(-side // CELLS) for side in xy.shape])
    for name, values in found.items():
        maps[f"most_{name}"] = cv2.resize(
            cv2.dilate(values, reach), (CELLS, CELLS), interpolation=cv2.INTER_NEAREST_EXACT
        )
    maps["contradiction"] = 2 * np.sqrt(_resized(found["contradiction"], CELLS))
    figures = {f"ink_{share}": float(value) for share, value in zip(_QUANTILES, ranked, strict=True)}
    return maps, figures | {"inked": float(inked.mean() ** 0.5), "ink_balance": float(np.log(balance))}


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    flow.setFinestScale(1)
    flow.setVariationalRefinementIterations(2)
    one, other = (cv2.convertScaleAbs(local_contrast(grey, 15, floor=3) * 36 + 128) for grey in (first, second))
    return flow.calc(one, other, None)  # type: ignore[call-overload]


def _colours(pictures: list[np.ndarray], both: np.ndarray) -> Maps:
    """`colour_left` is what remains once one change of colour all over is allowed for."""
    first, second = (_resized(pixels, 2 * CELLS).astype(np.float32) / 255 for pixels in pictures)
    lab = [cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab) for pixels in (first, second)]
    maps = {"tint_gap": np.log1p(np.linalg.norm((lab[0] - lab[1])[..., 1:], axis=2)) / 2}
    for name, own, source, target in (("inner", lab[0], second, first), ("outer", lab[1], first, second)):
        terms, wanted = np.dstack([source, np.ones_like(source[..., 0])]).reshape(-1, 4), target.reshape(-1, 3)
        weights = both.reshape(-1, 1).astype(np.float32)
        for _ in range(4):
            mapping = np.linalg.solve(terms.T @ (terms * weights) + 1e-3 * np.eye(4), terms.T @ (wanted * weights))
            left = np.abs(terms @ mapping - wanted).sum(1, keepdims=True)
            weights = both.reshape(-1, 1) / (1 + (left / (np.median(left) + 0.01)) ** 2)
        maps[f"{name}_colour_left"] = np.log1p(left.reshape(both.shape) / (target.std() + 0.02) * 8)
        maps[f"{name}_lightness"] = own[..., 0] / 50 - 1
        maps[f"{name}_chroma"] = np.log1p(np.linalg.norm(own[..., 1:], axis=2)) / 2
    return {name: _resized(values.astype(np.float32), CELLS) for name, values in maps.items()}


def _likeness(pictures: list[np.ndarray], local_features: LocalFeatures) -> Maps:
    """By the cells of a network, which forgive a change of viewpoint: in one place, nearby, and anywhere at all."""
    grids = [local_features(prepare(_resized(pixels, COARSE // 2))) for pixels in pictures]
    side = len(grids[0])
    cells = np.stack(grids).reshape(2, side * side, -1)
    cells = (cells - cells.mean((0, 1))) / (cells.std((0, 1)) + 0.3 * cells.std() + 1e-6)
    cells /= np.maximum(np.linalg.norm(cells, axis=2, keepdims=True), 1e-6)
    likeness = cells[0] @ cells[1].T
    rows, columns = np.divmod(np.arange(side * side), side)
    near = (np.abs(rows[:, None] - rows) <= 2) & (np.abs(columns[:, None] - columns) <= 2)
    found = {
        "alike": likeness.diagonal(),
        "alike_nearby": np.where(near, likeness, -1).max(1),
        "inner_alike_anywhere": likeness.max(1),
        "outer_alike_anywhere": likeness.max(0),
    }
    return {name: cv2.resize(2 * values.reshape(side, side) - 1, (CELLS, CELLS)) for name, values in found.items()}
