"""Makes similarities mean the same for every query: whitening, then a charge for resembling the background set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from copydetect.embedding.description import unit

_NEIGHBOURS = 3
_SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class Normalisation:
    """`mean` is (D,), `whitening` is (D, D), and `background` is (N, D), whitened. `charge` is each side's share."""

    mean: np.ndarray
    whitening: np.ndarray
    background: np.ndarray
    charge: float = 0.35

    @classmethod
    def fit(cls, embeddings: np.ndarray) -> Self:
        """Directions are evened out only in part, as the weakest are mostly noise."""
        mean = embeddings.mean(0)
        variances, directions = np.linalg.eigh(np.cov(embeddings, rowvar=False))
        whitening = directions / np.sqrt(np.maximum(variances, 0) / variances.mean() + _SHRINKAGE) ** 0.5
        return cls(mean, whitening.astype(np.float32), unit((embeddings - mean) @ whitening).astype(np.float32))

    def apply(self, embeddings: np.ndarray, surcharge: float = 0) -> np.ndarray:
        """(N, D) to (N, D + 2), rounded as the archive will store it."""
        whitened = unit((embeddings - self.mean) @ self.whitening).astype(np.float32)
        commonness = np.sort(whitened @ self.background.T, axis=1)[:, -_NEIGHBOURS:].mean(1)
        vectors = np.column_stack([whitened, np.ones(len(whitened)), -self.charge * commonness - surcharge])
        return vectors.astype(np.float16).astype(np.float32)
