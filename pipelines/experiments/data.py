"""What an experiment runs on: a release, and a benchmark folder, a dataset version or a folder of photos."""

import hashlib
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from copydetect.api import release_in
from copydetect.cli.console import note, progress
from copydetect.detector.loading import load_release
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark, read_benchmark
from copydetect.photos import Entry, UnreadablePhoto, decode, list_photos, read_bytes
from copydetect.release import Release
from copydetect.settings import Workspace
from pipelines.datasets.dataset import MIN_SIDE, TEST_SETS, Dataset, Item, write_tables
from pipelines.presets import SIZES


def open_release(arguments: Namespace) -> tuple[Workspace, Release]:
    """Also makes the folder for `--figures`, so that a wrong path costs no time."""
    workspace = Workspace.open(arguments.workspace)
    if arguments.figures:
        arguments.figures.mkdir(parents=True, exist_ok=True)
    release = load_release(workspace.settings, arguments.release) if arguments.release else release_in(workspace)
    return workspace, release


@contextmanager
def open_benchmark(workspace: Workspace, arguments: Namespace) -> Iterator[tuple[str, Benchmark]]:
    """The benchmark's name, and the benchmark."""
    if arguments.benchmark:
        yield (
            str(arguments.benchmark),
            read_benchmark(arguments.benchmark).sample(arguments.queries, arguments.references),
        )
        return
    with open_dataset(workspace, arguments, tuple(TEST_SETS)) as dataset:
        yield dataset.tag, epid_sets(dataset, tuple(TEST_SETS)).sample(arguments.queries, arguments.references)


def epid_sets(dataset: Dataset, kinds: Sequence[str]) -> Benchmark:
    return Benchmark.join(read_benchmark(dataset.folder / TEST_SETS[kind]) for kind in kinds)


def versioned(workspace: Workspace, tag: str | None) -> Dataset:
    from pipelines.datasets.registry import Registry

    registry = Registry(workspace)
    if not tag and not registry.tags():
        raise CopydetectError("There is no dataset version yet: give --photos FOLDER, or run `copydetect retrain`.")
    dataset = registry.checkout(tag) if tag else registry.latest()
    if not dataset.has_test_sets:
        raise CopydetectError(f"Dataset version {tag} has no test sets: name a version without '-photos'.")
    return dataset


@contextmanager
def open_dataset(
    workspace: Workspace, arguments: Namespace, kinds: Sequence[str], preset: str = "quick"
) -> Iterator[Dataset]:
    """A version from the registry, or `--photos` with test sets of these kinds, which is gone after the block."""
    if not arguments.photos:
        yield versioned(workspace, arguments.dataset)
        return
    from copydetect.augment.epid import write_epid

    with tempfile.TemporaryDirectory(prefix="copydetect-") as scratch:
        dataset = _unversioned(arguments.photos, Path(scratch))
        queries, references = (
            arguments.queries or SIZES[preset].queries,
            arguments.references or SIZES[preset].references,
        )
        for kind in progress(kinds, label="Drawing test sets"):
            write_epid(
                dataset.corpus("test"), kind, dataset.folder / TEST_SETS[kind], queries=queries, references=references
            )
        yield dataset


def _unversioned(photos: Path, folder: Path) -> Dataset:
    """The splits that a first snapshot would make, but without its search for copies that nobody has labelled."""
    from pipelines.datasets import pairs, splits

    with list_photos([photos]) as listing:
        items = [item for entry in progress(listing.entries, label="Reading") if (item := _copy(entry, folder))]
        known = pairs.merged(items, pairs.listed(listing.same_scene))
    if not items:
        raise CopydetectError(f"{photos} holds no photos: name a folder that does.")
    items, ledger = splits.assign(items, known, {})
    tables = b"".join(table.read_bytes() for table in write_tables(folder, items, known, ledger))
    return Dataset(folder, str(photos), hashlib.sha256(tables).hexdigest())


def _copy(entry: Entry, folder: Path) -> Item | None:
    try:
        data = read_bytes(entry.source)
        photo = decode(data, MIN_SIDE)
        if min(photo.size) < MIN_SIDE:
            raise UnreadablePhoto("too small")
    except UnreadablePhoto as error:
        note(f"Left out {entry.id}: {error.cause}")
        return None
    file = f"photos/{photo.digest[:2]}/{photo.digest}.img"
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(data)
    return Item(photo.digest, entry.id, file, entry.claim, entry.shoot, *photo.size)
