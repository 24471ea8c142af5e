"""Trains the locator. The edits know where they put each photo, so the labels are free."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from copydetect.augment import TIERS, Edited
from copydetect.augment.canvas import Rng
from copydetect.augment.staging import any_ground
from copydetect.devices import as_batch
from copydetect.locator.network import MASK_SIDE, SIDE, LocatorNetwork, prepare
from copydetect.locator.quads import UNIT, area, between_quads, corners, project, straighten
from copydetect.training.corpus import Corpus
from copydetect.training.loop import Log, Schedule, Team, optimise
from copydetect.training.pictures import edited, read, shaken
from copydetect.training.recipe import Recipe

_BATCH, _SAVED = 24, "locator.pt"
_RATE, _TUNING_RATE = 4e-3, 1e-3
# Of the photos that tune it. Tuned on a catalogue's white grounds alone, it takes a page's blank parts for photos.
_REGROUNDED = 0.5


def masks(quads: np.ndarray) -> np.ndarray:
    """Unit quads (N, 4, 2) to the network's targets, float32 (MASK_SIDE, MASK_SIDE, 2)."""
    fine = 4 * MASK_SIDE
    inside, edge = np.zeros((2, fine, fine), np.uint8)
    for outline in np.round(np.clip(quads, -2, 3) * fine - 0.5).astype(np.int32):
        cv2.fillPoly(inside, [outline], (255,))
        cv2.polylines(edge, [outline], True, (255,), 7)
    return cv2.resize(cv2.merge([inside, edge]), (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA) / np.float32(255)


def _close_up(copy: Edited, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """What the locator's second look sees: the surroundings of a roughly placed quad, straightened."""
    rough = shaken(copy.quads[rng.integers(len(copy.quads))], rng, rng.choice([0.02, 0.05, 0.1]))
    window = project(between_quads(UNIT, rough), UNIT + (2 * UNIT - 1) * rng.uniform(0.1, 0.4, (1, 2)))
    if not cv2.isContourConvex(window) or np.abs(window).max() > 3 * max(copy.size):
        window = corners(*copy.size)
    quads = project(between_quads(window, UNIT), copy.quads.reshape(-1, 2)).reshape(-1, 4, 2)
    return straighten(copy.pixels, window, (2 * SIDE, 2 * SIDE)), quads


def _regrounded(photo: np.ndarray, rng: Rng) -> np.ndarray:
    """As if printed on a floor or a desk, so that it has something to show right up to its edges."""
    ground = cv2.resize(any_ground(photo, rng), photo.shape[1::-1], interpolation=cv2.INTER_AREA)
    return cv2.multiply(photo, ground, scale=1 / 255)


class _Pictures(torch.utils.data.Dataset[tuple[np.ndarray, np.ndarray]]):
    """A batch is the pictures and their masks."""

    def __init__(self, corpus: Corpus, seed: int, team: Team, regrounded: float) -> None:
        self.corpus, self.seed, self.rank, self.regrounded = corpus, seed, team.rank, regrounded

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.seed, step, self.rank])
        seen: list[tuple[np.ndarray, np.ndarray]] = []
        while len(seen) < _BATCH:
            source = read(self.corpus.examples[rng.integers(len(self.corpus.examples))].path)
            if self.regrounded and rng.random() < self.regrounded:
                source = _regrounded(source, rng)
            copy = edited(source, self.corpus, rng, TIERS)
            seen.append((copy.pixels, copy.quads / copy.size))
            if area(copy.quads[0]) < 0.6 * np.prod(copy.size) and rng.random() < 0.7:
                seen.append(_close_up(copy, rng))
        pictures = np.stack([prepare(pixels) for pixels, _ in seen[:_BATCH]])
        return pictures, np.stack([masks(quads) for _, quads in seen[:_BATCH]])


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    # Dice gives a small photo in a large page the weight that a loss over pixels would deny it.
    found = logits.sigmoid()
    dice = 1 - (2 * (found * targets).sum((2, 3)) + 1) / ((found**2 + targets**2).sum((2, 3)) + 1)
    return 2 * functional.binary_cross_entropy_with_logits(logits, targets) + dice.mean()


def train_locator(corpus: Corpus, recipe: Recipe, checkpoints: Path, team: Team, log: Log) -> LocatorNetwork:
    torch.manual_seed(recipe.seed)
    schedule = Schedule(recipe.locator_steps, _RATE, checkpoints / _SAVED, recipe.checkpoint_steps, recipe.workers)
    return _taught(LocatorNetwork(), _Pictures(corpus, recipe.seed, team, 0), schedule, team, log)


def tune_locator(
    start: LocatorNetwork, corpus: Corpus, recipe: Recipe, checkpoints: Path, team: Team, log: Log
) -> LocatorNetwork:
    """Frames are the same in every shop, but where a photo ends is not: a white ground runs into the page."""
    steps, saved = recipe.locator_tuning_steps, checkpoints / _SAVED
    schedule = Schedule(steps, _TUNING_RATE, saved, recipe.checkpoint_steps, recipe.workers, keep_statistics=True)
    return _taught(deepcopy(start), _Pictures(corpus, recipe.seed, team, _REGROUNDED), schedule, team, log)


def _taught(network: LocatorNetwork, pictures: _Pictures, schedule: Schedule, team: Team, log: Log) -> LocatorNetwork:
    def losses(shared: nn.Module, batch: Sequence[torch.Tensor]) -> dict[str, torch.Tensor]:
        seen, targets = (as_batch(part, team.device) for part in batch)
        return {"locator_loss": _loss(shared(seen).float(), targets)}

    optimise(network, pictures, losses, schedule, team, log)
    return network
