"""Trains the pair network from nothing, and writes the starter with it to WORK/release.

    python -m pipelines.starter.examiner PHOTOS MORE WORK [--steps N] [--without KIND]

Cases are gathered in parts, which are kept in WORK with the checkpoints: run again, it carries on.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from copydetect.decision.mde import Calibration, Mde
from copydetect.decision.network import REUSE, Kind, reuse_odds
from copydetect.release import STARTER, Encoder, files
from copydetect.release.release import examiner_of
from copydetect.release.verifier import Verifier
from copydetect.training.cases import TrainingCase, best_honest_odds
from copydetect.training.fitting import FitReport, write_release
from copydetect.training.loop import join_team
from copydetect.training.pair_network import described, train_network
from pipelines.starter.gathering import Gatherer, TaggedCase, gathered
from pipelines.starter.material import Material


def training_cases(rows: Sequence[TaggedCase]) -> list[TrainingCase]:
    """Real pairs and hard ones are few, and count twice.

    A copy that was neither retrieved nor aligned is left out: it would teach that heavy edits alone speak for reuse.
    """

    def times(row: TaggedCase) -> int:
        aligned = row.case.features[row.case.names[1].index("aligned")]
        unseen = row.case.label == {Kind.COPY} and not row.case.glance and not aligned
        return 0 if row.held_out or unseen else 1 + row.kind.startswith(("real", "hard"))

    return [row.case for row in rows for _ in range(times(row))]


def fitted(rows: Sequence[TaggedCase], steps: int, flag_share: float, checkpoint: Path) -> Mde:
    """Prints how each held-out kind fares."""
    cases = training_cases(rows)
    with join_team("auto") as team, tqdm(total=steps, desc="Training") as bar:
        network = train_network(cases, steps, checkpoint, team, lambda step, _: bar.update(step + 1 - bar.n))
    held = [row for row in rows if row.held_out]
    with torch.no_grad():
        logits = network.head(described(network, [row.case for row in held])[0])
    odds, kinds = reuse_odds(logits).numpy(), np.array([row.kind for row in held])
    mde = Mde(network, Calibration(0).joined(best_honest_odds([row.case for row in held], odds)), flag_share)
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
    parser.add_argument("--steps", type=int, default=6500)
    parser.add_argument("--without", default="", help="a kind to leave out of training, such as same_product")
    arguments = parser.parse_args()

    card, encoder, start = (
        files.read_json(STARTER / files.RELEASE)["card"],
        Encoder.load(STARTER),
        Verifier.load(STARTER),
    )
    examiner = examiner_of(start, card["matchers"], encoder.device, "magsac", None)
    rows = gathered(Gatherer(Material(arguments.photos, arguments.more), encoder, start, examiner), arguments.work)
    rows = [row for row in rows if row.held_out or row.case.label != {arguments.without}]
    run = f"{arguments.steps}-without-{arguments.without}" if arguments.without else str(arguments.steps)
    mde = fitted(rows, arguments.steps, card["flag_share"], arguments.work / f"{run}.pt")
    write_release(
        STARTER, arguments.work / "release", replace(start, mde=mde), card, FitReport(tuple(card["notes"]), {})
    )


if __name__ == "__main__":
    main()
