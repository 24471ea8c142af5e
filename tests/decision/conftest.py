import numpy as np
import pytest

from copydetect.augment import Edited, table6
from copydetect.locator.quads import FROM_CENTRES, UNIT, between_quads
from copydetect.matching.pair import AlignedPair
from copydetect.matching.views import View
from copydetect.photos import decode


@pytest.fixture(scope="session")
def aligned():
    """Pairs a copy, saved as a JPEG, with its original: by the edits' own transform, about half a view's pixel off."""

    def pair(copy, original, *, quads=(UNIT, UNIT), inverted=False):
        copy = copy if isinstance(copy, Edited) else Edited.of(copy)
        saved = table6.recompress(copy.pixels, 80)
        photo_a, photo_b = decode(saved), decode(original)
        a, b = View(decode(255 - saved) if inverted else photo_a, quads[0]), View(photo_b, quads[1])
        homography = np.linalg.inv(copy.transform @ FROM_CENTRES @ b.to_photo) @ FROM_CENTRES @ a.to_photo
        error = between_quads(a.outline, a.outline + np.random.default_rng(0).normal(0, 0.5, (4, 2)))
        return AlignedPair(photo_a, photo_b, a, b, homography @ error, inverted)

    return pair
