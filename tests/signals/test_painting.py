import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFont
from wrappers import saved, scene

from copydetect.photos import decode
from copydetect.signals.painting import find_painting

SIZE = 800, 600
POINTERS = {
    "ring": lambda draw, ink: draw.ellipse((330, 240, 470, 350), outline=ink, width=5),
    "frame": lambda draw, ink: draw.rectangle((330, 240, 470, 350), outline=ink, width=4),
    "arrow": lambda draw, ink: draw.line([(250, 200), (380, 290), (345, 286), (380, 290), (365, 258)], ink, 5),
    "text": lambda draw, ink: draw.text((300, 280), "broken here", ink, ImageFont.load_default(34)),
}
DAMAGE = {
    "stain": lambda draw: draw.ellipse((370, 270, 430, 315), (70, 40, 15, 190)),
    "crack": lambda draw: draw.line(
        [(380, 230), (392, 255), (381, 272), (402, 301), (396, 330), (412, 349)], "#222", 2
    ),
}


def found(paint, *, swapped=False):
    clean, marked = scene(0, SIZE), scene(0, SIZE)
    paint(ImageDraw.Draw(marked, "RGBA"))
    box = ImageChops.difference(clean, marked).getbbox()
    photos = decode(saved(marked, quality=80)), decode(saved(clean.resize((640, 480), Image.Resampling.BICUBIC)))
    if swapped:
        return box, find_painting(*photos[::-1], np.diag([1.25, 1.25, 1]), [tuple(np.multiply(box, 0.8))])
    return box, find_painting(*photos, np.diag([0.8, 0.8, 1]), [box])


@pytest.mark.parametrize("ink", ["red", "yellow", "black", "white"])
@pytest.mark.parametrize("shape", POINTERS)
def test_what_points_at_damage_does_not_count(shape, ink):
    assert found(lambda draw: POINTERS[shape](draw, ink))[1] is None


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("kind", DAMAGE)
def test_painted_damage_is_found_on_the_photo_that_has_it(kind, swapped):
    box, painting = found(DAMAGE[kind], swapped=swapped)
    assert (painting.on_a, painting.box) == (not swapped, box)


def test_a_ring_around_painted_damage_does_not_hide_it():
    assert found(lambda draw: (DAMAGE["stain"](draw), POINTERS["ring"](draw, "red")))[1]
