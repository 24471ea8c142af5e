"""The match decision engine: from a pair's evidence to one score, and one threshold that flags it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from copydetect.decision.evidence import Evidence
from copydetect.decision.fields import FieldModel
from copydetect.decision.network import REUSE, Kind, PairNetwork, reuse_odds
from copydetect.decision.verdicts import Verdict
from copydetect.embedding.familiar import Familiar
from copydetect.photos import Claim


def chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-np.clip(logit, -30, 30))))


@dataclass(frozen=True)
class Calibration:
    """Of so many honest `queries`, the log odds of those whose best candidate was more likely reuse than not."""

    queries: int
    scores: tuple[float, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["queries"], tuple(stored["scores"]))

    def joined(self, best_scores: Iterable[float]) -> Self:
        """With more honest queries, each by its best candidate's log odds."""
        more = [round(float(score), 3) for score in best_scores]
        scores = sorted([*self.scores, *(score for score in more if score > 0)], reverse=True)
        return type(self)(self.queries + len(more), tuple(scores))

    def threshold(self, flag_share: float) -> float:
        """The log odds that this share of them passed, less a standard error of that count. Never under even odds."""
        expected = flag_share * self.queries
        return float(np.interp(expected - np.sqrt(expected), np.arange(len(self.scores) + 1), [*self.scores, 0]))


@dataclass(frozen=True, eq=False)
class Otherwise:
    """What judges a pair with no `familiar` picture. Of the shop's pairs, only labelled ones have taught it."""

    familiar: Familiar
    network: PairNetwork
    calibration: Calibration


class Classification(NamedTuple):
    """`kind` is None for a distinct pair that is probably of no one kind."""

    verdict: Verdict
    score: float
    kind: Kind | None


@dataclass(frozen=True, eq=False)
class Mde:
    """`fields` is None for `img` alone, and `otherwise` if no shop has had a say in the threshold."""

    network: PairNetwork
    calibration: Calibration
    flag_share: float
    fields: FieldModel | None = None
    otherwise: Otherwise | None = None

    @property
    def name(self) -> str:
        return "img" if self.fields is None else "img+tab"

    @property
    def threshold(self) -> float:
        return self.calibration.threshold(self.flag_share)

    @property
    def usual(self) -> Self:
        """The one for pictures unlike the shop's."""
        if not self.otherwise:
            return self
        return replace(self, network=self.otherwise.network, calibration=self.otherwise.calibration, otherwise=None)

    def _judging(self, wholes: np.ndarray) -> Self:
        return self if self.otherwise and self.otherwise.familiar.knows(wholes) else self.usual

    @torch.inference_mode()
    def logits(self, evidence: Evidence, wholes: np.ndarray) -> torch.Tensor:
        """One for each `Kind`. `wholes` is the content of the two whole pictures."""
        network = self._judging(wholes).network
        maps = np.stack([evidence.maps[name] for name in network.maps], dtype=np.float32)
        features = np.array([evidence.features[name] for name in network.features], np.float32)
        return network(torch.from_numpy(maps[None]), torch.from_numpy(features[None]))[0]

    def decide(self, logits: torch.Tensor, claims: tuple[Claim, Claim], wholes: np.ndarray) -> Classification:
        odds, kinds = float(reuse_odds(logits)), list(Kind)
        if self.fields:
            odds += self.fields.shift(odds, *claims)
        odds += self.threshold - self._judging(wholes).threshold  # so that all scores meet one threshold
        if odds > self.threshold:
            kind = kinds[int(logits[:REUSE].argmax())]
            return Classification(Verdict(kind), chance(odds), kind)
        probable = [kind for kind, share in zip(kinds[REUSE:], logits.softmax(0)[REUSE:], strict=True) if share > 0.5]
        return Classification(Verdict.DISTINCT, chance(odds), next(iter(probable), None))
