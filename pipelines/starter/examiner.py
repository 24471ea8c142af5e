"""Trains the pair network from nothing, and writes the starter with it to WORK/release.

    python -m pipelines.starter.examiner PHOTOS MORE WORK [--steps N] [--without KIND]

Cases are gathered in parts, which are kept in WORK with the checkpoints: run again, it carries on.
"""

import argparse
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from copydetect.decision.examiner import Examiner
from copydetect.decision.mde import Calibration, Mde
from copydetect.decision.network import REUSE, reuse_odds
from copydetect.release import STARTER, Encoder, files
from copydetect.release.release import examiner_of
from copydetect.release.verifier import Verifier
from copydetect.training.cases import Case, best_honest_odds, gather, gather_pairs
from copydetect.training.families import FAMILIES, Studio
from copydetect.training.fitting import FitReport, write_release
from copydetect.training.loop import join_team
from copydetect.training.pair_network import described, train_network
from copydetect.training.trials import draw_trial, run_trial
from pipelines.starter.material import Material

_TRIALS, _HELD_OUT_TRIALS, _QUERIES, _PAIR_PARTS = 30, 4, 100, 4
# Honest real photos, for the threshold: so many archives, each of at most this size and with half as many queries.
_ARCHIVES, _ARCHIVE = 2, 700


class Row(NamedTuple):
    case: Case
    kind: str
    held_out: bool


class Gatherer(NamedTuple):
    material: Material
    encoder: Encoder
    verifier: Verifier
    examiner: Examiner

    def parts(self) -> dict[str, Callable[[], Iterator[Row]]]:
        return {
            **{f"trial-{n}": partial(self._trial, n, held_out=False) for n in range(_TRIALS)},
            **{f"held-out-{n}": partial(self._trial, 1000 + n, held_out=True) for n in range(_HELD_OUT_TRIALS)},
            **{f"honest-{n}": partial(self.honest, 2000 + n) for n in range(_ARCHIVES)},
            **{f"pairs-{n}": partial(self._pairs, n) for n in range(_PAIR_PARTS)},
        }

    def honest(self, seed: int) -> Iterator[Row]:
        corpus, props = self.material.trial(seed, _ARCHIVE, held_out=True)
        samples = (one for one in draw_trial(corpus, _ARCHIVE, seed, {}, props) if one.honest or not one.query)
        for case in gather(run_trial(self.encoder, samples), self.verifier.screen, self.examiner):
            yield Row(case, "honest photo", held_out=True)

    def _trial(self, seed: int, *, held_out: bool) -> Iterator[Row]:
        corpus, props = self.material.trial(seed, _QUERIES, held_out=held_out)
        for query in run_trial(self.encoder, draw_trial(corpus, _QUERIES, seed, FAMILIES, props)):
            origin = query.origin
            family = "page" if origin.frame else "form" if origin.form else "photo" if origin.real else "goods"
            for case in gather([query], self.verifier.screen, self.examiner):
                yield Row(case, f"{family} {'|'.join(sorted(case.label))}", held_out)

    def _pairs(self, part: int) -> Iterator[Row]:
        studio = Studio(np.random.default_rng(part), self.material.trial(part, 0, held_out=False)[1])
        for a, b, label, kind, edited, held_out in self.material.pairs()[part::_PAIR_PARTS]:
            for turn in range(a == b, edited + 1):
                pair = (b, a, label) if turn % 2 else (a, b, label)
                found = gather_pairs(
                    [pair], self.encoder, self.verifier.screen, self.examiner, studio if turn else None
                )
                yield from (Row(case, kind, held_out) for case in found)


def gathered(gatherer: Gatherer, work: Path) -> list[Row]:
    work.mkdir(parents=True, exist_ok=True)
    for name, draw in tqdm(gatherer.parts().items(), "Gathering"):
        if not (path := work / f"{name}.cases").exists():
            path.with_suffix(".part").write_bytes(pickle.dumps([tuple(row) for row in draw()]))
            path.with_suffix(".part").replace(path)
    return [Row(*row) for path in sorted(work.glob("*.cases")) for row in pickle.loads(path.read_bytes())]


def fitted(rows: Sequence[Row], steps: int, flag_share: float, checkpoint: Path) -> Mde:
    """Real pairs are few, and count twice. Prints how each held-out kind fares."""
    cases = [row.case for row in rows if not row.held_out for _ in range(1 + row.kind.startswith("real"))]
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
    parser.add_argument("--steps", type=int, default=3600)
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
