"""Fits the MDE on what the detector retrieves for photos that training never saw, and writes the release."""

import shutil
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from more_itertools import flatten, side_effect
from torch import nn

from copydetect import layout
from copydetect.decision.mde import Mde, Otherwise
from copydetect.decision.network import PairNetwork, reuse_odds
from copydetect.detector.workers import Workers
from copydetect.errors import CopydetectError
from copydetect.evaluation.metrics import micro_ap
from copydetect.matching.profiles import matchers_of
from copydetect.release import files
from copydetect.release.encoder import Encoder
from copydetect.release.release import examiner_of
from copydetect.release.verifier import Verifier
from copydetect.training.cases import TrainingCase, best_honest_odds, gather, gather_pairs, is_seen, labelled_pairs
from copydetect.training.corpus import Corpus, Example
from copydetect.training.familiarity import fit_familiar
from copydetect.training.families import FAMILIES, listed_goods
from copydetect.training.last_layer import Lesson, Memory, refitted_head
from copydetect.training.pair_network import described
from copydetect.training.samples import Label
from copydetect.training.screening import Glanced, fit_landmarks, fit_screen, glanced, new_screen
from copydetect.training.tabular import fit_fields
from copydetect.training.trials import TrialQuery, draw_trial, open_trial

_FOLDS = 4
# The network has met the families already. A few of each keep a refit from forgetting them.
# A shop's locator finds its catalogue pictures in its own pages, where the network has seldom seen them found.
_FAMILIES = {family: share / 6 for family, share in FAMILIES.items()} | {listed_goods: 0.04}
# N drawn queries count N / (N + this) as much as reviewed pairs do: a small trial meets few near misses.
_DRAWN_QUERIES = 1000


@dataclass(frozen=True)
class FitReport:
    notes: tuple[str, ...]
    metrics: dict[str, float]


def fit_mde(
    encoder: Path,
    fit: Corpus,
    scenes: Corpus,
    out: Path,
    *,
    profile: str = "default",
    flag_share: float = 0.005,
    queries: int,
    champion: Path | None,
    tuned_from: str = "",
    matchers: tuple[str, ...] | None = None,
    device: str = "auto",
    estimator: str = "magsac",
    matcher_weights: Path | None = None,
    threads: int | None = None,
    advance: Callable[[object], object] = lambda examined: None,
) -> FitReport:
    """`scenes` lends its same-scene and reviewed pairs, which are too rare to take from `fit` alone.

    The champion's MDE, or else the starter's, is the starting point: a small dataset adjusts its last layer, and can't
    undo it. `matchers` overrides the profile's, for experiments.

    Whatever reads the encoder learns from `fit` alone, as training may have seen the photos of `scenes`. The screen
    starts anew unless the encoder is the champion's or was tuned from it: `tuned_from` is the id that it began with.
    """
    if len({example.group for example in fit.examples}) < 2:
        raise CopydetectError("Fitting the MDE needs at least two unrelated photos in the fit split: add more photos.")
    names = list(matchers or matchers_of(profile))
    loaded, start = Encoder.load(encoder, device=device), Verifier.load(champion or layout.STARTER)
    examiner = examiner_of(start, names, loaded.device, estimator, matcher_weights)
    keeps_screen = _descends(encoder, champion or layout.STARTER, tuned_from)
    drawn: list[TrainingCase] = []
    candidates: list[Glanced] = []

    def examined(query: TrialQuery) -> tuple[list[TrainingCase], list[Glanced]]:
        return list(gather([query], start.screen, examiner)), [] if keeps_screen else list(glanced(query, start.screen))

    def compared(pair: tuple[Example, Example, Label]) -> list[TrainingCase]:
        return list(gather_pairs([pair], loaded, start.screen, examiner))

    # The threshold keeps the honest queries of earlier refits, so each draws others.
    seed = 1 + start.mde.calibration.queries - start.mde.usual.calibration.queries
    samples = draw_trial(fit, queries, seed, _FAMILIES)
    with open_trial(loaded, samples, threads) as trial, closing(Workers(threads)) as workers:
        for cases, glances in side_effect(advance, workers.map(examined, trial)):
            drawn += cases
            candidates += glances
        if not keeps_screen:
            start = replace(start, screen=new_screen(candidates))
        labelled = list(flatten(side_effect(advance, workers.map(compared, labelled_pairs(scenes, sys.maxsize)))))
    verifier, report = refit(start, drawn, labelled, flag_share)
    if familiar := fit_familiar(loaded, fit):
        otherwise = Otherwise(familiar, taught_labels(start, labelled, flag_share), start.mde.usual.calibration)
        verifier = replace(verifier, mde=replace(verifier.mde, otherwise=otherwise))
    write_release(encoder, out, verifier, {"profile": profile, "matchers": names}, report)
    return report


