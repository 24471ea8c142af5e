"""Trains the starter's embedding further, on all the sets, and writes the encoder to WORK/encoder.

    python -m pipelines.starter.encoder PHOTOS MORE WORK [--steps N] [--seed N]

The checkpoints are kept in WORK: run again, it carries on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components
from tqdm import tqdm

from copydetect.locator.quads import UNIT
from copydetect.photos import decode
from copydetect.release import STARTER, Encoder
from copydetect.training.corpus import Corpus, Example
from copydetect.training.recipe import Recipe
from copydetect.training.samples import DISTINCT, REUSED
from copydetect.training.train import train
from pipelines.starter.material import Material

_PER_SET = {"produce": 800, "trading-cards": 200, "playing-cards": 200, "puzzles": 60}  # these repeat themselves
_PERHAPS_A_REPEAT = 0.45  # cosine


def checked(examples: list[Example], encoder: Encoder) -> list[Example]:
    """One set's photos, grouped so that no repeat or second shot is another's negative.

    Photos are linked if the encoder finds them at all alike, or if they show one product.
    """
    vectors = np.concatenate([encoder.content([(decode(one.path, max_side=256).pixels, UNIT)]) for one in examples])
    products = np.array([one.category for one in examples])
    linked = (vectors @ vectors.T > _PERHAPS_A_REPEAT) | ((products[:, None] == products) & (products != ""))
    groups = connected_components(linked)[1]
    return [
        replace(one, group=f"{one.group} {group}", category=one.group)
        for one, group in zip(examples, groups, strict=True)
    ]


def corpus_of(material: Material) -> Corpus:
    others, encoder = material.others(held_out=False), Encoder.load(STARTER)
    pairs = [pair for pair in material.pairs() if not pair.held_out and pair.a != pair.b]
    paired = {one.path for pair in pairs for one in pair[:2]}
    examples = material.claims(held_out=False)
    for name in sorted({one.group for one in others}):
        own = sorted((one for one in others if one.group == name), key=lambda one: one.path not in paired)
        examples += checked(own[: _PER_SET.get(name)], encoder)
    same, rejected = (
        tuple((pair.a.path, pair.b.path) for pair in pairs if pair.label <= label) for label in (REUSED, DISTINCT)
    )
    return Corpus(tuple(examples), same_scene=same, rejected=rejected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "more", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=1, help="another for each stage of training")
    arguments = parser.parse_args()

    corpus = corpus_of(Material(arguments.photos, arguments.more))
    recipe = Recipe(
        steps=arguments.steps, learning_rate=4e-4, keeping=0, background=1024, checkpoint_steps=50, seed=arguments.seed
    )
    with tqdm(total=recipe.steps, desc="Training") as bar:

        def log(step: int, losses: dict[str, float]) -> None:
            bar.set_postfix(losses, refresh=False)
            bar.update(step + 1 - bar.n)

        train(
            corpus, Corpus(()), recipe, arguments.work / "encoder", start=STARTER, checkpoints=arguments.work, log=log
        )


if __name__ == "__main__":
    main()
