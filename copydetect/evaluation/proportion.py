"""A share that remembers its count, and so how far it may be off."""

import math
from typing import Self

from copydetect.evaluation.metrics import share

_Z = 1.96


class Proportion(float):
    """To all arithmetic and to JSON it is a plain float, which is NaN if the whole is 0."""

    part: int
    whole: int

    def __new__(cls, part: int, whole: int) -> Self:
        made = super().__new__(cls, share(part, whole))
        made.part, made.whole = int(part), int(whole)
        return made

    def __getnewargs__(self) -> tuple[int, int]:  # type: ignore[override]
        return self.part, self.whole

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%. Unlike the normal one, it isn't empty for a count of 0."""
        reach = _Z * math.sqrt(self.part * (1 - self) + _Z**2 / 4)
        centre, scale = self.part + _Z**2 / 2, self.whole + _Z**2
        return max(0, (centre - reach) / scale), min(1, (centre + reach) / scale)
