"""The cascade's first step: which candidates are worth matching, told from their similarities alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from copydetect.decision.mde import Mde, chance
from copydetect.embedding.description import MUTED, Description, Pairing
from copydetect.embedding.framing import is_backdrop

# With fewer candidates there is no crowd to stand out from, and little to save.
_CROWD = 6
# A second pair of views is in the running if retrieval put it this close to the first.
_CLOSE = 0.12
# Log odds. Of the sources under these, SIFT alone found every one when the starter was fitted.
_LONG_SHOT = -2.0


class Glance(NamedTuple):
    pairing: Pairing
    features: dict[str, float]


@dataclass(frozen=True)
class Screened:
    """The pairs of views to match, and the score for a candidate that has none: tiny, but in retrieval's order."""

    pairings: list[Pairing]
    long_shots: list[Pairing]
    score: float


def glances(query: Description, candidates: Sequence[Description]) -> list[list[Glance]]:
    """For each candidate, its best pair of views and perhaps a close second, set against the other candidates."""
    pairings = [
        [one for one in query.pairings(candidate) if not is_backdrop(query, one.view, candidate, one.other_view)]
        for candidate in candidates
    ]
    # Each photo of a collage may have a source of its own.
    best = np.full(len(query.vectors), -np.inf)
    for own in pairings:
        np.maximum.at(best, [pairing.view for pairing in own], [pairing.lead for pairing in own])

    def glance(pairing: Pairing) -> Glance:
        features = {
            "similarity": pairing.similarity,
            "lead": pairing.lead,
            "behind": float(best[pairing.view] - pairing.lead),
            "outshone": float(best.max() - pairing.lead),
            "inner": float(pairing.view > 0),
            "framed": float(len(query.vectors) > 1),
            "turned": float(pairing.turns > 0),
        }
        return Glance(pairing, features)

    return [[glance(one) for one in own[:2] if one.lead > own[0].lead - _CLOSE] for own in pairings]


def screen(mde: Mde, query: Description, candidates: Sequence[Description], *, exhaustive: bool) -> list[Screened]:
    everything = exhaustive or len(candidates) < _CROWD
    found = []
    for own in glances(query, candidates):
        logits = [mde.screen.head.logit(glance.features) for glance in own]
        screened = Screened([], [], chance(max(logits) - 6))
        for (pairing, _), logit in zip(own, logits, strict=True):
            if pairing.similarity <= MUTED:
                continue
            if everything or logit >= max(_LONG_SHOT, mde.screen.cut) or pairing.similarity >= mde.screen.sure:
                screened.pairings.append(pairing)
            elif logit >= mde.screen.cut:
                screened.long_shots.append(pairing)
        found.append(screened)
    return found
