"""A release's encoder with one part taken out, to measure what that part adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from copydetect.decision.examiner import Share
from copydetect.embedding import Description
from copydetect.photos import Photo
from copydetect.release import Encoder


class WholePictures(Encoder):
    def views_of(self, photo: Photo) -> np.ndarray:
        return super().views_of(photo)[:1]


class _Alone(Description):
    def among(self, nearest: Sequence[Description]) -> Self:
        return self


class PlainCosine(Encoder):
    """With no whitening, no background set and no baseline."""

    def describe(
        self, photos: Sequence[Photo], query: bool = False, *, findable: bool = True, share: Share = map
    ) -> list[Description]:
        fitted = self.normalisation
        assert fitted
        self.normalisation = replace(fitted, mean=0 * fitted.mean, whitening=np.eye(len(fitted.mean)), charge=0)
        return [
            _Alone(one.quads, one.vectors, one.probes, one.sufficient, parts=one.parts, landmarks=one.landmarks)
            for one in super().describe(photos, query, findable=findable, share=share)
        ]
