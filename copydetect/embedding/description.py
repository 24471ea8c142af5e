"""What search knows of a photo."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from copydetect.embedding.landmarks import STORED, Landmarks
from copydetect.embedding.signature import Signature
from copydetect.embedding.spotting import Page

DIMENSION = 256
TURNS = 4
# No similarity is under this, unless one of its views is muted.
MUTED = -2.0
# The baseline is a view's sixth nearest photo. Look-alikes hardly get above the ceiling, but many copies of it would.
_BASELINE_RANK, _BASELINE_CEILING = 6, 0.35
_SWAPPED = np.array([*range(DIMENSION - 2), DIMENSION - 1, DIMENSION - 2])
# A stored view, in the first format: its quad, then its vector.
_STORED = np.dtype([("quad", "<f4", (4, 2)), ("vector", "<f2", (DIMENSION,))])
# Begins a description with a signature, and as a float32 is no quad's corner. Then come the number of views, in one
# byte, the views and the signature.
_SIGNED = b"ink\xff"
# Begins a description with parts. Then come their number, in one byte, their vectors, and the rest as it is without.
_PARTED = b"cut\xff"
# Begins a description with landmarks. Then come the number of views and each one's count, in a byte each, the
# landmarks, and the rest as it is without.
_MARKED = b"pin\xff"
_NO_PARTS = np.zeros((0, DIMENSION), np.float32)


class Pairing(NamedTuple):
    """A view of the query, the quarter turns that bring it upright, and a view of the other photo.

    `margin` is how far `similarity` stands above that view's baseline.
    """

    margin: float
    similarity: float
    view: int
    turns: int
    other_view: int


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def as_probes(vectors: np.ndarray) -> np.ndarray:
    """A vector ends in 1 and minus its own commonness. Swapping the two makes an inner product subtract both."""
    return vectors.take(_SWAPPED, axis=1)


def stored_landmarks(data: bytes) -> np.ndarray:
    """Those of all the views of a stored description, without reading the rest of it."""
    if data[: len(_MARKED)] != _MARKED:
        return np.zeros(0, STORED)
    start = len(_MARKED) + 1 + data[len(_MARKED)]
    return np.frombuffer(data, STORED, sum(data[len(_MARKED) + 1 : start]), start)


@dataclass(frozen=True, eq=False)
class Description:
    """One view for the whole picture, then one for each photo inside it; none if it is too blank to judge.

    `quads` is (V, 4, 2) in unit coordinates, `vectors` is float32 (V, DIMENSION) for the index, and `probes` is what
    to search with: one a view or, for a query, one for each view's four quarter turns. `baseline` is (V, 1), or 0 for a
    photo that has met no archive. `parts` is (P, DIMENSION): the whole picture is as similar as its most similar part.

    Paperwork has a `signature`, unless it was stored without one. As a query it also has its `page`, on which others'
    signatures are spotted. A query's last `unstored` views are only searched with. Each view has its `landmarks`,
    unless the picture was stored without them.
    """

    quads: np.ndarray = field(repr=False)
    vectors: np.ndarray = field(repr=False)
    probes: np.ndarray = field(repr=False)
    sufficient: bool = True
    baseline: np.ndarray | float = field(default=0.0, repr=False)
    signature: Signature | None = field(default=None, repr=False)
    page: Page | None = field(default=None, repr=False)
    unstored: int = 0
    parts: np.ndarray = field(default_factory=_NO_PARTS.copy, repr=False)
    landmarks: tuple[Landmarks, ...] = field(default=(), repr=False)

    @property
    def indexed(self) -> np.ndarray:
        """All the vectors that the picture is found by."""
        return np.concatenate([self.vectors, self.parts])

    @cached_property
    def content(self) -> np.ndarray:
        """The vectors without their normalisation, of unit length."""
        return unit(self.vectors[:, :-2])

    def muted(self, views: np.ndarray) -> Self:
        """The views of this mask get a commonness that no likeness makes up for. The parts may show them, and go."""
        vectors = self.vectors.copy()
        vectors[views, -1] = 2 * MUTED
        return replace(self, vectors=vectors, parts=_NO_PARTS if views.any() else self.parts)

    def among(self, nearest: Sequence["Description"]) -> Self:
        """Knowing how similar mere look-alikes get, which differs a lot between a plain shirt and a printed carton."""
        if len(nearest) < _BASELINE_RANK:
            return replace(self, baseline=0.0)
        similarities = np.sort([self._scores(other).max((1, 2)) for other in nearest], axis=0)
        return replace(self, baseline=np.clip(similarities[-_BASELINE_RANK], 0, _BASELINE_CEILING)[:, None])

    def pairings(self, other: "Description") -> list[Pairing]:
        """Each pair of views at its best turn, the greatest margin first."""
        if not (self.sufficient and other.sufficient):
            return []
        scores = self._scores(other)
        best, turns = scores.max(1), scores.argmax(1)
        margins = best - self.baseline
        pairs = [
            Pairing(float(margins[a, b]), float(best[a, b]), a, int(turns[a, b]), b) for a, b in np.ndindex(best.shape)
        ]
        return sorted(pairs, reverse=True)

    def similarity(self, other: "Description") -> float:
        """Retrieval's score: the greatest margin of any pair of views."""
        return (
            float((self._scores(other).max(1) - self.baseline).max()) if self.sufficient and other.sufficient else -1.0
        )

    def shared_landmarks(self, other: "Description", pairing: Pairing, *, negative: bool = False) -> int | None:
        if not (self.landmarks and other.landmarks):
            return None
        return self.landmarks[pairing.view].shared(other.landmarks[pairing.other_view], negative=negative)

    def _scores(self, other: "Description") -> np.ndarray:
        """(views, turns, the other's views)."""
        scores = self.probes @ other.vectors.T
        if len(other.parts):
            scores[:, 0] = np.maximum(scores[:, 0], (self.probes @ other.parts.T).max(1))
        return scores.reshape(len(self.vectors), -1, len(other.vectors))

    def to_bytes(self) -> bytes:
        """Without what only a query needs."""
        views = len(self.vectors) - self.unstored
        stored = np.empty(views, _STORED)
        stored["quad"], stored["vector"] = self.quads[:views], self.vectors[:views]
        parts = _PARTED + bytes([len(self.parts)]) + self.parts.astype("<f2").tobytes() if len(self.parts) else b""
        marks = [one.stored for one in self.landmarks[:views]]
        marked = _MARKED + bytes([views, *map(len, marks)]) + np.concatenate(marks).tobytes() if marks else b""
        if not self.signature:
            return marked + parts + stored.tobytes()
        return marked + parts + _SIGNED + bytes([views]) + stored.tobytes() + self.signature.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        signature, parts, landmarks = None, _NO_PARTS, []
        if data[: len(_MARKED)] == _MARKED:
            start = len(_MARKED) + 1 + data[len(_MARKED)]
            for count in data[len(_MARKED) + 1 : start]:
                landmarks.append(Landmarks(np.frombuffer(data, STORED, count, start)))
                start += count * STORED.itemsize
            data = data[start:]
        if data[: len(_PARTED)] == _PARTED:
            start = len(_PARTED) + 1
            halves = np.frombuffer(data, "<f2", data[start - 1] * DIMENSION, start)
            data, parts = data[start + halves.nbytes :], halves.reshape(-1, DIMENSION).astype(np.float32)
        if data[: len(_SIGNED)] == _SIGNED:
            start = len(_SIGNED) + 1
            end = start + data[start - 1] * _STORED.itemsize
            data, signature = data[start:end], Signature.from_bytes(data[end:])
        stored = np.frombuffer(data, _STORED)
        vectors = stored["vector"].astype(np.float32)
        found = cls(stored["quad"].copy(), vectors, as_probes(vectors), len(stored) > 0)
        return replace(found, signature=signature, parts=parts, landmarks=tuple(landmarks))