def _descends(encoder: Path, champion: Path, tuned_from: str) -> bool:
    """Training starts from the backbone where the architectures differ, whatever it is told to start from."""
    own, theirs = (files.read_json(folder / layout.ENCODER) for folder in (encoder, champion))
    return theirs["id"] in (own["id"], tuned_from) and own["architecture"] == theirs["architecture"]


def refit(
    start: Verifier, drawn: Sequence[TrainingCase], labelled: Sequence[TrainingCase], flag_share: float
) -> tuple[Verifier, FitReport]:
    """The last layer learns from labelled pairs, and from drawn ones that show their truth.

    Only drawn honest queries, each held out in its turn, set the threshold.
    """
    reused = np.array([case.reused for case in drawn], bool)
    if not reused.any() or reused.all():
        raise CopydetectError("The fit split gave no copies or no honest pairs to learn from: add more photos.")
    cases, network = [*drawn, *labelled], deepcopy(start.mde.network)
    hidden, allowed = described(network, cases)
    queries = len({case.query for case in drawn})
    weights = torch.tensor(
        [is_seen(case) * queries / (queries + _DRAWN_QUERIES) for case in drawn] + [1.0] * len(labelled)
    )
    lesson = Lesson(hidden, allowed, weights, torch.arange(len(cases)) < len(drawn))
    folds = torch.tensor([zlib.crc32(case.query.encode()) % _FOLDS for case in cases])
    memory = _memory(start, network.head, flag_share)
    odds = _held_out_odds(network.head, lesson, memory, folds)
    calibration = start.mde.calibration.joined(best_honest_odds(drawn, odds[: len(drawn)]))
    network.head = refitted_head(network.head, lesson, memory)

    odds, labelled_odds = odds[: len(drawn)], odds[len(drawn) :]
    fields, note = fit_fields(labelled, labelled_odds)
    mde = Mde(network, calibration, flag_share, fields)
    flagged = odds > mde.threshold
    found = list(compress(drawn, flagged))
    screen = fit_screen(start.screen, found)
    if len({case.query for case in drawn if case.honest}) * flag_share >= 1:  # fewer couldn't show what it costs
        screen = fit_landmarks(screen, found)
    metrics = {
        "fit_micro_ap": micro_ap(odds, reused, int(reused.sum())),
        "fit_caught": float(flagged[reused].mean()),
        "fit_pairs": float(len(cases)),
        "fit_queries": float(queries),
        "fit_threshold": mde.threshold,
        "fit_plenty_of_landmarks": float(screen.plenty),
    }
    return replace(start, screen=screen, mde=mde), FitReport((note,), metrics)


def taught_labels(start: Verifier, labelled: Sequence[TrainingCase], flag_share: float) -> PairNetwork:
    """The usual network. A review may be of any kind of picture, but drawn pairs are of the shop's common ones."""
    network = deepcopy(start.mde.usual.network)
    if labelled:
        lesson = Lesson(*described(network, labelled), torch.ones(len(labelled)), torch.zeros(len(labelled)).bool())
        network.head = refitted_head(network.head, lesson, _memory(start, network.head, flag_share))
    return network


def _memory(start: Verifier, head: nn.Linear, flag_share: float) -> Memory:
    return Memory.of(head, torch.from_numpy(start.remembered), start.mde.usual.calibration.threshold(flag_share))


def _held_out_odds(head: nn.Linear, lesson: Lesson, memory: Memory, folds: torch.Tensor) -> np.ndarray:
    odds = np.zeros(len(folds))
    for own in (folds == fold for fold in folds.unique()):
        fitted = refitted_head(head, replace(lesson, weights=lesson.weights * ~own), memory)
        odds[own.numpy()] = reuse_odds(fitted(lesson.hidden[own])).numpy()
    return odds


def write_release(encoder: Path, out: Path, verifier: Verifier, card: dict[str, Any], report: FitReport) -> None:
    out.mkdir(parents=True, exist_ok=True)
    if out.resolve() != encoder.resolve():
        for name in layout.ENCODER_FILES:
            shutil.copyfile(encoder / name, out / name)
    stored, mde = files.read_json(out / layout.ENCODER), verifier.mde
    fitted_on = {"encoder": stored["id"], "profile": card["profile"], "matchers": card["matchers"]}
    card = card | stored["architecture"] | {"flag_share": mde.flag_share, "mde": mde.name, "notes": report.notes}
    files.write_json(out / layout.RELEASE, {"card": card, "fitted_on": fitted_on, "mde": verifier.save(out)})
