"""Filling a test set's archive with the dataset's other photos, as production's is."""

from dataclasses import replace

from copydetect.evaluation import Benchmark
from pipelines.datasets.dataset import LEARNT_FROM, Dataset


def with_distractors(benchmark: Benchmark, dataset: Dataset, most: int) -> Benchmark:
    """For a benchmark drawn from the test split. No group spans two splits, so any match with a distractor is wrong."""
    items = {f"d{digest[:16]}": item for digest, item in sorted(dataset.usable(*LEARNT_FROM).items())[:most]}
    return replace(
        benchmark,
        references={**benchmark.references, **{name: dataset.folder / item.photo for name, item in items.items()}},
        claims={**benchmark.claims, **{name: item.claim for name, item in items.items()}},
    )
