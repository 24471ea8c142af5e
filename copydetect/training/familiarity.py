"""Learns which photos are like the shop's, so that its threshold is kept from photos that had no say in it."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from copydetect.decision.mde import Calibration, Familiar
from copydetect.locator.quads import UNIT
from copydetect.release.encoder import Encoder
from copydetect.training.corpus import Corpus
from copydetect.training.pictures import read

_FEWEST, _MOST = 20, 512  # unrelated photos
_UNUSUAL = 0.05  # of the shop's own photos


def fit_familiar(encoder: Encoder, corpus: Corpus, otherwise: Calibration) -> Familiar | None:
    """None for too few photos to tell. Then every photo is held to the shop's threshold."""
    assert encoder.normalisation
    examples = list({example.group: example for example in corpus.examples}.values())
    if len(examples) < _FEWEST:
        return None
    chosen = examples[:: -(-len(examples) // _MOST)]
    embeddings = np.concatenate([encoder.embed([(read(example.path), UNIT)]) for example in chosen])
    return told_apart(encoder.normalisation.apply(embeddings)[:, :-2], encoder.normalisation.background, otherwise)


def told_apart(own: np.ndarray, others: np.ndarray, otherwise: Calibration) -> Familiar:
    """The bound is set on held-out rows of `own`, so if nothing tells the sets apart, nearly all are familiar."""
    rows, is_own = np.concatenate([own, others]), np.arange(len(own) + len(others)) < len(own)
    model = LogisticRegression(class_weight="balanced")
    held_out = cross_val_predict(model, rows, is_own, method="decision_function")[is_own]
    model.fit(rows, is_own)
    least = float(np.quantile(held_out, _UNUSUAL) - model.intercept_[0])
    return Familiar(tuple(model.coef_[0].astype(float).round(4).tolist()), round(least, 4), otherwise)
