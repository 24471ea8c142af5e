"""A sheet is retrieved ahead of its form's other sheets."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from copydetect.archive.records import Arrival
from copydetect.augment import Edited, everyday
from copydetect.augment.paperwork import draw_sheet
from copydetect.augment.sample import draw_scene
from copydetect.detector import Detector
from copydetect.embedding import Description
from copydetect.embedding.description import MUTED
from copydetect.embedding.signature import Signature
from copydetect.photos import Claim, Entry, decode
from copydetect.release import STARTER, Encoder

LABEL, SOURCE = 7, 59


@cache
def sheet(details):
    return draw_sheet(LABEL, details, lambda _: np.zeros((8, 8, 3), np.uint8))


def sent(name, pixels):
    return Entry(name, cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes(), Claim(claim=name))


def in_a_chat(picture, *_):
    page = np.full((1400, 700, 3), (200, 215, 190), np.uint8)
    cv2.putText(page, "here is the label", (40, 200), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (20, 20, 20), 2)
    return picture.within(420, 700).pasted(page, 230, 400)


@pytest.fixture(scope="module")
def encoder():
    return Encoder.load(STARTER)


@pytest.fixture(scope="module")
def detector(encoder):
    """Sixty sheets to which the embedding is blind: all have the first one's vectors, so the source comes last."""
    [first] = encoder.describe([decode(sheet(0))])
    arrivals = [
        Arrival(
            Entry(str(number), b"", Claim(claim=str(number))),
            f"{number:064x}",
            sheet(number).shape[1::-1],
            Description(first.quads, first.vectors, first.probes, signature=Signature.of(sheet(number)[..., 1].copy())),
        )
        for number in range(SOURCE + 1)
    ]
    with Detector.temporary(encoder) as detector:
        detector.archive.records.add(arrivals, encoder.id, owner="", to_check=False)
        yield detector


@pytest.mark.parametrize("edit", [everyday.trim, everyday.markup, everyday.forward, in_a_chat])
@pytest.mark.parametrize("source", [0, 30, SOURCE])
def test_a_sheet_comes_first_among_its_siblings(detector, edit, source):
    copy = edit(Edited.of(sheet(source)), np.random.default_rng(source), lambda: sheet(0))
    [found] = detector.retrieve([sent("copy", copy.pixels)])
    assert found.candidates[0].record.claim.claim == str(source)
    assert all(candidate.similarity > 0 for candidate in found.candidates)


def test_siblings_with_other_goods_pictured_dont_mute_the_source(encoder):
    def order(number):
        pixels = np.pad(sheet(number), ((0, 300), (0, 0), (0, 0)), mode="edge")
        pixels[-280:-40, 60:380] = draw_scene(number, (320, 240), product=number, floor=number)
        return pixels

    with Detector.temporary(encoder) as detector:
        list(detector.add(sent(str(number), order(number)) for number in range(6)))
        [found] = detector.retrieve([sent("copy", order(3)[:-290])])
    source = found.candidates[0]
    assert source.record.claim.claim == "3"
    assert source.description.vectors[:, -1].min() > MUTED


def test_a_sheet_in_a_chat_is_a_view_of_the_query_but_isnt_stored(encoder):
    chat = decode(in_a_chat(Edited.of(sheet(0))).pixels)
    [query], [stored], [source] = (
        encoder.describe([chat], query=True),
        encoder.describe([chat]),
        encoder.describe([decode(sheet(0))]),
    )
    assert query.similarity(source) > stored.similarity(source) + 0.1
    assert np.array_equal(Description.from_bytes(query.to_bytes()).quads, stored.quads)


def test_a_signature_is_stored_for_paperwork_alone_and_may_be_missing(encoder):
    blurred = cv2.GaussianBlur(draw_scene(0, (400, 300), product=0, floor=0), (0, 0), 1.5)
    paperwork, photo = encoder.describe([decode(sheet(0)), decode(blurred)])
    unsigned = replace(paperwork, signature=None).to_bytes()
    assert photo.signature is Description.from_bytes(unsigned).signature is None
    again = Description.from_bytes(paperwork.to_bytes())
    assert np.array_equal(again.vectors, paperwork.vectors)
    assert np.array_equal(again.signature.words, paperwork.signature.words)
    assert len(paperwork.to_bytes()) - len(unsigned) < 2100
