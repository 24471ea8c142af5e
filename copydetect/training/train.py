"""Trains an encoder: the locator, the embedding, and the normalisation of its scores."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from copydetect.augment import TIERS
from copydetect.embedding.network import Architecture
from copydetect.embedding.normalisation import Normalisation
from copydetect.errors import CopydetectError
from copydetect.evaluation.metrics import micro_ap
from copydetect.locator.quads import UNIT
from copydetect.release.encoder import Encoder, Networks, ShopLocator, architecture_in, normalisation_in
from copydetect.training.corpus import Corpus
from copydetect.training.dtml import fresh_network, train_embedding
from copydetect.training.familiarity import fit_familiar
from copydetect.training.locating import train_locator, tune_locator
from copydetect.training.loop import Collapsed, Log, join_team
from copydetect.training.pictures import edited, read
from copydetect.training.recipe import Recipe
from copydetect.training.samples import REUSED
from copydetect.training.trials import draw_trial, run_trial

_COLLAPSED = 1e-4


def train(
    train: Corpus,
    validation: Corpus,
    recipe: Recipe,
    out: Path,
    *,
    start: Path | None,
    checkpoints: Path,
    fine_tune: bool = True,
    device: str = "auto",
    log: Log = lambda step, values: None,
) -> None:
    """Writes an encoder to `out`. Run again with the same `checkpoints`, it carries on where it stopped.

    The release in `start` lends its locators, and with `fine_tune` its embedding, if of the recipe's architecture. Only
    then is the shop's locator tuned too.
    """
    if len({example.group for example in train.examples}) < 2:
        raise CopydetectError("Training needs at least two unrelated photos: add more photos.")
    with join_team(device) as team:
        earlier = Networks.load(start) if start else None
        trained = fine_tune and can_tune(start, recipe)
        recipe = recipe if trained else replace(recipe, keeping=0)  # a backbone has nothing to keep
        embedding = earlier.embedding if earlier and trained else fresh_network(recipe)
        locator = earlier.locator if earlier else train_locator(train, recipe, checkpoints, team, log)
        tuned = earlier.shop.network if earlier and earlier.shop else None
        if trained and recipe.locator_tuning_steps:
            tuned = tune_locator(tuned or locator, train, recipe, checkpoints, team, log)
        train_embedding(embedding, train, recipe, checkpoints, team, log, trained=trained)
    if team.rank == 0:
        if start and recipe.keeping:  # one shop's photos make a worse background than the start's
            normalisation = normalisation_in(start)
        else:
            plain = Encoder(deepcopy(Networks(locator, embedding)), None, team.device)
            normalisation = _normalisation(plain, train, recipe)
        shop = None
        if tuned:
            familiar = fit_familiar(Encoder(deepcopy(Networks(tuned, embedding)), normalisation, team.device), train)
            shop = ShopLocator(tuned, familiar) if familiar else None
        Networks(locator, embedding, shop).save(out, normalisation)
        if validation.examples:
            log(recipe.steps, _validate(Encoder.load(out, device=device), validation, recipe))


def can_tune(start: Path | None, recipe: Recipe) -> bool:
    return start is not None and architecture_in(start) == Architecture(recipe.backbone, recipe.side)


def _normalisation(encoder: Encoder, corpus: Corpus, recipe: Recipe) -> Normalisation:
    """Half of the background set is edited, frames and all, so that looking like a screenshot earns nothing."""
    rng = np.random.default_rng(recipe.seed)
    found = []
    for count, number in enumerate(np.resize(rng.permutation(len(corpus.examples)), recipe.background)):
        pixels = read(corpus.examples[number].path)
        found.append(encoder.embed([(edited(pixels, corpus, rng, TIERS).pixels if count % 2 else pixels, UNIT)]))
    embeddings = np.concatenate(found)
    if not embeddings.var(0).sum() > _COLLAPSED:
        raise Collapsed("The embeddings collapsed to one point: lower γ or the learning rate.")
    return Normalisation.fit(embeddings)


def _validate(encoder: Encoder, corpus: Corpus, recipe: Recipe) -> dict[str, float]:
    scores, right, sources = [], [], 0
    for query in run_trial(encoder, draw_trial(corpus, recipe.validation_queries, recipe.seed, families={})):
        sources += not query.honest
        scores += [candidate.similarity for candidate in query.retrieved if candidate.label]
        right += [candidate.label <= REUSED for candidate in query.retrieved if candidate.label]
    return {"validation_micro_ap": micro_ap(scores, right, sources), "validation_recall": sum(right) / max(sources, 1)}
