"""The `tab` of `img+tab`: what two claims' fields add to the evidence of their photos."""

from dataclasses import dataclass

import numpy as np

from copydetect.photos import Claim
from copydetect.photos.ids import id_key

# Fields may tip a doubtful pair either way, but can't lift one whose photos give less than these log odds.
DOUBTFUL = -2.0
_MOST_SHIFT = 3.0
_HONEST_LIKENESS = ("same_product", "same_category")  # never speak for reuse, whatever the reviews happen to show


def field_features(a: Claim, b: Claim) -> dict[str, float]:
    """All are 0 for a field that either claim leaves empty."""
    found = {}
    for name in ("customer", "order", "product", "category"):
        first, second = id_key(getattr(a, name)), id_key(getattr(b, name))
        found[f"same_{name}"] = float(bool(first and second) and first == second)
        found[f"other_{name}"] = float(bool(first and second) and first != second)
    dated = a.submitted_at is not None and b.submitted_at is not None
    days = abs((a.submitted_at - b.submitted_at).total_seconds()) / 86400 if a.submitted_at and b.submitted_at else 0
    return found | {"dated": float(dated), "days_apart": float(np.log1p(days) / np.log(365))}


@dataclass(frozen=True)
class FieldModel:
    weights: dict[str, float]

    def shift(self, image_logit: float, a: Claim, b: Claim) -> float:
        """What to add to the photos' log odds."""
        features = field_features(a, b)
        terms = {name: weight * features[name] for name, weight in self.weights.items()}
        shift = sum(min(term, 0) if name in _HONEST_LIKENESS else term for name, term in terms.items())
        return float(np.clip(shift, -_MOST_SHIFT, _MOST_SHIFT if image_logit >= DOUBTFUL else 0))
