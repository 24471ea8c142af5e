"""Learns which views are like the shop's photos."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from copydetect.embedding.familiar import Familiar
from copydetect.locator.quads import UNIT
from copydetect.photos import decode
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus
from copydetect.training.families import Studio, printed_goods, sheets, till_receipts
from copydetect.training.pictures import read

_FEWEST, _MOST = 20, 512  # unrelated photos
_UNUSUAL = 0.05  # of the shop's own photos
_PRINTED = sheets, till_receipts, printed_goods
_PHOTOS_A_DRAW = 20


def fit_familiar(encoder: Encoder, corpus: Corpus) -> Familiar | None:
    """None for too few photos to tell.

    The background set has no print, whose scraps would pass for goods on a white ground. So some is drawn.
    """
    assert encoder.normalisation
    if len(examples := corpus.unrelated()) < _FEWEST:
        return None
    examples = examples[:: -(-len(examples) // _MOST)]
    own = [encoder.content([(read(example.path), UNIT)]) for example in examples]
    studio = Studio(np.random.default_rng(0), corpus)
    printed = (one for example in examples[::_PHOTOS_A_DRAW] for family in _PRINTED for one in family(studio, example))
    photos = (decode(sample.pixels) for sample in printed)
    scraps = [encoder.content([(photo.pixels, view) for view in encoder.views_of(photo)]) for photo in photos]
    return told_apart(np.concatenate(own), np.concatenate([encoder.normalisation.background, *scraps]))


def told_apart(own: np.ndarray, others: np.ndarray) -> Familiar:
    """The bound is set on held-out rows of `own`, so if nothing tells the sets apart, nearly all are familiar."""
    rows, is_own = np.concatenate([own, others]), np.arange(len(own) + len(others)) < len(own)
    model = LogisticRegression(class_weight="balanced")
    held_out = cross_val_predict(model, rows, is_own, method="decision_function")[is_own]
    model.fit(rows, is_own)
    least = float(np.quantile(held_out, _UNUSUAL) - model.intercept_[0])
    return Familiar(tuple(model.coef_[0].astype(float).round(4).tolist()), round(least, 4))
