"""Stage 3: draw EPID-easy, EPID-difficult and the everyday set from the test split, into the dataset version."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from copydetect.archive import Archive
from copydetect.augment.epid import join_shards, write_epid
from pipelines.datasets.dataset import TEST_SETS, Dataset
from pipelines.datasets.registry import Registry
from pipelines.presets import SIZES
from pipelines.references import Artifact, DatasetVersion, Request
from pipelines.tracking import code
from pipelines.tracking.runs import Run, fingerprint

SEED = 0


def draw(run: Run, version: DatasetVersion, request: Request, shard: int, shards: int) -> Artifact | None:
    """One worker's share of the sets, or None if the sets exist."""
    registry = Registry(run.workspace)
    photos = registry.checkout(version.tag)
    if _existing(registry, photos, request):
        return None
    with run.tracking.scratch() as folder:
        _write(photos, request, folder, shard, shards)
        return run.keep(folder, f"shards/{shard}")


def generate(run: Run, version: DatasetVersion, request: Request, shards: Sequence[Artifact] = ()) -> DatasetVersion:
    """The version with its test sets: joined from `shards` or, with none, drawn here."""
    registry = Registry(run.workspace)
    photos = registry.checkout(version.tag)
    dataset, summary = _existing(registry, photos, request), "test sets already drawn"
    if not dataset:
        with registry.draft() as draft, run.tracking.scratch() as scratch:
            shutil.copytree(photos.folder, draft, copy_function=os.link, dirs_exist_ok=True)
            if shards:
                parts = [run.tracking.download(shard, scratch) for shard in shards]
                for name in TEST_SETS.values():
                    join_shards([part / name for part in parts], draft / name)
            else:
                _write(photos, request, draft)
            summary = ", ".join(f"{name} {_queries(draft / name)} queries" for name in TEST_SETS.values())
            # A purge must not come between the push and the tag, when nothing names the new files yet.
            with Archive.open(run.workspace) as archive, archive.lock("datasets"):
                dataset = registry.publish(draft, registry.next_tag(photos.tag), _key(photos, request), summary)
    for shard in shards:
        run.tracking.discard(shard.run, shard.path)
    for name in TEST_SETS.values():
        run.tracking.client.log_artifact(run.id, str(dataset.folder / name / "contact-sheet.jpg"), f"sets/{name}")
    run.log(tags={"dataset": dataset.tag, "dataset.hash": dataset.hash})
    return DatasetVersion(dataset.tag, dataset.hash, f"{dataset.tag}: {summary}")


def _existing(registry: Registry, photos: Dataset, request: Request) -> Dataset | None:
    return photos if photos.has_test_sets else registry.find(_key(photos, request))


def _key(photos: Dataset, request: Request) -> str:
    sizes = SIZES[request.preset]
    return fingerprint(photos.hash, sizes.queries, sizes.references, SEED, code.digest())


def _write(photos: Dataset, request: Request, folder: Path, shard: int = 0, shards: int = 1) -> None:
    sizes = SIZES[request.preset]
    for kind, name in TEST_SETS.items():
        write_epid(
            photos.corpus("test"),
            kind,
            folder / name,
            seed=SEED,
            queries=sizes.queries,
            references=sizes.references,
            shard=shard,
            shards=shards,
        )


def _queries(folder: Path) -> int:
    return sum(1 for _ in (folder / "queries").iterdir())
