"""Compares a pair's ink at the pictures' own resolution: other details, or a mark that only one has."""

from typing import NamedTuple

import cv2
import numpy as np

from copydetect.decision.detail import CELLS, NOISE, Maps, compared, products, resized
from copydetect.decision.overlay import Overlay

WINDOW = 4  # pixels from one to the next. Each spans twice that, which is about a letter
_INK = 30.0  # squared grey levels of fine detail that a stroke has
_QUANTILES = (0.005, 0.02, 0.08, 0.25, 0.5)
_ONE_SIDED = 0.15  # ink that only one picture has is more often a mark than a detail


class Ink(NamedTuple):
    """`doubt` says for each window how unlike the two `greys` are there."""

    maps: Maps
    figures: dict[str, float]
    greys: tuple[np.ndarray, np.ndarray]
    doubt: np.ndarray


def ink_of(overlay: Overlay) -> Ink:
    greys = overlay.inner.grey(overlay.inner.pixels), overlay.outer.grey(overlay.outer.pixels)
    fine = products(*greys, WINDOW)
    maps = compared("fine", *(resized(product, CELLS) for product in fine))
    xy, xx, yy = (cv2.blur(product, (2, 2)) for product in fine)
    xx, yy = np.maximum(xx, 0), np.maximum(yy, 0)  # running sums round to just under 0
    both = cv2.erode(cv2.resize(overlay.both, xy.shape[::-1], interpolation=cv2.INTER_NEAREST), np.ones((3, 3)))
    correlation = xy / np.sqrt((xx + NOISE) * (yy + NOISE))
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
    maps["contradiction"] = 2 * np.sqrt(resized(found["contradiction"], CELLS))
    figures = {f"ink_{share}": float(value) for share, value in zip(_QUANTILES, ranked, strict=True)}
    figures |= {"inked": float(inked.mean() ** 0.5), "ink_balance": float(np.log(balance))}
    return Ink(maps, figures, greys, found["contradiction"] + _ONE_SIDED * (found["only_inner"] + found["only_outer"]))
