"""Word spotting: lays stored signatures over a query's pixels, and tells whose words the query shows.

The query may be trimmed, scaled or set into a page, but not turned. Its words serve only to align a signature, whose
own boxes then say where to read, so the two needn't break their lines into the same words.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from more_itertools import chunked

from copydetect.embedding.registration import register
from copydetect.embedding.signature import Signature, centred, ink_of, sampled, softened, word_boxes

Key = TypeVar("Key")
_SMEARS = (2, 1.2, 0.7, 0.4, 0.2)  # for a sheet that was trimmed, down to one that is a fifth as wide as its page
_MOST_WORDS = 2000  # of a query, which bounds the time that gravel or a newspaper takes
_PROFILE = 24  # columns of ink, by which a stored word finds its like
_BATCH = 128  # signatures, whose words' likeness to the query's then takes some megabytes
# Mean correlations of a signature's words. A sibling with one more row reaches the first, and the source the second,
# even if it is too small to read. Few sheets of other forms reach either.
_SAME_FORM, _SAME_SHEET = 0.15, 0.25
_FEWEST_WORDS = 3  # as one or two can be laid over anything
_PLACE = 12, 6  # pixels across and down: words whose middles are in one such cell, or the next, fill one field
_UNSEEN = 2  # sheets taken to disagree in every place, so that a word which stands alone counts as rare
_STANDS_OUT = 2  # times the median sibling's score, which 98 in 100 sources reach even among six


class Spotted(NamedTuple):
    """A signature's words that fall within the query: (N, 4) boxes in its pixels, and their correlations with it."""

    boxes: np.ndarray
    agreement: np.ndarray

    @property
    def mean(self) -> float:
        enough = len(self.boxes) >= _FEWEST_WORDS
        return float(np.average(self.agreement, weights=_weights(self.boxes))) if enough else 0.0

    @property
    def same_form(self) -> bool:
        return self.mean > _SAME_FORM


@dataclass(frozen=True, eq=False)
class Page:
    """A query's uint8 (H, W) pixels. Nothing is computed until there is a signature to spot."""

    grey: np.ndarray

    def spot(self, signatures: Sequence[Signature]) -> list[Spotted]:
        return [one for batch in chunked(signatures, _BATCH) for one in self._spot(batch)]

    @cached_property
    def _soft(self) -> np.ndarray:
        return softened(self.grey)

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray]:
        """Boxes and descriptors, of dark and of light ink. The whole page is one, so that there always are some."""
        found = [word_boxes(ink, smear) for ink in (ink_of(self.grey), ink_of(~self.grey)) for smear in _SMEARS]
        boxes = np.unique(np.concatenate([np.array([[0, 0, *self.grey.shape[::-1]]], np.float32), *found]), axis=0)
        boxes = boxes[np.argsort(-_weights(boxes), kind="stable")[:_MOST_WORDS]]
        return boxes, _descriptors(boxes, sampled(self._soft, boxes))

    def _spot(self, signatures: Sequence[Signature]) -> list[Spotted]:
        counts = np.array([len(one.words) for one in signatures])
        words = np.frombuffer(b"".join(one.to_bytes() for one in signatures), signatures[0].words.dtype)
        boxes, bits = words["box"].astype(np.float32), centred(np.unpackbits(words["bits"], axis=1))
        own_boxes, own = self._words
        cosines = _descriptors(boxes, bits) @ own.T
        nearest = cosines.argmax(1)
        # Of a cosine, four fifths are the two words' proportions and the last is their ink.
        likeness = np.maximum(5 * cosines[np.arange(len(words)), nearest] - 4, 0.05)
        laid = register(boxes, own_boxes[nearest], likeness**2 * _weights(boxes), counts)
        agreement = np.einsum("nd,nd->n", _unit(sampled(self._soft, laid)), _unit(bits))
        laid = np.clip(laid, 0, np.array(self.grey.shape[::-1] * 2, np.float32))
        shown = (laid[:, 2:] > laid[:, :2]).all(1)
        ends = np.cumsum(shown)[np.cumsum(counts)[:-1] - 1]
        return list(map(Spotted, np.split(laid[shown], ends), np.split(agreement[shown], ends)))


def standing_out(siblings: Mapping[Key, Spotted]) -> dict[Key, float]:
    """Those whose words agree with the query well beyond what their form explains, by how much, the best first."""
    scores = _rare_agreement(list(siblings.values()))
    usual = np.median([*scores, *[0] * _UNSEEN])
    ranked = sorted(zip(siblings, scores.tolist(), strict=True), key=lambda pair: (-pair[1], pair[0]))
    return {id: score for id, score in ranked if score > _STANDS_OUT * usual and siblings[id].mean > _SAME_SHEET}


def _rare_agreement(siblings: Sequence[Spotted]) -> np.ndarray:
    """For each, how much better its words agree with the query than the others' do in the same places.

    The form's own words agree for all and count for little, and so do those under a scribble, which agree for none.
    """
    boxes, agreement = (np.concatenate(part) for part in zip(*siblings, strict=True))
    agreement = np.maximum(agreement, 0)
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 / _PLACE).astype(int).T

    def around(values: np.ndarray) -> np.ndarray:
        cells = np.bincount(y * (x.max() + 1) + x, values, (y.max() + 1) * (x.max() + 1)).reshape(y.max() + 1, -1)
        return cv2.boxFilter(cells, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)[y, x]

    usual = around(agreement) / (around(np.ones(len(boxes))) + _UNSEEN)
    owners = np.repeat(np.arange(len(siblings)), [len(one.boxes) for one in siblings])
    return np.bincount(owners, _weights(boxes) * np.maximum(agreement - usual, 0) ** 2, len(siblings))


def _weights(boxes: np.ndarray) -> np.ndarray:
    """A correlation is as sure as the root of the number of letters."""
    return np.sqrt(boxes[:, 2] - boxes[:, 0])


def _descriptors(boxes: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Unit vectors: a word's ink from left to right, and its proportions as a point on a circle."""
    profile = _unit(samples @ np.repeat(np.eye(_PROFILE, dtype=np.float32), samples.shape[1] // _PROFILE, axis=0))
    angle = np.log((boxes[:, 2] - boxes[:, 0]) / (boxes[:, 3] - boxes[:, 1])) / 2
    return np.column_stack([profile, 2 * np.cos(angle), 2 * np.sin(angle)]) / np.float32(5**0.5)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("nd,nd->n", rows, rows) + 1e-6)[:, None]
