from dataclasses import replace

import numpy as np
import pytest

from copydetect.embedding import DIMENSION, Description
from copydetect.embedding.description import as_probes
from copydetect.locator.quads import UNIT


def described(*views):
    vectors = np.zeros((len(views), DIMENSION), np.float32)
    vectors[:, :2], vectors[:, -2] = views, 1
    return Description(np.stack([UNIT] * len(views)), vectors, as_probes(vectors))


def test_each_view_is_scored_against_its_own_look_alikes():
    collage, source, look_alike = described((1, 0), (0, 1)), described((0, 0.25)), described((0.3, 0))
    assert collage.similarity(look_alike) > collage.similarity(source)
    collage = collage.among([source, *[look_alike] * 6])
    assert (collage.similarity(look_alike), collage.similarity(source)) == pytest.approx((0, 0.25))


def test_many_copies_of_a_photo_are_not_taken_for_its_look_alikes():
    copy = described((0.8, 0))
    assert described((1, 0)).among([copy] * 30).similarity(copy) == pytest.approx(0.45)


def test_a_picture_is_as_similar_as_its_most_similar_part_once_it_is_stored_too():
    close_up, source = described((0, 1)), replace(described((1, 0)), parts=described((1, 0), (0, 0.5)).vectors)
    for held in (source, Description.from_bytes(source.to_bytes())):
        assert close_up.pairings(held) == [(0.5, 0.5, 0, 0, 0)]
        assert len(held.indexed) == 3
    assert close_up.similarity(source.muted(np.array([True]))) < 0
