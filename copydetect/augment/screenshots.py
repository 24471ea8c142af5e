"""Screenshots of apps and pages that don't exist, drawn afresh each time so that none can be learnt by heart."""

import itertools

import cv2
import numpy as np

from copydetect.augment.canvas import (
    Colour,
    Edited,
    Others,
    Rng,
    any_colour,
    between,
    blank,
    plain_colour,
    rounded,
    words,
    write,
)
from copydetect.augment.frames import filled

Box = tuple[int, int, int, int]


def screenshot(picture: Edited, rng: Rng, others: Others) -> Edited:
    phone = rng.random() < 0.6
    long = between(rng, 560, 960)
    short = round(long * (rng.uniform(0.44, 0.6) if phone else rng.uniform(0.52, 0.8)))
    width, height = (short, long) if phone else (long, short)
    page = _wallpaper(rng, width, height)
    line = between(rng, 9, 17) if phone else between(rng, 7, 13)
    _furnish(page, rng, line, others, columns=1 if phone else between(rng, 2, 4))

    box_width = round(width * (min(1, rng.uniform(0.4, 1.08)) if phone else rng.uniform(0.18, 0.7)))
    box_height = round(height * (rng.uniform(0.25, 0.7) if phone else rng.uniform(0.28, 0.85)))
    boxed = rng.random() < 0.4
    picture = (
        filled(picture, box_width, box_height, rng) if rng.random() < 0.12 else picture.within(box_width, box_height)
    )
    if not boxed:
        box_width, box_height = picture.size
    x, y = between(rng, 0, width - box_width), between(rng, 0.04 * height, height - box_height)
    if rng.random() < 0.7:
        pad = between(rng, 2, 14)
        card = (x - pad, y - pad - between(rng, 0, 1) * 3 * line, box_width + 2 * pad, box_height + 2 * pad + 4 * line)
        rounded(page, *card, between(rng, 0, 14), plain_colour(rng) if rng.random() < 0.6 else _tint(rng))
    if boxed:
        rounded(page, x, y, box_width, box_height, 0, (0, 0, 0) if rng.random() < 0.5 else plain_colour(rng))
    neighbours = _neighbour(page, (x, y, box_width, box_height), rng, others)
    x, y = x + (box_width - picture.size[0]) // 2, y + (box_height - picture.size[1]) // 2
    picture = picture.pasted(page, x, y, radius=between(rng, 3, 16) if rng.random() < 0.3 else 0)
    if rng.random() < 0.25:
        write(
            page, words(rng, 5), x + picture.size[0] - 4 * line, y + picture.size[1] - line // 2, line, (255, 255, 255)
        )
    return picture.beside(neighbours)


def _tint(rng: Rng) -> Colour:
    red, green, blue = rng.integers(170, 256, 3).tolist()
    return red, green, blue


def _ink(page: np.ndarray, x: int, y: int, rng: Rng) -> Colour:
    if rng.random() < 0.15:
        return any_colour(rng)
    behind = page[min(max(y, 0), len(page) - 1), min(max(x, 0), page.shape[1] - 1)].mean()
    grey = between(rng, 0, 130) if behind > 128 else between(rng, 160, 255)
    return grey, grey, grey


def _wallpaper(rng: Rng, width: int, height: int) -> np.ndarray:
    if rng.random() < 0.1:
        return cv2.resize(rng.integers(0, 256, (2, 2, 3), np.uint8), (width, height))
    colour = plain_colour(rng) if rng.random() < 0.8 else _tint(rng)
    page = blank(width, height, colour)
    if rng.random() < 0.15:
        doodle = [abs(value - 20) for value in colour]
        for x, y, radius in rng.integers((0, 0, 3), (width, height, 16), (90, 3)).tolist():
            cv2.circle(page, (x, y), radius, doodle, 1)
    return page


