"""A picture that belongs to the page, such as an advert, proves nothing."""

import io

import numpy as np
import pytest
from PIL import Image

from copydetect.augment.sample import draw_scene
from copydetect.decision import Verdict
from copydetect.detector import Detector
from copydetect.embedding import DIMENSION, Description
from copydetect.embedding.description import MUTED
from copydetect.embedding.framing import lacks_photo, unframed
from copydetect.locator.quads import UNIT
from copydetect.photos import Claim, Entry, decode

UNLEARNT = pytest.mark.xfail(strict=True, reason="the starter has not learnt from pages that differ only in an advert")


def page(photo, advert=99, quality=90):
    """A page with scene `photo` in its feed, and scene `advert` beside it."""
    pixels = np.full((600, 900, 3), 250, np.uint8)
    pixels[:40] = 40, 70, 140
    pixels[200:530, 80:520] = draw_scene(photo, (440, 330), product=photo, floor=photo)
    pixels[90:270, 620:860] = draw_scene(advert, (240, 180), product=advert, floor=advert)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


@pytest.mark.parametrize(
    ("other", "verdict"),
    [((2, 99), Verdict.DISTINCT), pytest.param((1, 98), Verdict.COPY, marks=UNLEARNT), ((1, 99, 70), Verdict.COPY)],
    ids=["only the advert is shared", "only the photo is shared", "the page was saved again"],
)
def test_two_pages_match_by_their_photos_and_not_by_their_adverts(starter, other, verdict):
    a, b = decode(page(1)), decode(page(*other))
    assert starter.compare(a, b).verdict == starter.compare(b, a).verdict == verdict


@pytest.mark.parametrize(
    ("slot", "is_photo"),
    [(UNIT * 0.4 + 0.3, True), ([(0.5, 0.2), (0.8, 0.6), (0.6, 0.7), (0.2, 0.7)], False)],
    ids=["a photo's rectangle", "a scrap that the locator cut from a sheet"],
)
def test_only_rectangles_that_differ_make_a_page_a_frame(slot, is_photo):
    a, b = (
        Description(np.array([UNIT, slot], np.float32), *[np.eye(DIMENSION, dtype=np.float32)[[0, inner]]] * 2)
        for inner in (1, 2)
    )
    assert (unframed([a, b])[1].vectors[0, -1] < MUTED) == lacks_photo(a, b) == is_photo
    assert not lacks_photo(a, a)


def test_pages_with_one_advert_neither_match_nor_crowd_out_the_source(starter, entry):
    pages = [Entry(f"page {number}", page(number), Claim(claim=f"page {number}")) for number in range(10, 50)]
    with Detector.temporary(starter) as detector:
        list(detector.add([*pages, entry("source", 1)]))
        reused, honest = detector.check([Entry("reused", page(1)), Entry("honest", page(2))])
    assert [match.reference.claim.claim for match in reused.matches if match.judgement.verdict.flagged] == ["source"]
    assert honest.verdict == Verdict.DISTINCT
