"""Learns from reviewed pairs what the claims' fields add."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from copydetect.decision.fields import FieldModel, field_features
from copydetect.training.cases import TrainingCase

FEWEST_REVIEWS = 20


def fit_fields(reviewed: Sequence[TrainingCase], image_odds: np.ndarray) -> tuple[FieldModel | None, str]:
    """The model, if there is enough to learn one from, and a sentence that says which it is."""
    fields = [field_features(*case.claims) for case in reviewed]
    known, reused = np.array([any(row.values()) for row in fields], bool), np.array([c.reused for c in reviewed], bool)
    confirmed, rejected = int((known & reused).sum()), int((known & ~reused).sum())
    counts = f"{confirmed} confirmed and {rejected} rejected pairs with claim fields"
    if min(confirmed, rejected) < FEWEST_REVIEWS:
        return None, f"The MDE is img: there are {counts}, and img+tab needs {FEWEST_REVIEWS} of each."
    rows = np.column_stack([np.clip(image_odds, -8, 8), [list(row.values()) for row in fields]])
    weights = LogisticRegression(C=0.5).fit(rows, reused).coef_[0, 1:]
    return FieldModel(dict(zip(fields[0], weights.tolist(), strict=True))), f"The MDE is img+tab, learnt from {counts}."
