"""What people do to a photo with the editor on their phone."""

import cv2
import numpy as np

from copydetect.augment.canvas import Edited, Others, Rng, any_colour, between, plain_colour, rounded, words, write
from copydetect.augment.table6 import mix, recompress, saturate
from copydetect.locator.quads import corners, project, warp


def crop(picture: Edited, rng: Rng, _: Others) -> Edited:
    kept, aspect = rng.uniform(0.25, 0.92), np.exp(rng.uniform(-0.35, 0.35))
    width = max(8, round(picture.size[0] * min(1, np.sqrt(kept * aspect))))
    height = max(8, round(picture.size[1] * min(1, np.sqrt(kept / aspect))))
    return picture.cropped(
        between(rng, 0, picture.size[0] - width), between(rng, 0, picture.size[1] - height), width, height
    )


def mirror(picture: Edited, rng: Rng, _: Others) -> Edited:
    return picture.moved(cv2.flip(picture.pixels, 1), np.array([[-1.0, 0, picture.size[0]], [0, 1, 0], [0, 0, 1]]))


def turn(picture: Edited, rng: Rng, _: Others) -> Edited:
    for _turn in range(between(rng, 1, 3)):
        matrix = np.array([[0, -1.0, picture.size[1]], [1, 0, 0], [0, 0, 1]])
        picture = picture.moved(cv2.rotate(picture.pixels, cv2.ROTATE_90_CLOCKWISE), matrix)
    return picture


def tilt(picture: Edited, rng: Rng, _: Others) -> Edited:
    """Rotated with its corners cut off, on a larger page, or zoomed until no page shows."""
    width, height = picture.size
    degrees = rng.choice([-1, 1]) * rng.uniform(2, 20 if rng.random() < 0.7 else 45)
    kind = between(rng, 0, 2)
    radians = np.radians(abs(degrees))
    zoom = min(1.7, np.cos(radians) + np.sin(radians) * max(width / height, height / width)) if kind == 2 else 1
    matrix = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom), [0, 0, 1]])
    if kind == 1:
        outline = project(matrix, corners(width, height))
        matrix[:2, 2] -= outline.min(axis=0)
        width, height = np.ptp(outline, axis=0).round().astype(int).tolist()
    tilted = picture.moved(warp(picture.pixels, matrix, (width, height), plain_colour(rng)), matrix)
    return Edited(tilted.pixels, corners(width, height)[None], tilted.transform, tilted.edits) if kind == 2 else tilted


def stretch(picture: Edited, rng: Rng, _: Others) -> Edited:
    factor = np.exp(rng.uniform(-0.3, 0.3))
    return picture.resized(picture.size[0] * factor, picture.size[1] / factor)


def thumbnail(picture: Edited, rng: Rng, _: Others) -> Edited:
    side = between(rng, 96, 260)
    small = picture.within(side, side)
    return small.painted(recompress(small.pixels, between(rng, 30, 90)))


def blur(picture: Edited, rng: Rng, _: Others) -> Edited:
    """Out of focus, shaken, or pixelated."""
    reach, kind = max(picture.size) * rng.uniform(0.002, 0.009), rng.random()
    if kind < 0.6:
        return picture.painted(cv2.GaussianBlur(picture.pixels, (0, 0), reach))
    if kind < 0.8:
        length = round(4 * reach) | 1
        return picture.painted(cv2.blur(picture.pixels, (length, 1) if kind < 0.7 else (1, length)))
    coarse = picture.resized(*(np.array(picture.size) / (1 + 1.5 * reach))).pixels
    return picture.painted(cv2.resize(coarse, picture.size, interpolation=cv2.INTER_NEAREST_EXACT))


def tone(picture: Edited, rng: Rng, _: Others) -> Edited:
    """A photo app's filter: curves, a colour cast, black and white, sharpening, a vignette."""
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.uniform(-0.6, 0.6) + rng.normal(0, 0.12, 3))
    if rng.random() < 0.1:
        levels = np.round(levels * 6) / 6
    pixels = cv2.LUT(picture.pixels, (levels * 255).astype(np.uint8)[None])
    pixels = saturate(pixels, 0 if rng.random() < 0.3 else rng.uniform(0.4, 1.8))
    contrast = rng.uniform(0.7, 1.35)
    pixels = mix(pixels, contrast * np.diag(rng.uniform(0.88, 1.12, 3)), 128 * (1 - contrast))
    if rng.random() < 0.2:
        pixels = cv2.addWeighted(pixels, 2.5, cv2.GaussianBlur(pixels, (0, 0), 2), -1.5, 0)
    if rng.random() < 0.2:
        shade = (np.outer(*[np.hanning(11)[1:-1] ** rng.uniform(0.1, 0.4)] * 2) * 255).astype(np.uint8)
        pixels = cv2.multiply(pixels, cv2.resize(cv2.cvtColor(shade, cv2.COLOR_GRAY2RGB), picture.size), scale=1 / 255)
    return picture.painted(pixels)


