"""A drawn picture with where it came from, which gives the truth about any pair of them for free."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from copydetect.decision.network import Kind

# The kinds that a pair may be. Real photos and reviews often settle no more than reuse or not.
Label = frozenset[Kind]
REUSED: Label = frozenset({Kind.COPY, Kind.SAME_SCENE})
DISTINCT: Label = frozenset(Kind) - REUSED


@dataclass(frozen=True)
class Origin:
    """Names of what is in a picture. An empty one is shared with nothing.

    `capture` is the exposure or the sheet. Pictures of one `group` are related in a way that nobody has stated.
    """

    capture: str
    group: str = ""
    scene: str = ""
    product: str = ""
    place: str = ""
    form: str = ""
    frame: str = ""
    real: bool = False  # if so, a shared product or place is only what the claim's fields suggest
    stated: tuple[tuple[str, Label], ...] = ()  # other captures, each with the truth that was stated of the pair

    def label(self, other: "Origin") -> Label | None:
        def shared(name: str) -> bool:
            return bool(getattr(self, name)) and getattr(self, name) == getattr(other, name)

        if label := dict(self.stated).get(other.capture):
            return label
        if shared("capture"):
            return frozenset({Kind.COPY})
        if shared("scene"):
            return frozenset({Kind.SAME_SCENE})
        if shared("group"):
            return None
        if self.real and other.real and not shared("frame") and (shared("product") or shared("place")):
            return frozenset({Kind.UNRELATED, Kind.SAME_PLACE, *[Kind.SAME_PRODUCT] * shared("product")})
        kinds = {
            "frame": Kind.SAME_FRAME,
            "form": Kind.SAME_FORM,
            "product": Kind.SAME_PRODUCT,
            "place": Kind.SAME_PLACE,
        }
        return frozenset({next((kind for name, kind in kinds.items() if shared(name)), Kind.UNRELATED)})


class Sample(NamedTuple):
    """A reference of the trial's archive, or a query. An `honest` query is a real photo that reuses nothing."""

    pixels: np.ndarray
    origin: Origin
    query: bool = False
    catalogue: bool = False
    honest: bool = False
