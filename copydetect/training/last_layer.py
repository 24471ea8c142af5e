"""Refits the pair network's last layer: it learns a shop's pairs, and keeps its answers on those that it remembers."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from copydetect.decision.mde import Mde
from copydetect.decision.network import Kind, reuse_odds
from copydetect.training.cases import TrainingCase
from copydetect.training.pair_network import IN_AN_ARCHIVE, described, losses, minimise

# Of the weights' squared distance from the champion's, against a sum of losses. The second is for a release that
# remembers no pairs, and has nothing else to keep it from forgetting.
_STIFFNESS, _STIFFNESS_ALONE = 0.015, 3.0
# Of the squared log odds by which a remembered pair slips, if it was flagged and if it was cleared.
_FLAGGED, _CLEARED = 0.1, 0.2
_REMEMBERED = 3000  # pairs, at most
_AMPLE = 3  # log odds from the threshold: a remembered pair may give up any more


@dataclass(frozen=True)
class Lesson:
    """The rows that the last layer reads, the kinds that each one's label allows, and its sample weight.

    Those of the mask `drawn` are read without `IN_AN_ARCHIVE`, which they would otherwise teach the layer to undo.
    """

    hidden: torch.Tensor
    allowed: torch.Tensor
    weights: torch.Tensor
    drawn: torch.Tensor


@dataclass(frozen=True)
class Memory:
    """Rows, the side of the threshold that each is to stay on, as 1 or −1, and the log odds that it is to keep."""

    hidden: torch.Tensor
    sides: torch.Tensor
    bounds: torch.Tensor

    @classmethod
    def of(cls, head: nn.Linear, hidden: torch.Tensor, threshold: float) -> "Memory":
        margins = reuse_odds(head(hidden)).detach() - threshold
        return cls(hidden, margins.sign(), threshold + margins.clamp(-_AMPLE, _AMPLE))

    def lapse(self, head: nn.Linear) -> torch.Tensor:
        slips = ((self.bounds - reuse_odds(head(self.hidden))) * self.sides).relu()
        return (slips.square() * torch.where(self.sides > 0, _FLAGGED, _CLEARED)).sum()


def worth_remembering(mde: Mde, cases: Sequence[TrainingCase]) -> np.ndarray:
    """The rows of the cases that lie nearest the threshold: as many on each side, where there are so many."""
    hidden = described(mde.network, cases)[0]
    margins = reuse_odds(mde.network.head(hidden)).detach() - mde.threshold
    nearest = margins.abs().argsort()
    sides = [nearest[(margins[nearest] > 0) == flagged][: _REMEMBERED // 2] for flagged in (True, False)]
    return hidden[torch.cat(sides)].numpy()


def refitted_head(head: nn.Linear, lesson: Lesson, memory: Memory) -> nn.Linear:
    """Drawn pairs alone teach only what speaks for a copy.

    They hold hardly a second shot, but for the real ones that nobody listed, and those are taken for unrelated.
    """
    fitted, before = deepcopy(head).requires_grad_(), head(lesson.hidden).detach()
    taught = torch.tensor([kind is Kind.COPY for kind in Kind]) | ~lesson.drawn.all()
    stiffness = (_STIFFNESS if len(memory.hidden) else _STIFFNESS_ALONE) * float(lesson.hidden.square().sum(1).mean())

    def loss() -> torch.Tensor:
        moved = sum(
            (new - old.detach()).square().sum() for new, old in zip(fitted.parameters(), head.parameters(), strict=True)
        )
        logits = torch.where(taught, fitted(lesson.hidden), before) - lesson.drawn[:, None] * IN_AN_ARCHIVE
        learnt = (losses(logits, lesson.allowed) * lesson.weights).sum()
        return learnt + memory.lapse(fitted) + stiffness * moved

    minimise(loss, fitted.parameters(), steps=100)
    return fitted.requires_grad_(False)
