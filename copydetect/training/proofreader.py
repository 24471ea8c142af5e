"""Trains the proofreader. Two sheets of one form go through the same edits, so where they differ is known."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from copydetect.augment import TIERS, Edited, everyday, frames, paperwork, screenshots, staging, table6
from copydetect.augment.canvas import Edit, Others, Rng
from copydetect.augment.tiers import apply, choose
from copydetect.decision.ink import ink_of
from copydetect.decision.network import PatchNetwork
from copydetect.decision.overlay import overlay
from copydetect.decision.reading import PATCH, doubtful_patches, worth_reading
from copydetect.devices import as_batch
from copydetect.locator.quads import FROM_CENTRES, UNIT, between_quads, project
from copydetect.matching import geometry
from copydetect.matching.pair import AlignedPair
from copydetect.matching.views import View
from copydetect.photos import decode
from copydetect.training.families import Studio
from copydetect.training.loop import Log, Schedule, Team, optimise
from copydetect.training.pictures import saved

Patches = tuple[np.ndarray, np.ndarray]  # float16 (N, PATCH, PATCH, 4), and whether the print differs in each
_BATCH, _LEARNING_RATE = 96, 4e-3
# A patch differs if it has a visible difference near its centre, and print in both pictures: a word that only one has
# may have been painted out. It is the same if it has no faint difference anywhere. Other patches are left out.
_VISIBLE, _FAINT, _NEAR, _PRINT = 0.1, 0.04, 9, 0.2  # shares of the contrast; pixels; a patch's deviation


def _bent(picture: Edited, rng: Rng, _: Others) -> Edited:
    return picture.painted(staging.bent(picture.pixels, rng, rng.uniform(0, 0.0015)))


_EDITS: dict[Edit, float] = {
    everyday.trim: 0.45,
    everyday.markup: 0.5,
    everyday.stain: 0.06,
    everyday.watermark: 0.08,
    everyday.tone: 0.12,
    everyday.tilt: 0.05,
    _bent: 0.08,
    everyday.forward: 0.55,
    table6.quality: 0.12,
    screenshots.screenshot: 0.08,
    frames.screen_photo: 0.07,
}


def drawn_patches(studio: Studio) -> Iterator[Patches]:
    """Of one form and its siblings, and of one photo's copy, in which no print differs."""
    rng, form, scan = studio.rng, studio.seed(), studio.seed() * studio.chance(0.2)
    sparse, picture = studio.chance(0.6), studio.prop()

    def sheet(number: int) -> np.ndarray:
        pixels = paperwork.draw_sheet(form, number, lambda _: picture, sparse=sparse)
        return staging.scanned(pixels, np.random.default_rng(scan)) if scan else pixels

    held = sheet(0)
    earlier = apply(Edited.of(held), studio.some({everyday.forward: 0.15, everyday.markup: 0.05}), rng, studio.prop)
    for number in (1, 2):
        sibling, steps, prop = sheet(number), studio.some(_EDITS), studio.prop()
        copy, other = (apply(Edited.of(one), steps, deepcopy(rng), prop.copy) for one in (held, sibling))
        if sibling.shape != held.shape or studio.chance(0.2):
            yield from _labelled(copy, earlier, None, rng)
        else:
            gap = cv2.GaussianBlur(cv2.absdiff(copy.pixels, other.pixels).max(2), (3, 3), 0.6)
            yield from _labelled(other, earlier, gap / max(np.ptp(copy.pixels), 1), rng)
    if studio.chance(0.3):
        photo = Edited.of(studio.prop())
        yield from _labelled(apply(photo, choose(rng, TIERS), rng, studio.prop), photo, None, rng)


def _labelled(query: Edited, earlier: Edited, gap: np.ndarray | None, rng: Rng) -> Iterator[Patches]:
    """The two are aligned by their edits' own transforms, with an error like a matcher's."""
    photos = [decode(saved(one.pixels, rng)) for one in (query, earlier)]
    a, b = View(photos[0], (query.quads[0] / query.size).astype(np.float32)), View(photos[1])
    moved = earlier.transform @ np.linalg.inv(query.transform)
    homography = np.linalg.inv(FROM_CENTRES @ b.to_photo) @ moved @ FROM_CENTRES @ a.to_photo
    error = between_quads(a.outline, a.outline + rng.normal(0, 0.5, (4, 2)))
    canvas = overlay(AlignedPair(photos[0], photos[1], a, b, homography @ error), aligned=True)
    if not worth_reading(canvas, ink := ink_of(canvas)):
        return
    patches, centres = doubtful_patches(canvas, ink)
    if gap is None or not len(centres):
        yield patches.astype(np.float16), np.zeros(len(patches), bool)
        return
    own, size = canvas.inner if canvas.a_is_inner else canvas.outer, canvas.inner.pixels.shape[1::-1]
    back = np.linalg.inv(between_quads(UNIT, UNIT * size) @ own.to_canvas)
    x, y = np.clip(project(back, centres), 0, np.array(query.size) - 1).astype(int).T
    zoom = np.abs(np.linalg.det(geometry.jacobian(back, centres))) ** 0.5
    visible, faint = (
        cv2.distanceTransform((gap < level).view(np.uint8), cv2.DIST_L2, 3)[y, x] / zoom for level in (_VISIBLE, _FAINT)
    )
    middle = slice(PATCH // 2 - _NEAR, PATCH // 2 + _NEAR)
    differs = (visible < _NEAR) & (patches[:, middle, middle, :2].std((1, 2)).min(1) > _PRINT)
    kept = differs | (faint > 0.7 * PATCH)
    yield patches[kept].astype(np.float16), differs[kept]


class _Batches(torch.utils.data.Dataset[Patches]):
    """A third of each differs. They are turned, mirrored, made negative and swapped at random."""

    def __init__(self, drawn: Sequence[Patches]) -> None:
        self._patches, self._differs = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
        self._kinds = np.flatnonzero(self._differs), np.flatnonzero(~self._differs)

    def __getitem__(self, step: int) -> Patches:
        rng = np.random.default_rng(step)
        chosen = np.concatenate([rng.choice(own, _BATCH * (1 + kind) // 3) for kind, own in enumerate(self._kinds)])
        patches = self._patches[chosen].astype(np.float32)
        patches[::2] = patches[::2][..., [1, 0, 3, 2]]
        patches[rng.random(len(chosen)) < 0.2, ..., :2] *= -1
        patches = np.rot90(patches, rng.choice(4, p=(0.4, 0.1, 0.4, 0.1)), (1, 2))
        return (patches[:, ::-1] if rng.random() < 0.5 else patches).copy(), self._differs[chosen]


def train_proofreader(drawn: Sequence[Patches], steps: int, checkpoint: Path, team: Team, log: Log) -> PatchNetwork:
    def losses(network: nn.Module, batch: tuple[torch.Tensor, torch.Tensor]) -> dict[str, torch.Tensor]:
        odds = network(as_batch(batch[0], team.device)).float()[:, 0]
        return {"patch_loss": nn.functional.binary_cross_entropy_with_logits(odds, batch[1].to(odds))}

    torch.manual_seed(0)
    network = PatchNetwork()
    optimise(network, _Batches(drawn), losses, Schedule(steps, _LEARNING_RATE, checkpoint, 500, 0), team, log)
    return network.cpu()
