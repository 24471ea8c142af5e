"""DTML's batches: anchors in knots of look-alikes, each with a duplicate."""

from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np
import torch

from copydetect.augment import Edited, everyday, frames, recapture, table6
from copydetect.augment.canvas import Edit, Others, Rng
from copydetect.embedding.parts import PARTS, quad_of
from copydetect.embedding.restore import prepare
from copydetect.locator.quads import UNIT, area, corners, overlap, project, straighten
from copydetect.training.corpus import Corpus
from copydetect.training.pictures import edited, read, shaken
from copydetect.training.recipe import Recipe


def _recaptured(picture: Edited, rng: Rng, _: Others) -> Edited:
    source = picture.pixels
    shown = recapture.on_paper(source, rng) if rng.random() < 0.5 else recapture.on_a_screen(source, source[::-1], rng)
    return picture.painted(shown)


_CLUSTER = 4
# Of the duplicates. A crop moves an embedding further than any other edit, so it gets more than its share.
_RARER: dict[Edit, float] = {everyday.crop: 0.14, everyday.close_up: 0.14, frames.story: 0.03, _recaptured: 0.06}
_STORED = (UNIT, *map(quad_of, PARTS))


class TripletBatch(NamedTuple):
    """This process's (n, side, side, 3) views, and (N, N) masks over the anchors of all processes.

    `numbers` are the places of those N in the corpus.
    """

    anchors: np.ndarray
    duplicates: np.ndarray
    negative: np.ndarray
    alike: np.ndarray
    numbers: np.ndarray


def _partners(pairs: list[tuple[int, int]]) -> dict[int, list[int]]:
    partners = defaultdict(list)
    for a, b in pairs:
        partners[a].append(b)
        partners[b].append(a)
    return dict(partners)


def _linked(partners: dict[int, list[int]], chosen: list[int], others: list[int]) -> np.ndarray:
    return np.array([np.isin(others, partners.get(number, [])) for number in chosen])


