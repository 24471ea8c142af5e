"""Trains the MDE's network on cases, from nothing."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from copydetect.decision.evidence import COMMON, COMMON_SHARE
from copydetect.decision.network import ARCHIVES_SAY, Kind, PairNetwork, reuse_odds
from copydetect.training.cases import TrainingCase
from copydetect.training.loop import Log, Schedule, Team, optimise

CaseBatch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # maps, features, and the kinds that each label allows
_BATCH, _LEARNING_RATE = 64, 3e-3
_NOISE = 0.15  # of each feature's spread
_FIGURE_STEPS, _FIGURE_BATCH = 6000, 128
# In an archive a query meets up to ten sheets of its form or photos of its product, and among drawn cases one or two.
# A release's last layer has these log odds added to its bias.
IN_AN_ARCHIVE = torch.tensor([{Kind.SAME_FORM: 8, Kind.SAME_PRODUCT: 2}.get(kind, 1) for kind in Kind]).log()


def as_batch(cases: Sequence[TrainingCase], network: PairNetwork) -> CaseBatch:
    maps, features = (
        [names.index(name) for name in wanted]
        for names, wanted in zip(cases[0].names, (network.maps, network.features), strict=True)
    )
    return (
        torch.from_numpy(np.stack([case.maps[maps] for case in cases])).float(),
        torch.from_numpy(np.stack([case.features[features] for case in cases])),
        torch.tensor([[kind in case.label for kind in Kind] for case in cases]),
    )


def losses(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """(N,): half for the pair's kind, and all for whether it is reuse."""
    of_kind = logits.logsumexp(1) - logits.masked_fill(~allowed, -torch.inf).logsumexp(1)
    return of_kind / 2 + nn.functional.softplus(reuse_odds(logits) * torch.where(reuse_odds(allowed * 99.0) > 0, -1, 1))


class CaseBatches(torch.utils.data.Dataset[CaseBatch]):
    """Turned and mirrored at random. Half of the pairs lose what the archive showed, as `compare` has none."""

    def __init__(self, cases: Sequence[TrainingCase], network: PairNetwork) -> None:
        self._cases, self._network = cases, network

    def __getitem__(self, step: int) -> CaseBatch:
        rng, network = np.random.default_rng(step), self._network
        maps, features, allowed = as_batch(
            [self._cases[n] for n in rng.integers(len(self._cases), size=_BATCH)], network
        )
        maps[::2, network.maps.index(COMMON)] = features[::2, network.features.index(COMMON_SHARE)] = 0
        maps = maps.rot90(int(rng.integers(4)), (2, 3))
        maps = maps.flip(3) if rng.random() < 0.5 else maps
        maps = maps.roll(rng.integers(-1, 2, 2).tolist(), (2, 3))
        # Real cameras differ from simulated ones: no verdict may rest on a small difference of level.
        maps = maps + torch.from_numpy(rng.normal(0, 0.04, (*maps.shape[:2], 1, 1))).float()
        features = features + torch.from_numpy(rng.normal(0, _NOISE, features.shape)).float() * network.scale.cpu()
        return maps, features, allowed


def fresh_network(cases: Sequence[TrainingCase]) -> PairNetwork:
    torch.manual_seed(0)
    network = PairNetwork(*cases[0].names)
    features = torch.from_numpy(np.stack([case.features for case in cases]))
    network.centre, network.scale = features.mean(0), features.std(0) + 0.05
    return network


def train_network(
    network: PairNetwork, cases: Sequence[TrainingCase], steps: int, checkpoint: Path, team: Team, log: Log
) -> PairNetwork:
    """Its reader of maps, in one process."""

    def terms(_: nn.Module, batch: CaseBatch) -> dict[str, torch.Tensor]:
        maps, features, allowed = (part.to(team.device) for part in batch)
        hidden = network.describe(maps.contiguous(memory_format=torch.channels_last), features)
        return {"pair_loss": losses(network.opinions(hidden)[0].float(), allowed).mean()}

    optimise(
        network,
        CaseBatches(cases, network),
        terms,
        Schedule(steps, _LEARNING_RATE, checkpoint, 500, 0),
        team,
        log,
    )
    return network.cpu()


def train_figures(network: PairNetwork, cases: Sequence[TrainingCase], steps: int = _FIGURE_STEPS) -> None:
    """Its reader of the features alone, which takes seconds."""
    torch.manual_seed(0)
    parts = [as_batch(cases[first : first + _BATCH], network)[1:] for first in range(0, len(cases), _BATCH)]
    features, allowed = map(torch.cat, zip(*parts, strict=True))
    alone = features.clone()
    alone[:, network.features.index(COMMON_SHARE)] = 0
    standard = network.standard(torch.cat([features, alone]))
    head = nn.Linear(network.heads[1].shape[1], len(Kind), bias=False)
    reader = nn.Sequential(network.figures, head).requires_grad_().train()
    optimiser = torch.optim.AdamW(reader.parameters(), _LEARNING_RATE, weight_decay=0.3, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 1.5 * (1 - step / steps))
        drawn = torch.randint(len(standard), (_FIGURE_BATCH,))
        noisy = standard[drawn] + _NOISE * torch.randn(_FIGURE_BATCH, standard.shape[1])
        optimiser.zero_grad()
        losses(reader(noisy), allowed[drawn % len(cases)]).mean().backward()
        optimiser.step()
    reader.eval()
    with torch.no_grad():
        network.heads[1].copy_(head.weight)


def weigh_readers(network: PairNetwork, hidden: torch.Tensor, allowed: torch.Tensor) -> list[float]:
    """Scales each reader's say by how far held-out cases bear it out, and returns the two factors."""
    opinions, logs = network.opinions(hidden).detach(), torch.full((2, 1, 1), -1.0, requires_grad=True)
    minimise(lambda: losses((logs.exp() * opinions).sum(0), allowed).mean(), [logs], steps=40)
    factors = logs.detach().exp().flatten().tolist()
    with torch.no_grad():
        for weights, factor in zip((network.head.bias, *network.heads), (factors[0], *factors), strict=True):
            weights.mul_(factor)
    return factors


@torch.no_grad()
def described(
    network: PairNetwork, cases: Sequence[TrainingCase], archive: float = ARCHIVES_SAY
) -> tuple[torch.Tensor, torch.Tensor]:
    """What the last layer reads for each case, and the kinds that its label allows."""
    batches = (as_batch(cases[first : first + _BATCH], network) for first in range(0, len(cases), _BATCH))
    found = [(network.describe(maps, features, archive), allowed) for maps, features, allowed in batches]
    return torch.cat([hidden for hidden, _ in found]), torch.cat([allowed for _, allowed in found])


def minimise(loss: Callable[[], torch.Tensor], parameters: Iterable[torch.Tensor], steps: int) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe")

    def with_gradients() -> torch.Tensor:
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(with_gradients)
