"""What is judged, and the answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import numpy as np

from copydetect.embedding import Description
from copydetect.matching.interface import Correspondences
from copydetect.photos import Claim, Photo

Box = tuple[int, int, int, int]


class Verdict(StrEnum):
    COPY = "copy"
    SAME_SCENE = "same_scene"
    DISTINCT = "distinct"
    INSUFFICIENT = "insufficient"
    UNREADABLE = "unreadable"

    @property
    def flagged(self) -> bool:
        return self in (Verdict.COPY, Verdict.SAME_SCENE)


@dataclass(frozen=True, eq=False)
class Subject:
    """A photo up for judgement. `load` is called only if its pixels are needed.

    A query that is `archived` will be a candidate in its turn, so what is extracted from it is kept.
    """

    digest: str
    description: Description
    load: Callable[[], Photo]
    claim: Claim = field(default_factory=Claim)
    archived: bool = False


@dataclass(frozen=True, eq=False)
class Judgement:
    """The answer for photos A and B, where A is the query.

    `homography` is 3×3, from A's pixels to B's, both upright and at full size. `changed` are boxes of left, top,
    right and bottom in A's pixels. `similarity` is retrieval's, and `score` the calibrated chance of reuse.
    """

    verdict: Verdict
    score: float
    similarity: float = 0.0
    inliers: int = 0
    mirrored: bool = False
    homography: np.ndarray | None = field(default=None, repr=False)
    matches: Correspondences | None = field(default=None, repr=False)
    reasons: tuple[str, ...] = ()
    changed: tuple[Box, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Judgement) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.verdict, self.score))

    def to_json(self) -> dict[str, Any]:
        """All but `matches`, which `Release.explain` can work out again."""
        return {
            "verdict": str(self.verdict),
            "score": self.score,
            "similarity": self.similarity,
            "inliers": self.inliers,
            "mirrored": self.mirrored,
            "homography": None if self.homography is None else self.homography.tolist(),
            "reasons": list(self.reasons),
            "changed": [list(box) for box in self.changed],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Verdict(stored["verdict"]),
            stored["score"],
            stored["similarity"],
            stored["inliers"],
            stored["mirrored"],
            None if stored["homography"] is None else np.array(stored["homography"]),
            reasons=tuple(stored["reasons"]),
            changed=tuple((left, top, right, bottom) for left, top, right, bottom in stored["changed"]),
        )
