"""Two photos laid over each other."""

from dataclasses import dataclass

import numpy as np

from copydetect.matching.views import View
from copydetect.photos import Photo


@dataclass(frozen=True, eq=False)
class AlignedPair:
    """`a` and `b` are the views that matched, and `homography` is from the pixels of `a` to those of `b`.

    If one photo is the other's colour negative, the pair is `inverted`: so are the pixels of one view, and no photo's.
    """

    photo_a: Photo
    photo_b: Photo
    a: View
    b: View
    homography: np.ndarray
    inverted: bool = False

    @property
    def between_photos(self) -> np.ndarray:
        """From A's pixels to B's, both at full size."""
        homography = self.b.to_photo @ self.homography @ np.linalg.inv(self.a.to_photo)
        return homography / homography[2, 2]

    def swapped(self) -> "AlignedPair":
        return AlignedPair(self.photo_b, self.photo_a, self.b, self.a, np.linalg.inv(self.homography), self.inverted)