class Batches(torch.utils.data.Dataset[TripletBatch]):
    """Batch number `step` depends on the seed and the step alone, so resumed and shared runs see the same data."""

    def __init__(self, corpus: Corpus, kinds: list[str], recipe: Recipe, rank: int = 0, processes: int = 1) -> None:
        self.corpus, self.recipe = corpus, recipe
        self.slots = range(rank * recipe.batch // processes, (rank + 1) * recipe.batch // processes)
        self.kinds = np.unique(kinds, return_inverse=True)[1]
        self.groups = np.unique([example.group for example in corpus.examples], return_inverse=True)[1]
        self.shoots = np.array([example.shoot for example in corpus.examples])
        self.positives = _partners(corpus.numbered(corpus.copies + corpus.same_scene))
        self.rejected = _partners(corpus.numbered(corpus.rejected))
        self.circles: dict[tuple[int, str | None], list[int]] = defaultdict(list)
        for number, example in enumerate(corpus.examples):
            self.circles[self.kinds[number], None].append(number)
            self.circles[self.kinds[number], example.customer].append(number)

    def anchors(self, step: int) -> list[int]:
        rng = np.random.default_rng([self.recipe.seed, step])
        chosen: list[int] = []
        while len(chosen) < self.recipe.batch:
            first = int(rng.integers(len(self.kinds)))
            # One customer's goods of one kind share a floor too, which makes them the hardest look-alikes.
            circle = self.circles[self.kinds[first], self.corpus.examples[first].customer]
            if len(circle) < 2 * _CLUSTER or rng.random() < 0.3:
                circle = self.circles[self.kinds[first], None]
            cluster = [
                first,
                *self.rejected.get(first, [])[:2],
                *(circle[i] for i in rng.integers(len(circle), size=_CLUSTER)),
            ]
            chosen += list(dict.fromkeys(cluster))[:_CLUSTER]
        return chosen[: self.recipe.batch]

    def masks(self, chosen: list[int]) -> tuple[np.ndarray, np.ndarray]:
        alike = (self.kinds[chosen][:, None] == self.kinds[chosen]) | _linked(self.rejected, chosen, chosen)
        return self.negatives(chosen, chosen), alike

    def negatives(self, chosen: list[int], others: list[int]) -> np.ndarray:
        """(chosen, others): which are certainly no copy."""
        group, shoot = (labels[chosen][:, None] == labels[others] for labels in (self.groups, self.shoots))
        return ~(group | (shoot & (self.shoots[others] != "")) | _linked(self.positives, chosen, others))

    def __getitem__(self, step: int) -> TripletBatch:
        chosen = self.anchors(step)

        def stream(*key: int) -> Rng:
            return np.random.default_rng([self.recipe.seed, step, *key])

        # A cluster shares its disguise, or its photos would no longer look alike.
        pairs = [self._pair(chosen[slot], stream(slot + 1), stream(slot // _CLUSTER + 1, 1)) for slot in self.slots]
        anchors, duplicates = (np.stack(views) for views in zip(*pairs, strict=True))
        return TripletBatch(anchors, duplicates, *self.masks(chosen), np.array(chosen))

    def _pair(self, number: int, rng: Rng, disguise: Rng) -> tuple[np.ndarray, np.ndarray]:
        source = other = read(self.corpus.examples[number].path)
        tiers, part = self.recipe.tiers, UNIT
        if number in self.positives and rng.random() < 0.4:
            other, tiers = read(self.corpus.examples[rng.choice(self.positives[number])].path), tiers[:1]
        elif "everyday" in tiers:
            source = other = _disguised(source, disguise)
            if first := _rarer_edit(Edited.of(source), rng):
                other, tiers = first.pixels, ("everyday",) * (rng.random() < 0.6)
                shown = project(np.linalg.inv(first.transform), corners(*first.size)) / source.shape[1::-1]
                part = max(_STORED, key=lambda quad: overlap(quad, shown))
        square = (self.recipe.side, self.recipe.side)
        copy = edited(other, self.corpus, rng, tiers)
        anchor = straighten(source, shaken(part * source.shape[1::-1], rng, 0.015), square)
        return prepare(anchor), prepare(straighten(copy.pixels, _seen(copy, rng), square))


def _rarer_edit(picture: Edited, rng: Rng) -> Edited | None:
    """What the everyday tier draws too seldom or never. The duplicate is then seen whole, as if nothing was located."""
    drawn = rng.random()
    for edit, bound in zip(_RARER, accumulate(_RARER.values()), strict=True):
        if drawn <= bound:
            return edit(picture, rng, lambda: picture.pixels)
    return None


def _disguised(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    """Turns a photo into one that the network hasn't met, so that a small dataset isn't learnt by heart."""
    picture = Edited.of(pixels)
    for step, chance in ((everyday.crop, 0.25), (everyday.mirror, 0.5), (everyday.turn, 0.15), (table6.jitter, 0.15)):
        if rng.random() < chance:
            picture = step(picture, rng, lambda: pixels)
    return picture.pixels[..., rng.permutation(3)].copy() if rng.random() < 0.3 else picture.pixels


def _seen(copy: Edited, rng: Rng) -> np.ndarray:
    """The quad that search will look at: the located photo, or now and then the whole, at its best quarter turn."""
    quad = copy.quads[0]
    if area(quad) > 0.45 * np.prod(copy.size) and rng.random() < 0.25:
        quad = corners(*copy.size)
    quad = shaken(quad, rng, rng.choice([0.005, 0.015, 0.04]))
    if cv2.contourArea(quad, oriented=True) < 0:
        quad = quad[::-1]
    heights = project(np.linalg.inv(copy.transform), quad)[:, 1]
    return np.roll(quad, -int((heights + np.roll(heights, -1)).argmin()), axis=0)
