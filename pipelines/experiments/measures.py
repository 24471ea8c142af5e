"""How one setting of an ablation is built and measured."""

import math
import shutil
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from copydetect.decision import Subject
from copydetect.decision.fields import field_features
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark, micro_ap, recall_at_precision
from copydetect.evaluation.run import evaluate, evaluate_retrieval
from copydetect.photos import Claim, decode
from copydetect.release import Encoder, Release
from copydetect.settings.detection import DetectionSettings
from copydetect.training.corpus import Corpus
from copydetect.training.fitting import fit_mde
from copydetect.training.loop import Log
from copydetect.training.recipe import Recipe
from copydetect.training.train import Collapsed, train
from pipelines.datasets.dataset import Dataset, Label, LabelledPair
from pipelines.experiments.ablated_encoders import PlainCosine, WholePictures
from pipelines.experiments.variants import Ensemble, MdeInputs, Training, Without
from pipelines.presets import listed_pairs

Figures = dict[str, float]
_GAPS = [math.log1p(days) / math.log(365) for days in (1, 7, 30, 365)]  # as `days_apart` gives them


class NoFigures(CopydetectError):
    """The setting has a result, but not in numbers. The message stands in its row."""


def balanced(pairs: Iterable[LabelledPair], claims: Mapping[str, Claim]) -> list[LabelledPair]:
    """Pairs whose fields don't give the label away: each confirmed one, then a rejected one with fields related alike.

    Alike means that the two share the same fields, and lie as far apart: within a day, a week, a month, a year or more.
    """
    strata: dict[tuple[float, ...], tuple[list[LabelledPair], list[LabelledPair]]] = defaultdict(lambda: ([], []))
    for pair in pairs:
        fields = field_features(claims[pair.a], claims[pair.b])
        apart = bisect(_GAPS, fields.pop("days_apart"))
        strata[*fields.values(), apart][pair.label == Label.REJECTED].append(pair)
    return [pair for sides in strata.values() for couple in zip(*sides, strict=False) for pair in couple]


@dataclass(frozen=True)
class AblationRunner:
    """`benchmark` has the tracks easy, difficult and everyday. `release` lends whatever a setting doesn't vary."""

    dataset: Dataset
    benchmark: Benchmark
    release: Release
    recipe: Recipe
    detection: DetectionSettings
    scratch: Path

    def training(self, setting: Training, checkpoints: Path, log: Log) -> Figures:
        """Trains from the hub's backbone, and measures retrieval alone."""
        recipe = replace(self.recipe, **asdict(setting)) if setting.tiers else replace(self.recipe, steps=0)
        try:
            encoder = self._trained(recipe, checkpoints, log)
        except Collapsed as error:
            shutil.rmtree(checkpoints, ignore_errors=True)
            raise NoFigures("collapsed") from error
        figures = self._retrieval(encoder, ("easy", "difficult"), ("micro_ap", "recall_at_p90"))
        shutil.rmtree(checkpoints, ignore_errors=True)
        return figures

    def without(self, setting: Without) -> Figures:
        if setting.part == "training":
            architecture = {name: self.release.card[name] for name in ("backbone", "side")}
            encoder = self._trained(replace(self.recipe, steps=0, **architecture), self.scratch, lambda *_: None)
        else:
            kind = {"": Encoder, "inner photo": WholePictures, "normalisation": PlainCosine}[setting.part]
            encoder = kind.load(self.release.folder, device=self.detection.device)
        return self._retrieval(encoder, ("difficult", "everyday"), ("recall_at_ten", "micro_ap"))

    def ensemble(self, setting: Ensemble) -> Figures:
        """Every matcher runs on every candidate, as in the paper: no cascade spares a weak one."""
        release = self._fitted(setting.matchers, fields=False)
        difficult = self.benchmark.track("difficult")
        found = evaluate(release, difficult, exhaustive=True, threads=self.detection.threads).figures()
        return {name: getattr(found, name) for name in ("micro_ap", "recall_at_p80", "caught", "accused")}

    def mde(self, setting: MdeInputs) -> Figures:
        """Only reviewed pairs have both real fields and a known answer."""
        claims = {item.digest: item.claim for item in self.dataset.items}
        reviews = balanced(self.dataset.held_out_reviews(), claims)[: self.recipe.fit_queries]
        if not (right := [pair.label != Label.REJECTED for pair in reviews]):
            raise NoFigures("needs confirmed and rejected pairs that share the same fields, in a dataset's test split")
        release = self._fitted(tuple(self.release.card["matchers"]), fields=setting.fields)
        if release.card["mde"] != setting.name:
            raise NoFigures(release.card["notes"][-1])

        def subject(digest: str) -> Subject:
            photo = decode(self.dataset.paths[digest])
            return Subject(digest, release.describe([photo], query=True)[0], lambda: photo, claims[digest])

        scores = [release.judge(subject(pair.b), [subject(pair.a)], exhaustive=True)[0].score for pair in reviews]
        return {
            "pairs": len(reviews),
            "micro_ap": micro_ap(scores, right, sum(right)),
            "recall_at_p80": recall_at_precision(scores, right, sum(right), 0.8),
        }

    def _trained(self, recipe: Recipe, checkpoints: Path, log: Log) -> Encoder:
        device = self.detection.device
        train(
            self.dataset.corpus("train"),
            Corpus(()),
            recipe,
            self.scratch,
            start=self.release.folder,
            fine_tune=False,
            checkpoints=checkpoints,
            device=device,
            log=log,
        )
        return Encoder.load(self.scratch, device=device)

    def _retrieval(self, encoder: Encoder, tracks: tuple[str, ...], names: tuple[str, ...]) -> Figures:
        figures: Figures = {}
        for track in tracks:
            # Landmarks are the same for every encoder, and in a small archive would make up for a poor one.
            asked = self.benchmark.track(track)
            found = evaluate_retrieval(encoder, asked, landmarks=False, threads=self.detection.threads).figures()
            figures |= {f"{track}_{name}": getattr(found, name) for name in names}
        return figures

    def _fitted(self, matchers: tuple[str, ...], *, fields: bool) -> Release:
        """The release's encoder, with the starter's MDE refitted for these matchers."""
        fit, scenes = (
            corpus if fields else replace(corpus, examples=tuple(replace(e, claim=Claim()) for e in corpus.examples))
            for corpus in (self.dataset.corpus("fit"), self.dataset.labelled(listed_pairs(self.recipe.fit_queries)))
        )
        options = self.detection.release_options
        fit_mde(
            self.release.folder,
            fit,
            scenes,
            self.scratch,
            flag_share=self.release.card["flag_share"],
            queries=self.recipe.fit_queries,
            champion=None,
            matchers=matchers,
            **options,
        )
        return Release.load(self.scratch, **options)
