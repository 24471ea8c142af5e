"""Fits the MDE on what retrieval returns for photos that training never saw, and writes the release."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from copydetect.decision.evidence import Examiner
from copydetect.decision.mde import Bar, Head, Mde
from copydetect.errors import CopydetectError
from copydetect.evaluation.metrics import micro_ap
from copydetect.matching.profiles import matchers_of
from copydetect.release import files
from copydetect.release.encoder import Encoder
from copydetect.release.release import ensemble_of
from copydetect.training.cases import Cases, gather, gather_reviewed
from copydetect.training.corpus import Corpus
from copydetect.training.heads import blank_head, fit_bar, fit_head, held_out, steadied, trust
from copydetect.training.screening import fit_screen
from copydetect.training.tabular import fit_fields
from copydetect.training.trials import draw_scene_trial, draw_trial

FEWEST_SCENES = 20
# None of these is the embedding's similarity, so second shots that it was trained on can't flatter them.
SCENE_FEATURES = (
    "scene_inliers",
    "scene_outer",
    "scene_middle",
    "scene_least_cells",
    "scene_least_hull",
    "scene_most_hull",
    "layout_inliers",
    "layout_outer",
    "layout_middle",
    "layout_least_cells",
    "layout_least_hull",
    "plane_inliers",
    "plane_least_hull",
    "depth_inliers",
    "inlier_share",
    "palette",
    "spot_tint",
    "middle_high",
    "coarse_high",
    "coarse_mean",
    "coarse_rim",
    "coarse_low",
    "archive",
    "rare_inliers",
    "rare_cells",
    "common_share",
)
_COPY_UNITS, _SCENE_UNITS = 12, 4
_STIFFNESS, _KEEPING = 2.0, 8.0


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
    matchers: tuple[str, ...] | None = None,
    device: str = "auto",
    estimator: str = "magsac",
    matcher_weights: Path | None = None,
) -> FitReport:
    """`scenes` lends its same-scene and reviewed pairs, which are too rare to take from `fit` alone.

    The champion's MDE, where it has the same matchers, is the starting point: a small dataset adjusts it, and can't
    undo it. `matchers` overrides the profile's, for experiments.
    """
    if len({example.group for example in fit.examples}) < 2:
        raise CopydetectError("Fitting the MDE needs at least two unrelated photos in the fit split: add more photos.")
    names = list(matchers or matchers_of(profile))
    loaded = Encoder.load(encoder, device=device)
    examiner = Examiner(ensemble_of(names, loaded, estimator, matcher_weights))
    copies = gather(loaded, examiner, draw_trial(fit, queries, seed=1))
    pairs = scenes.numbered(scenes.same_scene)
    shots = None
    if len(pairs) >= FEWEST_SCENES:
        shots = gather(loaded, examiner, draw_scene_trial(scenes, pairs, queries // 4 + 8, seed=2))
    earlier = files.read_json(champion / files.RELEASE) if champion else None
    mde, report = fit_engine(
        copies, shots, gather_reviewed(loaded, examiner, scenes, queries // 4 + 40), flag_share, earlier, names
    )
    write_release(encoder, out, mde, {"profile": profile, "matchers": names, "flag_share": flag_share}, report)
    return report


def fit_engine(
    copies: Cases,
    shots: Cases | None,
    reviewed: Cases,
    flag_share: float,
    earlier: dict[str, Any] | None,
    matchers: list[str],
) -> tuple[Mde, FitReport]:
    """Each of the two heads may use half of `flag_share`."""
    if not copies.right.any() or copies.right.all():
        raise CopydetectError("The fit split gave no copies or no honest pairs to learn from: add more photos.")
    retrieved = copies if shots is None else copies.joined(shots)
    copies, shots = copies.examined(), shots and shots.examined()
    champion = Mde.from_json(earlier["mde"]) if earlier else None
    kept = champion if earlier and earlier["fitted_on"]["matchers"] == matchers else None
    rarer = earlier["card"]["flag_share"] / flag_share if earlier else 1.0
    notes = []
    # Reviewed second shots would teach the copy head that they are copies.
    examples = copies.joined(reviewed.where(~reviewed.second_shot))
    copy, copy_bar, figures = _fit(examples, copies.names, _COPY_UNITS, kept.copy if kept else None, flag_share / 2)
    if kept:
        copy_bar = steadied(copy_bar, figures["queries"], kept.copy_bar.rarer(rarer))
    metrics = {f"fit_copy_{name}": value for name, value in figures.items()}
    scene: Head | None = None
    scene_bar: Bar | None = None
    if shots is not None and shots.right.any():
        examples = shots.joined(examples.where(~examples.right))
        scene, scene_bar, figures = _fit(
            examples, SCENE_FEATURES, _SCENE_UNITS, kept.scene if kept else None, flag_share / 2, shots
        )
        if kept and kept.scene_bar:
            scene_bar = steadied(scene_bar, figures["queries"], kept.scene_bar.rarer(rarer))
        metrics |= {f"fit_scene_{name}": value for name, value in figures.items()}
    elif kept and kept.scene and kept.scene_bar:  # other matchers find more or fewer matches, and would mislead it
        scene, scene_bar = kept.scene, kept.scene_bar.rarer(rarer)
        notes.append(f"Fewer than {FEWEST_SCENES} same-scene pairs: same_scene is decided as the champion decides it.")
    else:
        notes.append(
            f"Fewer than {FEWEST_SCENES} usable same-scene pairs: this release finds copies, but no second shots."
        )
    screen = fit_screen(retrieved, [head for head in (copy, scene) if head], champion.screen if champion else None)
    mde = Mde(copy, copy_bar, scene, scene_bar, screen)
    fields, note = fit_fields(mde, reviewed)
    return replace(mde, fields=fields), FitReport((*notes, note), metrics)


def _fit(
    cases: Cases, names: tuple[str, ...], units: int, kept: Head | None, share: float, measured: Cases | None = None
) -> tuple[Head, Bar, dict[str, float]]:
    """The bar comes from held-out scores: of `measured`, which is how `cases` begins, or of all the cases."""
    names = kept.names if kept else names
    rows, alone = cases.rows(names), cases.rows(names, alone=True)
    # Every pair is learnt a second time with no archive behind it, as `compare` will meet it.
    both, right, folds = np.concatenate([rows, alone]), np.tile(cases.right, 2), np.tile(cases.fold, 2)
    start, stiffness = (kept, _KEEPING) if kept else (blank_head(names, both, units), _STIFFNESS)
    measured = measured or cases
    # A small trial meets few near misses, and none that the champion took for a match. At full worth it would make the
    # head bolder with them at every refit, while the bar stays where it was.
    drawn = trust(len({case.query for case in measured.where(~measured.reviewed).cases})) if kept else 1.0
    worth = np.tile(np.where(cases.reviewed, 1.0, drawn), 2)
    logits = held_out(start, both, right, folds, stiffness, keep=kept is not None, worth=worth)[: len(measured.right)]
    # Second shots are measured among their own kinds alone, so that the share holds for a shop that sells only those.
    bar = fit_bar(best_wrong := measured.best_wrong(logits), share, measured.archive_size)
    figures = {
        "micro_ap": micro_ap(logits, measured.right, int(measured.right.sum())),
        "caught": float((logits[measured.right] >= bar.at(1)).mean()),
        "pairs": float(len(rows)),
        "queries": float(len(best_wrong)),
    }
    return fit_head(start, both, right, stiffness, keep=kept is not None, worth=worth), bar, figures


def write_release(encoder: Path, out: Path, mde: Mde, card: dict[str, Any], report: FitReport) -> None:
    out.mkdir(parents=True, exist_ok=True)
    if out.resolve() != encoder.resolve():
        for name in files.ENCODER_FILES:
            shutil.copyfile(encoder / name, out / name)
    stored = files.read_json(out / files.ENCODER)
    fitted_on = {"encoder": stored["id"], "profile": card["profile"], "matchers": card["matchers"]}
    card = card | stored["architecture"] | {"mde": mde.kind, "notes": report.notes}
    files.write_json(out / files.RELEASE, {"card": card, "fitted_on": fitted_on, "mde": mde.to_json()})
