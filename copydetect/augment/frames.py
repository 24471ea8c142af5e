"""Edits that set the photo into something larger: borders, collages, and photos of screens and prints."""

import cv2
import numpy as np

from copydetect.augment.canvas import Edited, Others, Rng, between, blank, plain_colour, words, write
from copydetect.augment.table6 import mix
from copydetect.locator.quads import between_quads, corners, warp


def filled(picture: Edited, width: int, height: int, rng: Rng) -> Edited:
    """Scaled to cover the box and cropped to it, or just squeezed into it."""
    if rng.random() < 0.3:
        return picture.resized(width, height)
    scale = max(width / picture.size[0], height / picture.size[1])
    picture = picture.resized(np.ceil(picture.size[0] * scale), np.ceil(picture.size[1] * scale))
    return picture.cropped((picture.size[0] - width) // 2, (picture.size[1] - height) // 2, width, height)


def _blurred(pixels: np.ndarray, width: int, height: int, detail: int) -> np.ndarray:
    return cv2.resize(cv2.GaussianBlur(cv2.resize(pixels, (detail, detail)), (0, 0), 1.5), (width, height))


def border(picture: Edited, rng: Rng, _: Others) -> Edited:
    """Bars, a mount, a caption, or the photo's own blur behind it."""
    width, height = picture.size
    across, down = rng.uniform(0.02, 0.45, 2) * [(1, 0), (0, 1), (0.5, 0.5)][between(rng, 0, 2)]
    left, top = round(width * across), round(height * down)
    size = width + 2 * left, height + 2 * top
    if rng.random() < 0.2:
        page = cv2.convertScaleAbs(_blurred(picture.pixels, *size, between(rng, 12, 48)), alpha=rng.uniform(0.5, 1))
    else:
        page = blank(*size, plain_colour(rng))
    if rng.random() < 0.3:
        left, top = between(rng, 0, 2 * left), between(rng, 0, 2 * top)
        for y in (top * 2 // 3, (top + height + size[1]) // 2):
            write(page, words(rng, 18), size[0] // 12, y, size[0] / 14, plain_colour(rng), bold=True)
    return picture.pasted(page, left, top)


def collage(picture: Edited, rng: Rng, others: Others) -> Edited:
    columns, rows = [(2, 1), (1, 2), (2, 2), (2, 2), (3, 1), (1, 3), (3, 2)][between(rng, 0, 6)]
    side = min(max(picture.size), 400) * rng.uniform(0.55, 1)
    aspect = picture.size[0] / picture.size[1] if rng.random() < 0.4 else rng.uniform(0.7, 1.35)
    width, height = round(side * min(aspect, 1)) + 8, round(side / max(aspect, 1)) + 8
    gap = between(rng, 2, 18) if rng.random() < 0.7 else 0
    page = blank(columns * (width + gap) + gap, rows * (height + gap) + gap, plain_colour(rng))
    whole = rng.random() < 0.45
    tiles: list[Edited] = []
    for cell in rng.permutation(columns * rows).tolist():
        tile = Edited.of(others()) if tiles else picture
        tile = tile.within(width, height) if whole else filled(tile, width, height, rng)
        x = gap + cell % columns * (width + gap) + (width - tile.size[0]) // 2
        y = gap + cell // columns * (height + gap) + (height - tile.size[1]) // 2
        tiles.append(tile.pasted(page, x, y))
    return tiles[0].beside([tile.quads for tile in tiles[1:]])


def _rephotographed(picture: Edited, rng: Rng, room: np.ndarray) -> Edited:
    """Seen at a slant in front of `room`, in uneven light, through a lens."""
    width, height = (round(side * rng.uniform(1.0, 1.45)) for side in picture.size)
    outline = corners(*picture.size)
    centred = outline - outline.mean(axis=0)
    angle = rng.normal(0, 0.07)
    turned = centred @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    target = turned + np.array([width, height]) / 2 + rng.uniform(-0.08, 0.08, (4, 2)) * picture.size
    matrix = between_quads(outline, target)
    if rng.random() < 0.4:
        scene = blank(width, height, plain_colour(rng) if rng.random() < 0.5 else (between(rng, 10, 70),) * 3)
    else:
        scene = cv2.resize(room, (width, height)) if rng.random() < 0.6 else _blurred(room, width, height, 40)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(mask, target.round().astype(np.int32), (255,))
    scene = cv2.copyTo(warp(picture.pixels, matrix, (width, height)), mask, scene)
    glare = (rng.random((3, 3, 1)) ** 4 * rng.uniform(0, 110)).repeat(3, axis=2).astype(np.uint8)
    scene = mix(scene, np.diag(rng.uniform(0.7, 1.05) * rng.uniform(0.88, 1.1, 3)), rng.uniform(0, 20))
    scene = cv2.add(scene, cv2.resize(glare, (width, height), interpolation=cv2.INTER_CUBIC))
    return picture.moved(cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.4, 1.4)), matrix)


def _mounted(picture: Edited, share: float, grey: int) -> Edited:
    margin = round(max(picture.size) * share)
    return picture.pasted(
        blank(picture.size[0] + 2 * margin, picture.size[1] + 2 * margin, (grey,) * 3), margin, margin
    )


def on_a_sheet(picture: Edited, rng: Rng, others: Others) -> Edited:
    """With a white or a black margin, in front of a room."""
    mounted = _mounted(picture, rng.uniform(0, 0.3), between(rng, 0, 40) if rng.random() < 0.5 else 255)
    width, height = mounted.size
    return mounted.pasted(_blurred(others(), width + 120, height + 120, between(rng, 8, 200)), 60, 60)


def screen_photo(picture: Edited, rng: Rng, others: Others) -> Edited:
    width, height = picture.size
    frequency, angle = rng.uniform(0.1, 2.2), rng.uniform(0, np.pi)
    across, down = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    phase = across * float(frequency * np.cos(angle)) + down * float(frequency * np.sin(angle))
    moire = (230 + np.sin(phase + np.sin(across / width * 5) * 4) * rng.uniform(3, 25)).astype(np.uint8)
    shown = cv2.multiply(picture.pixels, cv2.cvtColor(moire, cv2.COLOR_GRAY2RGB), scale=1 / 230)
    return _rephotographed(_mounted(picture.painted(shown), rng.uniform(0, 0.09), between(rng, 0, 45)), rng, others())


def print_photo(picture: Edited, rng: Rng, others: Others) -> Edited:
    inked = picture.painted(mix(picture.pixels, np.diag(rng.uniform(0.7, 0.9, 3)), rng.uniform(10, 40)))
    margin = rng.uniform(0.02, 0.12) * (rng.random() < 0.7)
    return _rephotographed(_mounted(inked, margin, between(rng, 215, 255)), rng, others())


def story(picture: Edited, rng: Rng, _: Others) -> Edited:
    """Tilted on a blurred copy of itself."""
    width = round(picture.size[0] * rng.uniform(1.15, 1.5))
    size = width, max(round(width * 1.7), round(picture.size[1] * 1.15))
    matrix = np.vstack(
        [cv2.getRotationMatrix2D((picture.size[0] / 2, picture.size[1] / 2), rng.normal(0, 9), 1), [0, 0, 1]]
    )
    matrix[:2, 2] += (np.array(size) - picture.size) / 2
    mask = warp(np.full(picture.size[::-1], 255, np.uint8), matrix, size, (0,)) // 128
    page = cv2.copyTo(warp(picture.pixels, matrix, size), mask, _blurred(picture.pixels, *size, between(rng, 16, 60)))
    return picture.moved(page, matrix)
