from dataclasses import replace

import cv2
import numpy as np
import pytest

from copydetect.augment.sample import draw_scene
from copydetect.decision.screen import Screen
from copydetect.embedding import Description
from copydetect.embedding.landmarks import Landmarks
from copydetect.locator.quads import UNIT
from copydetect.photos import decode


def scene(number, **options):
    return draw_scene(number, (512, 384), product=number, floor=number, **options)


def shared(a, b, **options):
    return Landmarks.of(np.ascontiguousarray(a), UNIT).shared(Landmarks.of(b, UNIT), **options)


EDITS = {
    "a close-up": lambda n: scene(n)[100:290, 130:380],
    "a mirror image": lambda n: scene(n)[:, ::-1],
    "a turn": lambda n: cv2.warpAffine(scene(n), cv2.getRotationMatrix2D((256, 192), 130, 1.2), (512, 384)),
    "a second shot": lambda n: scene(n, shot=1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_enough_outlast(edit):
    assert min(shared(EDITS[edit](number), scene(number)) for number in range(4)) >= Screen.landmarks


@pytest.mark.parametrize("edit", EDITS)
def test_the_source_echoes_the_most_among_strangers_and_photos_without_landmarks(edit):
    stored = [Landmarks.of(scene(number), UNIT).stored for number in range(12)]
    others = [stored[0][:0], *stored[:6], stored[0][:0], *stored[6:]]
    for number, place in ((0, 1), (5, 6), (6, 8), (11, 13)):
        echoes = Landmarks.of(np.ascontiguousarray(EDITS[edit](number)), UNIT).echoes(others)
        assert (echoes.argmax(), echoes[0], echoes[7]) == (place, 0, 0)


@pytest.mark.parametrize("edit", [*EDITS, "a negative"])
def test_among_many_the_source_gets_its_full_count(edit):
    pixels = 255 - scene(2) if edit == "a negative" else EDITS[edit](2)
    own, others = Landmarks.of(np.ascontiguousarray(pixels), UNIT), [Landmarks.of(scene(n), UNIT) for n in range(5)]
    counts = own.shared_with_each(others)
    assert max(counts) == counts[2] == own.shared(others[2], negative=edit == "a negative") >= Screen.landmarks


def test_most_unrelated_photos_share_too_few():
    assert sum(shared(scene(number), scene(number + 1)) >= Screen.landmarks for number in range(20)) <= 3


@pytest.mark.parametrize("step", [1, -1])
def test_a_negative_is_tried_only_when_asked_for(step):
    negative = 255 - scene(0)[:, ::step]
    assert shared(negative, scene(0), negative=True) > 5 * max(shared(negative, scene(0)), Screen.landmarks)


@pytest.mark.parametrize("shape", [(40, 40), (1, 4000), (4000, 3)])
def test_a_view_without_any_shares_none(shape):
    plain = np.full((*shape, 3), 90, np.uint8)
    assert shared(plain, scene(0)) == shared(scene(0), plain) == 0
    none, some = Landmarks.of(plain, UNIT), Landmarks.of(scene(0), UNIT)
    assert [none.echoes([some.stored]).tolist(), some.echoes([none.stored]).tolist()] == [[0], [0]]
    assert not len(some.echoes([]))


def test_they_are_stored_in_four_kilobytes_and_older_descriptions_have_none(starter):
    [query], [source] = starter.describe([decode(scene(0)[40:])], query=True), starter.describe([decode(scene(0))])
    stored, older = source.to_bytes(), replace(source, landmarks=()).to_bytes()
    [pairing] = query.pairings(source)
    assert (
        query.shared_landmarks(Description.from_bytes(stored), pairing) == query.shared_landmarks(source, pairing) > 20
    )
    assert query.shared_landmarks(Description.from_bytes(older), pairing) is None
    assert len(stored) - len(older) <= 4096
