"""The parts of a picture that get vectors of their own, as a close-up looks little like its whole source."""

from collections.abc import Sequence

import numpy as np

from copydetect.locator.quads import UNIT

Part = Sequence[float]  # left, top and side, as shares of the picture's sides
# The middle, and four that overlap it. An encoder keeps the parts that it was saved with.
PARTS: tuple[Part, ...] = ((0.25, 0.25, 0.5), *((left, top, 0.55) for top in (0.05, 0.4) for left in (0.05, 0.4)))
# Taken off a part's similarities: five more tries find a chance likeness more often.
PART_CHARGE = 0.04


def quad_of(part: Part) -> np.ndarray:
    return UNIT * np.float32(part[2]) + np.array(part[:2], np.float32)
