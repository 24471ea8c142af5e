"""Maps of a pair's canvas: where the two pictures agree, where they contradict each other, and what only one shows.

Each map is float32 (CELLS, CELLS), within about −2 to 2. `inner` and `outer` are the overlay's two pictures.
"""

from collections.abc import Callable

import cv2
import numpy as np

from copydetect.decision.detail import CELLS, Maps, band, resized
from copydetect.decision.overlay import COARSE, Layer, Overlay
from copydetect.embedding.restore import flat_blocks, local_contrast, prepare
from copydetect.locator.quads import project

LocalFeatures = Callable[[np.ndarray], np.ndarray]  # a prepared (H, W, 3) picture to (h, w, C)


def pixel_maps(overlay: Overlay, local_features: LocalFeatures) -> tuple[Maps, dict[str, float]]:
    """The maps, and two figures of each picture."""
    layers = overlay.inner, overlay.outer
    small, restored = [layer.small for layer in layers], [layer.restored for layer in layers]
    maps = {"inner_shown": resized(overlay.inner.shown, CELLS), "outer_shown": resized(overlay.outer.shown, CELLS)}
    first, second = (layer.grey(layer.small) for layer in layers)
    for side in (COARSE, COARSE // 2, COARSE // 4):
        maps |= band(str(side), resized(first, side), resized(second, side))

    # Optical flow lays second shots over each other, which no flat transform does.
    flow = _flow(first, second)
    sources = flow + np.dstack(np.meshgrid(*[np.arange(COARSE, dtype=np.float32)] * 2))
    second, small[1], restored[1] = (
        cv2.remap(pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        for pixels in (second, small[1], restored[1])
    )
    maps["flow"] = np.log1p(np.linalg.norm(resized(flow, CELLS), axis=2)) / 2
    for side in (COARSE, COARSE // 2):
        maps[f"flowed_{side}"] = band("", resized(first, side), resized(second, side))["agreement_"]
    maps |= _colours(small, resized(overlay.both, 2 * CELLS) > 0.99) | _likeness(restored, local_features)
    figures = {}
    for name, layer in zip(("inner", "outer"), layers, strict=True):
        figures[f"{name}_flat"] = float(
            flat_blocks(cv2.cvtColor(resized(layer.photo.pixels, 192), cv2.COLOR_RGB2GRAY)).mean()
        )
        figures[f"{name}_shared"] = layer.shared
    return maps, figures


def point_map(layer: Layer, points: np.ndarray) -> np.ndarray:
    """How thickly these points of the layer's photo lie."""
    x, y = project(layer.to_canvas, points).T
    counts = np.histogram2d(y, x, CELLS, [(0, 1), (0, 1)])[0].astype(np.float32)
    return np.log1p(4 * cv2.GaussianBlur(counts, (3, 3), 0))


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    flow.setFinestScale(1)
    flow.setVariationalRefinementIterations(2)
    one, other = (cv2.convertScaleAbs(local_contrast(grey, 15, floor=3) * 36 + 128) for grey in (first, second))
    return flow.calc(one, other, None)  # type: ignore[call-overload]


def _colours(pictures: list[np.ndarray], both: np.ndarray) -> Maps:
    """`colour_left` is what remains once one change of colour all over is allowed for."""
    first, second = (resized(pixels, 2 * CELLS).astype(np.float32) / 255 for pixels in pictures)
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
    return {name: resized(values.astype(np.float32), CELLS) for name, values in maps.items()}


def _likeness(pictures: list[np.ndarray], local_features: LocalFeatures) -> Maps:
    """By the cells of a network, which forgive a change of viewpoint: in one place, nearby, and anywhere at all."""
    grids = [local_features(prepare(resized(pixels, COARSE // 2))) for pixels in pictures]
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
