import numpy as np

from copydetect.decision.network import Kind
from copydetect.training.families import Studio, listed_goods, origin_of
from copydetect.training.fitting import _FAMILIES
from copydetect.training.trials import draw_trial


def test_a_page_that_shows_a_catalogue_picture_is_no_copy_of_it_and_says_nothing_of_the_photo_it_was_made_from(corpus):
    example = corpus.examples[0]
    listed, *queries = listed_goods(Studio(np.random.default_rng(0), corpus), example)
    assert [one.origin.label(listed.origin) for one in queries] == [{Kind.SAME_FRAME}, {Kind.SAME_FRAME}, {Kind.COPY}]
    assert [one.origin.label(origin_of(example)) for one in queries] == [None] * 3


def test_even_the_smallest_refit_meets_such_pages(corpus):
    samples = list(draw_trial(corpus, 24, 1, _FAMILIES))
    listed = [one.origin for one in samples if one.catalogue]
    assert any(one.origin.label(origin) == {Kind.SAME_FRAME} for one in samples for origin in listed)
