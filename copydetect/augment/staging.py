"""A simulated camera: goods are laid on a ground, and shot from somewhere, in some light."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from copydetect.augment.canvas import Edited, Rng, between, blank
from copydetect.augment.sample_floors import SIDE, clouds, colour, draw_floor, shade
from copydetect.augment.table6 import mix, noise, saturate
from copydetect.locator.quads import between_quads, corners, project

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)


@dataclass(frozen=True)
class Placing:
    """Where goods lie on a ground that spans −1 to 1. `half` is half their longer side, and `turn` is in radians.

    A photo of them shows at least `least_view` of the ground.
    """

    centre: tuple[float, float]
    half: float
    turn: float
    least_view: float = 0.35

    @classmethod
    def anywhere(cls, rng: Rng, largest: float = 0.62) -> Self:
        x, y = rng.normal(0, 0.04, 2).tolist()
        return cls((x, y), largest * rng.uniform(0.55, 1), rng.normal(0, 0.1 if rng.random() < 0.7 else 0.6))

    def nudged(self, rng: Rng, by: float) -> Self:
        x, y = (self.centre + rng.normal(0, by, 2)).tolist()
        return replace(self, centre=(x, y), turn=self.turn + rng.normal(0, 3 * by))

    def outline(self, width: int, height: int) -> np.ndarray:
        return turned(_CORNERS * (width, height) / max(width, height) * self.half, self.turn) + self.centre


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def any_ground(photo: np.ndarray, rng: Rng) -> np.ndarray:
    """A place, as uint8 (SIDE, SIDE, 3): the photo, perhaps out of focus; a drawn floor; or a desk with clutter."""
    kind = rng.random()
    if kind < 0.55:
        ground = cv2.resize(photo, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        return cv2.GaussianBlur(ground, (0, 0), rng.uniform(1.5, 5)) if kind < 0.15 else ground
    if kind < 0.75:
        return draw_floor(between(rng, 0, 1 << 20), rng)
    desk, depth = bare_desk(rng, rng), between(rng, SIDE / 4, SIDE / 2.5)
    desk[:depth] = cv2.resize(photo, (SIDE, SIDE))[:depth]
    return np.ascontiguousarray(np.rot90(desk, between(rng, 0, 3)))


def bare_desk(style: Rng, patch: Rng) -> np.ndarray:
    """A ground that shows no place. Desks of one `style` have one colour."""
    desk = blank(SIDE, SIDE, colour(style, (0, 0.3), (0.1, 0.95)))
    grain = clouds(patch, (between(style, 100, 300), between(style, 6, 300)))
    return shade(desk, 1 + 0.04 * clouds(patch, 4) + style.uniform(0, 0.04) * grain)


def shoot(
    ground: np.ndarray, goods: np.ndarray, placing: Placing, rng: Rng, side: int = 640, boldness: float = 1
) -> np.ndarray:
    """A photo of RGBA `goods` on the ground. They stand above it, so they shift against it with the viewpoint.

    With more `boldness`, the camera leans and turns further.
    """
    aspect = (0.75, 0.75, 1.0, 1 / 0.75, 0.56)[between(rng, 0, 4)]
    size = round(side * min(aspect, 1)), round(side / max(aspect, 1))
    outline = placing.outline(*goods.shape[1::-1])
    snug = np.max(np.abs(turned(outline, -placing.turn)).max(0) / (np.array(size) / side))
    half = np.array(size) / side * np.clip(snug * rng.uniform(1.0, 1.55), placing.least_view, 0.95)
    lean = (rng.normal(0, 0.04 if rng.random() < 0.5 else 0.13, 2) * boldness).clip(-0.25, 0.25)
    seen = _CORNERS * half * (1 + _CORNERS @ lean)[:, None]
    seen = turned(seen, placing.turn * rng.random() + rng.normal(0, 0.1) * boldness**2) + rng.normal(0, 0.04, 2)
    camera = between_quads(seen, corners(*size))

    on_ground = between_quads(corners(*ground.shape[1::-1]), project(camera, _CORNERS))
    pixels = cv2.warpPerspective(ground, on_ground, size, borderMode=cv2.BORDER_REFLECT)
    pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 1.3))
    raised = project(camera, outline + lean * rng.uniform(0, 0.25))
    scale = min(1, 1.3 * np.ptp(raised, axis=0).max() / max(goods.shape))
    goods = cv2.resize(goods, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    laid = cv2.warpPerspective(goods, between_quads(corners(*goods.shape[1::-1]), raised), size)
    cover = laid[..., 3].astype(np.float32) / 255
    shadow = cv2.blur(np.roll(cover, rng.integers(-9, 10, 2), (0, 1)), (between(rng, 5, 25),) * 2)
    face = lit(cv2.cvtColor(laid, cv2.COLOR_RGBA2RGB), rng, glare=rng.uniform(0, 130) * (rng.random() < 0.6))
    pixels = cv2.blendLinear(face, shade(pixels, 1 - rng.uniform(0.1, 0.6) * shadow), cover, 1 - cover)
    return exposed(bent(pixels, rng, rng.uniform(0, 0.002)), rng)


def second_shot(photo: np.ndarray, rng: Rng) -> np.ndarray:
    """What a camera a little to one side might have seen: all that is nearer, which is the middle, moves further."""
    height, width = photo.shape[:2]
    y, x = np.mgrid[-1:1:48j, -1:1:48j].astype(np.float32)
    edge = np.hypot(x / rng.uniform(0.35, 0.7), y / rng.uniform(0.4, 0.8)) + 0.15 * clouds(rng, 5, 48)
    depth = 1 / (1 + np.exp(np.minimum((edge - 1) * 14, 30))) * rng.uniform(0.3, 1) + 0.3 * clouds(rng, 7, 48)
    parallax = depth[..., None] * rng.uniform(0.008, 0.05) * turned(np.array([1.0, 0]), rng.uniform(0, 7))
    boldness = rng.uniform(0.5, 2)
    lean = rng.normal(0, 0.07 * boldness, 2).clip(-0.25, 0.25)
    seen = _CORNERS * rng.uniform(0.55, 0.95) * (1 + _CORNERS @ lean)[:, None]
    parallax *= boldness
    seen = turned(seen, rng.normal(0, 0.15 * boldness**2)) + rng.normal(0, 0.06, 2)
    points = project(between_quads(_CORNERS, seen), np.dstack([x, y]).reshape(-1, 2)).reshape(48, 48, 2) + parallax
    sources = cv2.resize(((points + 1) / 2 * (width, height)).astype(np.float32), (width, height))
    moved = cv2.remap(photo, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]
    return exposed(lit(moved, rng, glare=rng.uniform(0, 40)), rng)


def scanned(sheet: np.ndarray, rng: Rng) -> np.ndarray:
    """A sheet as a scanner gives it: a little askew, unevenly faded, on tinted paper."""
    margins = (rng.uniform(0, 0.12, 4) * sheet.shape[1]).astype(int).tolist()
    lid = (255, 255, 255) if rng.random() < 0.7 else (between(rng, 20, 230),) * 3
    paper = mix(sheet, np.diag(rng.uniform(0.9, 1) * rng.uniform(0.97, 1, 3)))
    page = cv2.copyMakeBorder(paper, *margins, cv2.BORDER_CONSTANT, value=lid)  # type: ignore[call-overload]
    size = page.shape[1::-1]
    askew = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.normal(0, 0.8), 1)
    page = bent(cv2.warpAffine(page, askew, size, borderValue=lid), rng, rng.uniform(0, 0.001))
    fading = rng.uniform(0.6, 1) + 0.1 * clouds(rng, 9, 64)
    wear = cv2.resize(fading, size) + rng.uniform(0, 0.15) * rng.standard_normal(size[::-1], np.float32)
    return cv2.GaussianBlur(255 - shade(255 - page, wear), (0, 0), rng.uniform(0.3, 0.9))


def till_printed(sheet: np.ndarray, rng: Rng) -> np.ndarray:
    """A till's paper feeds unevenly and curls, and its head prints some columns faintly."""
    height, width = sheet.shape[:2]
    feed = cv2.resize(clouds(rng, (between(rng, 4, 40), 2), 128), (width, height)) * rng.uniform(0, 0.006) * width
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    fed = cv2.remap(sheet, x, (y + feed).astype(np.float32), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    heat = 1 - rng.uniform(0, 0.7) * rng.random((1, width), np.float32) ** 2
    ink = shade(255 - bent(fed, rng, rng.uniform(0, 0.008)), heat.repeat(height, 0))
    return 255 - (cv2.dilate(ink, np.ones((2, 2))) if rng.random() < 0.4 else ink)


def creased(sheet: np.ndarray, rng: Rng) -> np.ndarray:
    """A sheet that has been in a pocket, as RGBA goods."""
    folds = 0.93 + rng.uniform(0, 0.1) * np.tanh(4 * np.abs(clouds(rng, (between(rng, 3, 8), 4), 192))) - 0.05
    paper = shade(bent(sheet, rng, rng.uniform(0, 0.003)), cv2.resize(folds, sheet.shape[1::-1]))
    return cv2.cvtColor(paper, cv2.COLOR_RGB2RGBA)


def bent(pixels: np.ndarray, rng: Rng, share: float) -> np.ndarray:
    height, width = pixels.shape[:2]
    sources = cv2.resize(np.dstack([clouds(rng, 4, 32), clouds(rng, 4, 32)]) * (share * width), (width, height))
    sources[..., 0] += np.arange(width, dtype=np.float32)
    sources[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(pixels, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


def lit(pixels: np.ndarray, rng: Rng, glare: float) -> np.ndarray:
    size = pixels.shape[1::-1]
    light = cv2.resize(rng.uniform(0.8, 1.05) + rng.uniform(0.02, 0.1) * clouds(rng, between(rng, 2, 5), 32), size)
    shine = (np.clip(clouds(rng, between(rng, 3, 9), 64) - 0.7, 0, 1.5) * glare).astype(np.uint8)
    return cv2.add(shade(pixels, light), cv2.cvtColor(cv2.resize(shine, size), cv2.COLOR_GRAY2RGB))


def exposed(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """Each camera has its own white balance, curve, sharpness and noise."""
    warmth = rng.normal(0, 0.07)
    balance = np.array([1 + warmth, 1 + rng.normal(0, 0.02), 1 - warmth]) * rng.uniform(0.85, 1.12)
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.15)) * balance
    pixels = cv2.LUT(saturate(pixels, rng.uniform(0.75, 1.2)), (levels.clip(0, 1) * 255).astype(np.uint8)[None])
    soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.4))
    sharpness = rng.uniform(0, 1.5)
    picture = Edited.of(cv2.addWeighted(pixels, sharpness, soft, 1 - sharpness, 0))
    grain = rng.uniform(0.05, 0.5)
    return cv2.addWeighted(noise(picture, rng, lambda: pixels).pixels, grain, picture.pixels, 1 - grain, 0)
