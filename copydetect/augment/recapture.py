"""What a screen or a printer makes of a photo, before a camera is pointed at it."""

import cv2
import numpy as np

from copydetect.augment.canvas import Rng, between
from copydetect.augment.sample_floors import clouds, shade
from copydetect.augment.staging import bent, exposed, lit, turned
from copydetect.augment.table6 import mix, saturate
from copydetect.locator.quads import between_quads, corners


def on_a_screen(photo: np.ndarray, room: np.ndarray, rng: Rng) -> np.ndarray:
    """Bright, bluish and clipped, with moiré and the room's reflection."""
    size = photo.shape[1::-1]
    cast = np.exp(rng.normal((-0.08, 0, 0.12), 0.08))
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0.1, 0.3)) * cast * rng.uniform(0.85, 1.5)
    shown = cv2.LUT(saturate(photo, rng.uniform(0.6, 1.5)), (levels.clip(0, 1) * 255).astype(np.uint8)[None])
    y, x = np.mgrid[: size[1], : size[0]].astype(np.float32)
    for _ in range(between(rng, 1, 2)):
        frequency, angle = np.exp(rng.uniform(-2.2, 0.9)), rng.uniform(0, np.pi)
        phase = frequency * (x * np.cos(angle) + y * np.sin(angle)) + cv2.resize(clouds(rng, 3, 32), size) * 9
        fringes = np.sin(phase[..., None].astype(np.float32) + np.arange(3, dtype=np.float32) * rng.choice([0, 2.1]))
        shown = (shown * (1 + rng.uniform(0, 0.16) * fringes)).clip(0, 255).astype(np.uint8)
    reflection = cv2.GaussianBlur(cv2.resize(room, size), (0, 0), rng.uniform(2, 9))
    return cv2.addWeighted(shown, 0.92, reflection, rng.uniform(0, 0.25), rng.uniform(0, 30))


def on_paper(photo: np.ndarray, rng: Rng) -> np.ndarray:
    """Dull, perhaps in grey, with the printer's grain and stripes, on a sheet that doesn't lie flat."""
    size = photo.shape[1::-1]
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0.15, 0.3) + rng.normal(0, 0.1, 3))
    inked = saturate(
        cv2.LUT(photo, (levels * 255).astype(np.uint8)[None]), rng.uniform(0.4, 1.1) * (rng.random() < 0.7)
    )
    inked = mix(cv2.GaussianBlur(inked, (0, 0), rng.uniform(0.4, 1.6)), np.eye(3) * rng.uniform(0.5, 0.85), 35)
    grain = cv2.GaussianBlur(rng.standard_normal(size[::-1], np.float32), (0, 0), 0.7) * rng.uniform(0, 0.25)
    stripes = cv2.resize(clouds(rng, (between(rng, 8, 90), 2), 192), size) * rng.uniform(0, 0.05)
    folds = np.tanh(4 * np.abs(clouds(rng, (between(rng, 3, 7), 4), 192))) * rng.uniform(0, 0.2) * (rng.random() < 0.4)
    return bent(shade(inked, 1 + grain + stripes - cv2.resize(folds, size)), rng, rng.uniform(0, 0.012))


def shot_closely(page: np.ndarray, picture: np.ndarray, rng: Rng) -> np.ndarray:
    """A photo of the page that is aimed at the (4, 2) outline of its `picture`, and may cut into that."""
    centre, half = picture.mean(0), np.ptp(picture, axis=0) / 2
    aspect = (0.75, 1 / 0.75, 0.56, half[0] / half[1], half[0] / half[1])[between(rng, 0, 4)]
    reach = np.array([aspect, 1]) * np.sqrt(half.prod() / aspect) * rng.uniform(0.7, 1.35)
    square = corners(2, 2) - 1
    seen = square * reach * (1 + square @ rng.normal(0, 0.06, 2))[:, None]
    seen = turned(seen, rng.normal(0, 0.06))
    size = tuple((reach / reach.max() * between(rng, 480, 900)).round().astype(int).tolist())
    camera = between_quads(seen + centre + rng.normal(0, 0.08, 2) * half, corners(*size))
    pixels = cv2.warpPerspective(page, camera, size, borderMode=cv2.BORDER_REPLICATE)
    pixels = cv2.GaussianBlur(pixels, (0, 0), np.exp(rng.uniform(-1, 0.9)))
    return exposed(lit(bent(pixels, rng, rng.uniform(0, 0.003)), rng, rng.uniform(0, 130) * (rng.random() < 0.5)), rng)
