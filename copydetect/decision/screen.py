"""The cascade's first step: which candidates are worth matching, told from what the archive keeps of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from copydetect.decision.examiner import Plan
from copydetect.embedding.description import MUTED, Description, Pairing


class Glance(NamedTuple):
    """`landmarks` is how many the two views share, and None if either was stored without.

    `as_negative` is the same, were one a colour negative.
    """

    pairing: Pairing
    features: dict[str, float]
    landmarks: int | None = None
    paper: bool = False
    as_negative: int | None = None


@dataclass(frozen=True)
class Screen:
    """A logistic regression on a `Glance`. It belongs to the encoder, whose similarities it reads.

    A pair of views is matched if its log odds reach `likely`, or it shares `plenty` of landmarks: in a faded, noisy
    copy the matchers may find nothing, and yet the pixels agree corner to corner. Any other is left to the cheapest
    matcher if it shares so many `landmarks`, and else dropped. For a photo that was stored without them, the log odds
    `cut` take their place, and the similarity `sure` counts as likely. With fewer than `fewest` candidates there is
    little to save, and all are matched. A candidate's second pair of views counts if it is within `close` of the first.
    """

    weights: dict[str, float]
    bias: float
    cut: float
    sure: float
    likely: float = -2.0
    fewest: int = 6
    close: float = 0.12
    landmarks: int = 4
    plenty: int = 8

    @classmethod
    def from_format_1(cls, stored: Mapping[str, Any]) -> Self:
        head = stored["head"]
        weights = np.array(head["direct"]) / head["scale"]
        names = ["margin" if name == "lead" else name for name in head["names"]]
        named = dict(zip(names, weights.tolist(), strict=True))
        return cls(named, head["bias"] - float(weights @ head["centre"]), stored["cut"], stored["sure"])

    def logit(self, features: Mapping[str, float]) -> float:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())

    def glances(self, query: Description, candidates: Sequence[Description]) -> list[list[Glance]]:
        """For each candidate, its best pair of views and perhaps a close second, set against the other candidates."""
        pairings = [query.pairings(candidate) for candidate in candidates]
        # Each photo of a collage may have a source of its own.
        best = np.full(len(query.vectors), -np.inf)
        for own in pairings:
            np.maximum.at(best, [pairing.view for pairing in own], [pairing.margin for pairing in own])

        def glance(pairing: Pairing, other: Description, paper: bool) -> Glance:
            features = {
                "similarity": pairing.similarity,
                "margin": pairing.margin,
                "behind": float(best[pairing.view] - pairing.margin),
                "outshone": float(best.max() - pairing.margin),
                "inner": float(pairing.view > 0),
                "framed": float(len(query.vectors) > 1),
                "turned": float(pairing.turns > 0),
            }
            plain, negative = (query.shared_landmarks(other, pairing, negative=one) for one in (False, True))
            return Glance(pairing, features, plain, paper, negative)

        def worth_trying(own: list[Pairing], other: Description) -> list[Glance]:
            # The locator cuts scraps from paperwork, which resemble any sheet's.
            paper = bool(query.signature and other.signature) and own[0].similarity > MUTED
            close = [one for one in own if one.margin > own[0].margin - self.close]
            whole = next(filter(_is_whole, own))
            two_parts = own[0].view and own[0].other_view  # which would align the rest of their pages badly
            if whole in close and (paper or two_parts):
                close.sort(key=lambda one: not _is_whole(one))
            elif paper:
                close.insert(0 if two_parts else 1, whole)
            return [glance(pairing, other, paper) for pairing in close[:2]]

        return [worth_trying(*own) for own in zip(pairings, candidates, strict=True)]

    def plans(self, glances: Sequence[Sequence[Glance]], own_photos: Sequence[bool], *, exhaustive: bool) -> list[Plan]:
        """Retrieval's first choice among paperwork is never dropped: it goes by ink, which no similarity shows.

        Nor are the customer's `own_photos`, which are listed however unlike they look.
        """
        everything = exhaustive or len(glances) < self.fewest

        def plan(rank: int, own: Sequence[Glance]) -> Plan:
            likely, unlikely = [], []
            for pairing, features, shared, paper, as_negative in own:
                logit = self.logit(features)
                if shared is None:
                    sure, hopeful = pairing.similarity >= self.sure, logit >= self.cut or rank == 0
                else:
                    sure, hopeful = shared >= self.plenty, max(shared, as_negative or 0) >= self.landmarks
                if everything or sure or logit >= max(self.likely, self.cut):
                    likely.append(pairing)
                elif hopeful or (paper and rank == 0) or own_photos[rank]:
                    unlikely.append(pairing)
            negative = any(one.as_negative is None or one.as_negative >= self.landmarks for one in own)
            return Plan(likely, unlikely, everything or negative)

        return [plan(rank, own) for rank, own in enumerate(glances)]


def _is_whole(pairing: Pairing) -> bool:
    return pairing.view == pairing.other_view == 0
