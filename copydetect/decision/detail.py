"""How well the finest detail of two aligned grey pictures agrees, place by place."""

import cv2
import numpy as np

CELLS = 32
Maps = dict[str, np.ndarray]
NOISE = 0.5  # squared grey levels of fine detail that any camera adds


def resized(pixels: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


def products(first: np.ndarray, second: np.ndarray, shrink: int) -> list[np.ndarray]:
    """The local means of xy, xx and yy, where x and y are the two pictures' finest detail."""
    x, y = (cv2.GaussianBlur(grey, (3, 3), 0.6) - cv2.GaussianBlur(grey, (9, 9), 1.8) for grey in (first, second))
    size = first.shape[1] // shrink, first.shape[0] // shrink
    return [cv2.resize(product, size, interpolation=cv2.INTER_AREA) for product in (x * y, x * x, y * y)]


def compared(name: str, xy: np.ndarray, xx: np.ndarray, yy: np.ndarray) -> Maps:
    return {
        f"agreement_{name}": xy / np.sqrt((xx + NOISE / 10) * (yy + NOISE / 10)),
        f"inner_detail_{name}": np.log(xx + NOISE / 10) / 4,
        f"outer_detail_{name}": np.log(yy + NOISE / 10) / 4,
    }


def band(name: str, first: np.ndarray, second: np.ndarray) -> Maps:
    """Of two square pictures."""
    found = products(first, second, len(first) // CELLS)
    if len(first) < 4 * CELLS:  # too few pixels in a cell
        found = [cv2.GaussianBlur(product, (3, 3), 0) for product in found]
    return compared(name, *found)
