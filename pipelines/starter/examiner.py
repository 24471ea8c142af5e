"""Trains the proofreader and the pair network from nothing, and writes the starter with them to WORK/release.

    python -m pipelines.starter.examiner PHOTOS MORE WORK [--steps N] [--without KIND]

Cases are gathered in parts, which are kept in WORK with the checkpoints: run again, it carries on.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm, trange

from copydetect import layout
from copydetect.decision.mde import Calibration, Mde
from copydetect.decision.network import REUSE, PairNetwork, PatchNetwork, reuse_odds
from copydetect.release import STARTER, Encoder, files
from copydetect.release.release import examiner_of
from copydetect.release.verifier import Verifier
from copydetect.training.cases import TrainingCase, best_honest_odds, is_seen
from copydetect.training.families import Studio
from copydetect.training.fitting import FitReport, write_release
from copydetect.training.last_layer import worth_remembering
from copydetect.training.loop import join_team
from copydetect.training.pair_network import (
    IN_AN_ARCHIVE,
    described,
    fresh_network,
    train_figures,
    train_network,
    weigh_readers,
)
from copydetect.training.proofreader import drawn_patches, train_proofreader
from pipelines.starter.gathering import Gatherer, TaggedCase, gathered
from pipelines.starter.material import Material

_FORMS = 800  # that the proofreader learns from
_PROOFREADER_STEPS = 2500


def training_cases(rows: Sequence[TaggedCase]) -> list[TrainingCase]:
    """Real pairs and hard ones are few, and count twice."""
    rows = [row for row in rows if not row.held_out and is_seen(row.case)]
    return [row.case for row in rows for _ in range(1 + row.kind.startswith(("real", "hard", "paired")))]


def proofreader(material: Material, work: Path) -> PatchNetwork:
    studio = Studio(np.random.default_rng(0), material.trial(0, 0, held_out=False)[1])
    drawn = [patches for _ in trange(_FORMS, desc="Drawing forms") for patches in drawn_patches(studio)]
    with join_team("auto") as team:
        return train_proofreader(drawn, _PROOFREADER_STEPS, work / "proofreader.pt", team, lambda *_: None)


def fitted(rows: Sequence[TaggedCase], steps: int, flag_share: float, checkpoint: Path) -> Mde:
    cases = training_cases(rows)
    with join_team("auto") as team, tqdm(total=steps, desc="Training") as bar:
        network = train_network(
            fresh_network(cases), cases, steps, checkpoint, team, lambda step, _: bar.update(step + 1 - bar.n)
        )
    train_figures(network, cases)
    return calibrated(network, [row for row in rows if row.held_out], flag_share)


def calibrated(network: PairNetwork, held: Sequence[TaggedCase], flag_share: float) -> Mde:
    """Prints how each held-out kind fares. The threshold must hold in `compare` too, so no archive bears on a shot."""
    cases = [row.case for row in held]
    hidden, allowed = described(network, cases, archive=0)
    seen = torch.tensor([is_seen(row.case) for row in held])
    print("The readers count {:.2f} and {:.2f}.".format(*weigh_readers(network, hidden[seen], allowed[seen])))
    with torch.no_grad():
        network.head.bias.add_(IN_AN_ARCHIVE)
        logits = network.head(described(network, cases, archive=0)[0])
    odds, kinds = reuse_odds(logits).numpy(), np.array([row.kind for row in held])
    mde = Mde(network, Calibration(0).joined(best_honest_odds(cases, odds)), flag_share)
    print(f"Threshold {mde.threshold:.2f}, from {mde.calibration.queries} honest queries.")
    flagged, as_scene = odds > mde.threshold, logits[:, :REUSE].argmax(1).numpy() == 1
    for kind in sorted(set(kinds)):
        own = kinds == kind
        scenes = (own & flagged & as_scene).sum()
        print(f"{kind:50}{flagged[own].sum():5} of {own.sum():4} flagged,{scenes:4} as same_scene")
    return mde


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "more", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=11000)
    parser.add_argument("--without", default="", help="a kind to leave out of training, such as same_product")
    arguments = parser.parse_args()

    card, encoder = files.read_json(STARTER / layout.RELEASE)["card"], Encoder.load(STARTER)
    material = Material(arguments.photos, arguments.more)
    start = replace(Verifier.load(STARTER), patches=proofreader(material, arguments.work))
    examiner = examiner_of(start, card["matchers"], encoder.device, "magsac", None)
    rows = gathered(Gatherer(material, encoder, start, examiner), arguments.work)
    rows = [row for row in rows if row.held_out or row.case.label != {arguments.without}]
    run = f"{arguments.steps}-without-{arguments.without}" if arguments.without else str(arguments.steps)
    mde = fitted(rows, arguments.steps, card["flag_share"], arguments.work / f"{run}.pt")
    verifier = replace(start, mde=mde, remembered=worth_remembering(mde, [row.case for row in rows]))
    write_release(STARTER, arguments.work / "release", verifier, card, FitReport(tuple(card["notes"]), {}))


if __name__ == "__main__":
    main()
