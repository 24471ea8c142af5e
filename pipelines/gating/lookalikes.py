"""The gate's second round, for a candidate that passed on edits: paperwork, printed or listed goods, and second shots.

They are drawn around the test split's photos, and are far harder than a day's claims. So no floor or ceiling applies to
them: the candidate is only held to the champion.
"""

import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from copydetect.evaluation import Benchmark, Evaluation, Query
from copydetect.evaluation.run import evaluate
from copydetect.photos import Claim
from copydetect.release import Release
from copydetect.settings import Settings
from copydetect.training.corpus import Corpus
from copydetect.training.families import Studio, listed_goods, moved_camera, printed_goods, sheets
from copydetect.training.samples import REUSED, Origin, Sample
from pipelines.datasets.dataset import Dataset
from pipelines.gating.assessment import Assessment, Performance
from pipelines.gating.distractors import with_distractors
from pipelines.presets import Sizes
from pipelines.progress import Progress, counter


def with_lookalikes(
    assessment: Assessment,
    candidate: Release,
    champion: Release,
    dataset: Dataset,
    sizes: Sizes,
    settings: Settings,
    progress: Progress,
) -> Assessment:
    with tempfile.TemporaryDirectory(prefix="copydetect-") as folder:
        drawn = draw(dataset.corpus("test"), sizes.lookalikes, Path(folder))
        benchmark = with_distractors(drawn, dataset, sizes.distractors)
        photos, threads = len(benchmark.references) + len(benchmark.queries), settings.detection.threads
        advance = counter(progress, "photos read in the second round", 2 * photos)
        new, old = (evaluate(side, benchmark, threads=threads, progress=advance) for side in (candidate, champion))
    assert assessment.champion
    return replace(assessment, candidate=scored(assessment.candidate, new), champion=scored(assessment.champion, old))


def draw(corpus: Corpus, count: int, folder: Path) -> Benchmark:
    """`count` forms, products and listings, and second shots of twice as many photos. The same for the same corpus."""
    references: dict[str, Path] = {}
    queries: list[Query] = []
    origins: dict[str, Origin] = {}
    claims = {}
    for number, (track, sample) in enumerate(_samples(corpus, count)):
        name, path = f"{track} {number}", folder / f"{number}.jpg"
        Image.fromarray(sample.pixels).save(path, quality=85)
        origins[name] = sample.origin
        if sample.query:
            queries.append(Query(name, path, track))
        else:
            references[name], claims[name] = path, Claim(source="catalogue" if sample.catalogue else "claim")
    labels = (((query.id, name), origins[query.id].label(origins[name])) for query in queries for name in references)
    truth = frozenset(pair for pair, label in labels if label and label <= REUSED)
    return Benchmark(references, tuple(queries), truth, claims=claims)


def _samples(corpus: Corpus, count: int) -> Iterator[tuple[str, Sample]]:
    unrelated = corpus.unrelated()
    shot = unrelated[: min(2 * count, len(unrelated) // 2)]
    listed = unrelated[len(shot) :][: min(count, len(unrelated) // 4)]
    # A photo that is shot again or listed must not also be the ground under another's goods.
    studio = Studio(np.random.default_rng(0), Corpus(tuple(unrelated[len(shot) + len(listed) :])))
    for track, family in (("paperwork", sheets), ("printed goods", printed_goods)):
        for example in itertools.repeat(unrelated[0], count):
            yield from ((track, sample) for sample in family(studio, example))
    for track, family, examples in (("second shots", moved_camera, shot), ("catalogue pictures", listed_goods, listed)):
        for example in examples:
            yield from ((track, sample) for sample in family(studio, example))


def scored(performance: Performance, evaluation: Evaluation) -> Performance:
    caught: dict[str, list[float]] = {}
    cleared: dict[str, list[bool]] = {}
    for outcome in evaluation.outcomes:
        flagged = [prediction for prediction in outcome.predictions if prediction.flagged]
        if outcome.sources:
            caught.setdefault(outcome.track, []).append(max((one.score for one in flagged if one.right), default=0))
        else:
            cleared.setdefault(outcome.track, []).append(not flagged)
    return replace(performance, caught=caught, cleared=cleared)
