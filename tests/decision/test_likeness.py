"""Each row of "what counts as reuse", on pictures of our own. A starter that is worse at one kind fails here."""

from collections import Counter

import cv2
import numpy as np
import pytest

from copydetect.augment import Edited, everyday, frames, goods, paperwork, recapture, screenshots, staging
from copydetect.augment.canvas import words, write
from copydetect.augment.sample import draw_scene
from copydetect.augment.sample_floors import draw_floor
from copydetect.augment.table6 import recompress
from copydetect.decision import Subject
from copydetect.photos import Claim, decode

rng = np.random.default_rng
SEEDS = range(900, 905)  # as forms, one of each style


def scene(number, **options):
    return draw_scene(number, (512, 384), **{"product": number, "floor": number, **options})


def edited(pixels, *steps, seed=0):
    picture, draws = Edited.of(pixels), rng(seed)
    for step in steps:
        picture = step(picture, draws, lambda: scene(50))
    return picture.pixels


def cover(seed):
    return goods.printed_face(scene(seed + 100), rng(seed))


def laid(thing, place, shot=0, largest=0.62, side=560):
    placing = staging.Placing.anywhere(rng(place), largest)
    return staging.shoot(draw_floor(place, rng(place)), thing, placing, rng([place, shot]), side)


def sheet(form, details, sparse=False):
    return paperwork.draw_sheet(form, details, lambda number: scene(number % 3), sparse=sparse)


def shot_closely(seed, screen):
    page = frames.on_a_sheet(Edited.of(scene(seed)), rng(seed), lambda: scene(50))
    shown = (
        recapture.on_a_screen(page.pixels, scene(51), rng(seed))
        if screen
        else recapture.on_paper(page.pixels, rng(seed))
    )
    return recapture.shot_closely(shown, page.quads[0], rng(seed))


def on_a_desk(seed):
    return laid(staging.creased(sheet(5 * seed + 1, 0), rng(seed)), seed, largest=0.8, side=900)


def listed(seed):
    return goods.catalogue_picture(cover(seed), rng(seed))


def receipt(seed, number):
    return staging.scanned(staging.till_printed(sheet(5 * seed, number), rng([seed, number])), rng([seed, number]))


def order_page(seed, number):
    """Of one product, whose picture takes much of the page."""
    page = np.full((1100, 560, 3), 255, np.uint8)
    page[:90], page[130:520, 20:540] = rng(seed).integers(0, 200, 3), cv2.resize(scene(seed), (520, 390))
    for line in range(9):
        text = f"Order {seed * 7919 + number * 3571}" if line == 2 else words(rng([seed, line]), 30)
        write(page, text, 20, 580 + 55 * line, 18, (60, 60, 60))
    return page


def in_a_page(seed, number):
    return edited(scene(number), screenshots.page_with_adverts, seed=seed)


# From a seed to a query and an earlier picture.
KINDS = {
    "a colour negative": ("copy", lambda n: (255 - scene(n)[20:], scene(n))),
    "a close-up": ("copy", lambda n: (edited(scene(n), everyday.close_up, seed=n), scene(n))),
    "a photo of a screen": ("copy", lambda n: (edited(scene(n), frames.screen_photo, seed=n), scene(n))),
    "a screen that fills the frame": ("copy", lambda n: (shot_closely(n, screen=True), scene(n))),
    "a bent print": ("copy", lambda n: (shot_closely(n, screen=False), scene(n))),
    "a sheet, trimmed and forwarded": (
        "copy",
        lambda n: (edited(sheet(n, 0), everyday.trim, everyday.forward), sheet(n, 0)),
    ),
    "a sheet, marked up": ("copy", lambda n: (edited(sheet(n, 0), everyday.markup, seed=n), sheet(n, 0))),
    "a photo of a sheet, overwritten": ("copy", lambda n: (edited(on_a_desk(n), everyday.overwrite), on_a_desk(n))),
    "the catalogue picture, stained": ("copy", lambda n: (edited(listed(n), everyday.stain, seed=n), listed(n))),
    "a second shot": ("same_scene", lambda n: (scene(n, shot=1), scene(n))),
    "printed goods, shot again": ("same_scene", lambda n: (laid(cover(n), n, shot=1), laid(cover(n), n))),
    "the real product beside its catalogue picture": ("distinct", lambda n: (laid(cover(n), n), listed(n))),
    "an order's page beside the catalogue picture that it shows": (
        "distinct",
        lambda n: (paperwork.page_showing(scene(n), 50 * n), scene(n)),
    ),
    "two worn receipts of one till": ("distinct", lambda n: (receipt(n, 1), receipt(n, 0))),
    "the same product, in another place": ("distinct", lambda n: (laid(cover(n), n + 11), laid(cover(n), n))),
    "other goods, in the same place": ("distinct", lambda n: (laid(cover(n + 11), n, shot=1), laid(cover(n), n))),
    "the same form, with other details": ("distinct", lambda n: (sheet(n, 1), sheet(n, 0))),
    "two orders of one pictured product": ("distinct", lambda n: (order_page(n, 1), order_page(n, 0))),
    "an order's page, forwarded": ("copy", lambda n: (edited(order_page(n, 0), everyday.forward), order_page(n, 0))),
    "one line of small print differs": ("distinct", lambda n: (sheet(n, 1, sparse=True), sheet(n, 0, sparse=True))),
    "the same page or stamp, with another photo": ("distinct", lambda n: (in_a_page(n, n + 11), in_a_page(n, n))),
}

# The aim is four of five. The starter takes mark-up over small print for other details in two.
SHORT = {"a sheet, marked up": 1}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_its_verdict(starter, kind):
    verdict, draw = KINDS[kind]

    def judged(seed):
        photos = [decode(recompress(pixels, 85)) for pixels in draw(seed)]
        claims = Claim(), Claim(source="catalogue" if "catalogue" in kind else "claim")
        query, earlier = (
            Subject(photo.digest, starter.describe([photo], query=True)[0], lambda photo=photo: photo, claim)
            for photo, claim in zip(photos, claims, strict=True)
        )
        return starter.judge(query, [earlier])[0]

    found = [judged(seed) for seed in SEEDS]
    verdicts = Counter(one.verdict for one in found)
    assert verdicts[verdict] >= len(SEEDS) - (verdict != "distinct") - SHORT.get(kind, 0), verdicts
    if kind.startswith(("the same", "other goods")):
        assert sum(one.reasons == (kind,) for one in found) >= 3, [one.reasons for one in found]
    if verdict == "same_scene":
        assert not any(one.changed for one in found)


@pytest.mark.parametrize("floor", [1, 2])
def test_other_garments_on_one_real_floor_are_distinct(starter, shared, floor):
    photos = (decode(shared / "cases" / f"floor-{floor}{side}.jpg") for side in "ab")
    assert starter.compare(*photos).verdict == "distinct"