def markup(picture: Edited, rng: Rng, others: Others) -> Edited:
    """Rings, arrows, scribbles, captions and stickers."""
    pixels, side = picture.pixels.copy(), min(picture.size)
    for _ in range(between(rng, 1, 4)):
        x, y, to_x, to_y = (rng.uniform(0.08, 0.92, 4) * (picture.size * 2)).astype(int).tolist()
        colour = (235, 25, 25) if rng.random() < 0.4 else any_colour(rng)
        pen, reach, kind = between(rng, 2, side / 45), between(rng, side / 14, side / 4), between(rng, 0, 5)
        if kind == 0:
            cv2.ellipse(pixels, (x, y), (reach, between(rng, reach / 2, reach * 1.5)), 0, 0, 360, colour, pen)
        elif kind == 1:
            cv2.arrowedLine(pixels, (x, y), (to_x, to_y), colour, pen)
        elif kind == 2:
            path = np.cumsum(rng.normal(0, reach / 2, (9, 2)), axis=0) + np.array([x, y])
            cv2.polylines(pixels, [path.astype(np.int32)], False, colour, pen)
        elif kind == 3:
            if rng.random() < 0.5:
                rounded(pixels, 0, y - side // 10, picture.size[0], side // 7, 0, plain_colour(rng))
            write(pixels, words(rng, between(rng, 5, 18)), x // 3, y, side / rng.uniform(8, 16), colour, bold=True)
        elif kind == 4:
            rounded(pixels, x - reach // 2, y - reach // 2, reach, reach, between(rng, 0, reach), colour)
            write(pixels, words(rng, 2), x - reach // 3, y + reach // 5, reach / 2, plain_colour(rng), bold=True)
        else:
            Edited.of(cv2.resize(others(), (reach, reach))).pasted(pixels, x // 2, y // 2, radius=reach // 2)
    return picture.painted(pixels)


def watermark(picture: Edited, rng: Rng, _: Others) -> Edited:
    (width, height), marked = picture.size, picture.pixels.copy()
    text, size = words(rng, between(rng, 5, 14)), width / rng.uniform(7, 20)
    colour = (255, 255, 255) if rng.random() < 0.7 else any_colour(rng)
    if rng.random() < 0.55:
        for row, y in enumerate(range(0, height + round(size), round(size * rng.uniform(2, 4.5)) + 1)):
            write(marked, f"{text}    " * 4, -round(row % 3 * size * 2), y, size, colour, bold=True)
    else:
        write(marked, text, between(rng, 0, width / 2), between(rng, size, height), size * 1.4, colour, bold=True)
    strength = rng.uniform(0.25, 0.9)
    return picture.painted(cv2.addWeighted(marked, strength, picture.pixels, 1 - strength, 0))


def stain(picture: Edited, rng: Rng, _: Others) -> Edited:
    """Damage that isn't there: a blot, sometimes with cracks."""
    marked, side = picture.pixels.copy(), min(picture.size)
    centre, reach = rng.uniform(0.25, 0.75, 2) * picture.size, side * rng.uniform(0.06, 0.2)
    colour = (rng.uniform(0.1, 1.3) * np.array([110, 70, 35]) + rng.uniform(0, 40, 3)).tolist()
    mask = np.zeros(marked.shape[:2], np.uint8)
    for x, y in (centre + rng.normal(0, reach / 2, (7, 2))).astype(int).tolist():
        cv2.circle(mask, (x, y), between(rng, reach / 4, reach * 0.7), (255,), -1)
    for _crack in range(between(rng, -3, 4)):
        path = centre + np.cumsum(rng.normal(rng.normal(0, reach / 4, 2), reach / 6, (8, 2)), axis=0)
        cv2.polylines(mask, [path.astype(np.int32)], False, (255,), 2)
    cv2.rectangle(marked, (0, 0), picture.size, colour, -1)
    weight = cv2.blur(mask, (between(rng, 1, 9),) * 2).astype(np.float32) * (rng.uniform(0.45, 0.95) / 255)
    return picture.painted(cv2.blendLinear(marked, picture.pixels, weight, 1 - weight))


def close_up(picture: Edited, rng: Rng, others: Others) -> Edited:
    """A small part, enlarged, often with damage painted on."""
    width, height = (np.array(picture.size) * rng.uniform(0.28, 0.55)).astype(int).clip(8).tolist()
    x, y = (rng.uniform(0.15, 0.85, 2) * (np.array(picture.size) - (width, height))).astype(int).tolist()
    part = picture.cropped(x, y, width, height).within(*[max(picture.size) * rng.uniform(0.6, 1)] * 2)
    return stain(part, rng, others) if rng.random() < 0.6 else part


def negative(picture: Edited, rng: Rng, _: Others) -> Edited:
    return picture.painted(255 - picture.pixels)


def trim(picture: Edited, rng: Rng, _: Others) -> Edited:
    """A little off each side, as people tidy a screenshot."""
    left, top, right, bottom = (
        (rng.uniform(0, 0.14, 4) * (rng.random(4) < 0.7) * (picture.size * 2)).astype(int).tolist()
    )
    return picture.cropped(left, top, picture.size[0] - left - right, picture.size[1] - top - bottom)


def forward(picture: Edited, rng: Rng, _: Others) -> Edited:
    """As a messenger passes it on: smaller, and compressed again."""
    smaller = picture.resized(*np.array(picture.size) * rng.uniform(0.5, 0.95))
    return smaller.painted(recompress(smaller.pixels, between(rng, 40, 85)))


def overwrite(picture: Edited, rng: Rng, _: Others) -> Edited:
    """A line of text near the middle is covered in the paper's colour, and written anew."""
    pixels, size = picture.pixels.copy(), max(picture.size) / rng.uniform(45, 70)
    x, y = (rng.uniform(0.35, 0.55, 2) * picture.size).astype(int).tolist()
    letters = between(rng, 4, 10)
    patch = pixels[y : y + round(1.5 * size), x : x + round(0.75 * letters * size)]
    patch[:] = np.quantile(patch, 0.75, axis=(0, 1))
    write(pixels, words(rng, letters), x, y + round(1.1 * size), size, (40, 40, 40))
    return picture.painted(pixels)
