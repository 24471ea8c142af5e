"""Goods to lay on a ground, made from photos: printed packages, and things of any shape. Each is uint8 (H, W, 4)."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from copydetect.augment.canvas import Rng, any_colour, between, plain_colour, words
from copydetect.augment.fonts import DISPLAY, any_face, sized
from copydetect.augment.sample_floors import clouds

_SIDE = 620


def printed_face(artwork: np.ndarray, rng: Rng, flavour: np.ndarray | None = None) -> np.ndarray:
    """A cover or a carton's face. With the same `rng`, a `flavour` has that picture and other colours in one part."""
    width = round(_SIDE * rng.uniform(0.55, 1))
    face = Image.fromarray(cv2.resize(artwork, (width, _SIDE), interpolation=cv2.INTER_CUBIC))
    pen = ImageDraw.Draw(face)
    for top in (0, rng.uniform(0.6, 0.9)):
        if rng.random() < 0.6:
            pen.rectangle((0, top * _SIDE, width, (top + rng.uniform(0.08, 0.4)) * _SIDE), plain_colour(rng))
    for line in range(between(rng, 2, 7)):
        font = sized(
            any_face(rng, DISPLAY, bold=True), _SIDE / (rng.uniform(6, 12) if line < 2 else rng.uniform(16, 40))
        )
        place = width * rng.uniform(0.35, 0.65), _SIDE * rng.uniform(0.05, 0.95)
        text = words(rng, between(rng, 5, 11) if line < 2 else between(rng, 12, 30))
        pen.text(place, text, any_colour(rng) if rng.random() < 0.6 else plain_colour(rng), font, "mm")
    top, tall = between(rng, 0.2 * _SIDE, 0.45 * _SIDE), between(rng, 0.35 * _SIDE, 0.55 * _SIDE)
    pixels = np.array(face)
    if flavour is not None:
        pixels = np.roll(pixels, int(flavour[0, 0, 0]) % 3, axis=2)
        pixels[top : top + tall] = cv2.resize(flavour, (width, tall))
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)


def cut_out(photo: np.ndarray, rng: Rng) -> np.ndarray:
    """The middle of a photo, in an uneven outline."""
    height, width = photo.shape[:2]
    middle = cv2.resize(photo[height // 7 : -height // 7, width // 7 : -width // 7], (_SIDE, _SIDE))
    y, x = np.abs(np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j].astype(np.float32))
    reach = np.maximum(x / rng.uniform(0.55, 0.9), y / 0.9) * 0.6 + np.hypot(x, y) * 0.4
    inside = (reach + rng.uniform(0.03, 0.14) * clouds(rng, 6, _SIDE) < 0.95) & (np.maximum(x, y) < 0.99)
    return np.dstack([middle, inside.astype(np.uint8) * 255])


def catalogue_picture(goods: np.ndarray, rng: Rng) -> np.ndarray:
    """The goods as a shop lists them: flat, evenly lit, and alone."""
    cover = goods[..., 3].astype(np.float32) / 255
    alone = cv2.blendLinear(goods[..., :3].copy(), np.full_like(goods[..., :3], 255), cover, 1 - cover)
    margin = between(rng, 10, 120) * (rng.random() < 0.35)
    alone = cv2.copyMakeBorder(alone, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    scale = between(rng, 380, 700) / max(alone.shape)
    return cv2.resize(alone, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
