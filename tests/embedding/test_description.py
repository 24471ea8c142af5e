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
