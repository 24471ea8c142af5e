"""Which views are like a shop's photos. What a release learns from those photos alone is kept from all others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Familiar:
    """The views that `direction` takes to `least` or more."""

    direction: tuple[float, ...]
    least: float

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(stored["direction"]), stored["least"])

    def knows(self, views: np.ndarray) -> bool:
        """Whether any of these rows of `Description.content` is one."""
        return bool((views @ np.array(self.direction) >= self.least).any())
