import numpy as np
import pytest

from copydetect.augment.sample import draw_scene
from copydetect.embedding.parts import PART_CHARGE, PARTS, quad_of
from copydetect.photos import decode
from copydetect.release import STARTER
from pipelines.experiments.ablated_encoders import PlainCosine, WholePictures


def test_without_the_inner_photo_a_page_is_one_view(starter):
    page = np.full((600, 900, 3), 250, np.uint8)
    page[200:530, 80:520] = draw_scene(1, (440, 330))
    assert len(starter.describe([decode(page)])[0].quads) == 2
    assert len(WholePictures.load(STARTER).describe([decode(page)])[0].quads) == 1


def test_without_the_normalisation_the_score_is_the_networks_cosine_even_among_look_alikes():
    encoder, photos = PlainCosine.load(STARTER), [decode(draw_scene(n, (160, 120), product=1)) for n in range(2)]
    a, b = encoder.describe(photos)
    first, second = (encoder.embed([(p.pixels, quad) for quad in encoder.views_of(p)]) for p in photos)
    second = np.concatenate([second, encoder.embed([(photos[1].pixels, quad_of(part)) for part in PARTS])])
    charges = np.r_[np.zeros(len(b.vectors)), np.full(len(PARTS), PART_CHARGE)]
    assert a.among([b] * 9).similarity(b) == pytest.approx((first @ second.T - charges).max(), abs=0.01)
