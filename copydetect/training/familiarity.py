"""Learns which views are like the shop's photos."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from copydetect.augment import TIERS
from copydetect.embedding.familiar import Familiar
from copydetect.locator.quads import UNIT
from copydetect.photos import decode
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus, Example
from copydetect.training.families import Studio, printed_goods, sheets, till_receipts
from copydetect.training.pictures import edited, read, shaken

_FEWEST, _MOST = 20, 512  # unrelated photos
_UNUSUAL = 0.05  # of the shop's own photos
_PRINTED = sheets, till_receipts, printed_goods
_PHOTOS_A_DRAW = 20


def familiar_photos(encoder: Encoder, corpus: Corpus) -> Familiar | None:
    """Of photos as customers take them. None for too few to tell."""
    assert encoder.normalisation
    if not (examples := _chosen(corpus)):
        return None
    own = np.concatenate([encoder.content([(read(example.path), UNIT)]) for example in examples])
    return told_apart(own, encoder.normalisation.background)


def familiar_finds(encoder: Encoder, corpus: Corpus, seed: int) -> Familiar | None:
    """Of the photos inside edited pictures, and not of the scraps that the encoder's locator cuts out of print."""
    assert encoder.normalisation
    if not (examples := _chosen(corpus)):
        return None
    rng = np.random.default_rng(seed)
    copies = (edited(read(example.path), corpus, rng, TIERS) for example in examples)
    own = [encoder.content([(copy.pixels, shaken(copy.quads[0] / copy.size, rng, 0.02))]) for copy in copies]
    studio = Studio(rng, corpus)
    printed = (one for example in examples[::_PHOTOS_A_DRAW] for family in _PRINTED for one in family(studio, example))
    photos = (decode(sample.pixels) for sample in printed)
    scraps = [encoder.content([(photo.pixels, view) for view in encoder.views_of(photo)]) for photo in photos]
    return told_apart(np.concatenate(own), np.concatenate([encoder.normalisation.background, *scraps]))


def _chosen(corpus: Corpus) -> list[Example]:
    examples = corpus.unrelated()
    return examples[:: -(-len(examples) // _MOST)] if len(examples) >= _FEWEST else []


def told_apart(own: np.ndarray, others: np.ndarray) -> Familiar:
    """The bound is set on held-out rows of `own`, so if nothing tells the sets apart, nearly all are familiar."""
    rows, is_own = np.concatenate([own, others]), np.arange(len(own) + len(others)) < len(own)
    model = LogisticRegression(class_weight="balanced")
    held_out = cross_val_predict(model, rows, is_own, method="decision_function")[is_own]
    model.fit(rows, is_own)
    least = float(np.quantile(held_out, _UNUSUAL) - model.intercept_[0])
    return Familiar(tuple(model.coef_[0].astype(float).round(4).tolist()), round(least, 4))