def _furnish(page: np.ndarray, rng: Rng, line: int, others: Others, columns: int) -> None:
    height, width = page.shape[:2]
    edges = [0, *sorted(rng.integers(width // 8, width * 7 // 8, columns - 1).tolist()), width]
    avatar = others()
    for left, right in itertools.pairwise(edges):
        if rng.random() < 0.4:
            rounded(page, left, 0, right - left, height, 0, plain_colour(rng))
        y = between(rng, 0, 5 * line)
        while y < height and right - left > 5 * line:
            y += _widget(page, (left + line // 2, y, right - left - line, line), rng, avatar) + between(
                rng, 2, 3 * line
            )
    for top in (0, height - 4 * line):
        if rng.random() < 0.75:
            rounded(
                page,
                0,
                top,
                width,
                between(rng, 3, 6) * line,
                0,
                any_colour(rng) if rng.random() < 0.5 else plain_colour(rng),
            )
            _widget(page, (line, top + line, width - 2 * line, line), rng, avatar)


def _widget(page: np.ndarray, box: Box, rng: Rng, avatar: np.ndarray) -> int:
    """Draws a row of icons, a rule, a banner, or text in or out of a bubble, and returns its height."""
    x, y, width, line = box
    kind = rng.random()
    if kind < 0.15:
        for left in np.linspace(x, x + width - 2 * line, between(rng, 2, 7)).astype(int).tolist():
            rounded(page, left, y, 2 * line, 2 * line, between(rng, 0, line), _ink(page, left, y, rng))
        return 2 * line
    if kind < 0.22:
        cv2.line(page, (x, y), (x + width, y), _ink(page, x, y, rng), 1)
        return 2
    rows = between(rng, 1, 3)
    tall = round((rows * 1.4 + 0.8) * line) if kind > 0.3 else between(rng, 5, 14) * line
    used = between(rng, 0.3 * width, width)
    x += (width - used) * between(rng, 0, 1)
    if kind < 0.62:
        rounded(
            page, x, y, used, tall, between(rng, 0, line), (plain_colour, _tint, any_colour)[between(rng, 0, 2)](rng)
        )
    side = between(rng, 2, 3) * line
    if rng.random() < 0.3 and y + side < len(page) and x + side < page.shape[1]:
        Edited.of(cv2.resize(avatar, (side, side))).pasted(page, x, y, radius=between(rng, 0, 1) * side)
        x, used = x + side, used - side
    ink = _ink(page, x + line, y + line, rng)
    for row in range(rows):
        text = words(rng, min(45, round(used / line * rng.uniform(0.9, 1.7))))
        write(page, text, x + line // 2, y + round((row + 1) * 1.4 * line), line, ink, bold=rng.random() < 0.2)
    return tall


def _neighbour(page: np.ndarray, box: Box, rng: Rng, others: Others) -> list[np.ndarray]:
    """Sometimes sets another photo above or below the box, as in a chat or a feed."""
    _, y, width, height = box
    above, below = y - 12, len(page) - y - height - 12
    if rng.random() > 0.2 or max(above, below) < 110:
        return []
    other = Edited.of(others()).within(width, min(height, max(above, below)))
    top = above - other.size[1] if above > below else y + height + 12
    return [other.pasted(page, between(rng, 0, page.shape[1] - other.size[0]), top).quads]


def page_with_adverts(picture: Edited, rng: Rng, others: Others) -> Edited:
    """A page with pictures of its own beside the slot that the photo is set into.

    One state of `rng` gives one page, whatever the photo. The advert's quad follows the photo's.
    """
    wide = rng.random() < 0.65
    width, height = (between(rng, 900, 1200), between(rng, 560, 760)) if wide else (between(rng, 440, 560), 1000)
    page, across = _wallpaper(rng, width, height), 0 if wide else 1
    _furnish(page, rng, between(rng, 8, 14), others, columns=3 if wide else 1)
    split, boxes = rng.uniform(0.5, 0.8), []
    for start, room, least in ((0, split, 0.35), (split, 1 - split, 0.5)):
        corner, space = np.zeros(2), np.array([width, height], float)
        corner[across], space[across] = start * space[across], room * space[across]
        size = space * rng.uniform(least, 0.93, 2)
        size = np.minimum(size, size[::-1] * 1.6)
        boxes.append([*(corner + rng.random(2) * (space - size)).astype(int).tolist(), *size.astype(int).tolist()])
    (x, y, *slot), (advert_x, advert_y, *advert) = boxes
    shown = Edited.of(cv2.resize(others(), advert, interpolation=cv2.INTER_AREA)).pasted(page, advert_x, advert_y)
    rounded(page, x, y, slot[0], slot[1], 0, (0, 0, 0) if rng.random() < 0.5 else plain_colour(rng))
    picture = picture.resized(*slot) if rng.random() < 0.3 else picture.within(*slot)
    x, y = x + (slot[0] - picture.size[0]) // 2, y + (slot[1] - picture.size[1]) // 2
    return picture.pasted(page, x, y).beside([shown.quads])
