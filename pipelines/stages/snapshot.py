"""Stage 1: version the photos, their manifest and their splits in the data registry."""

import hashlib
import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from more_itertools import side_effect

from copydetect.archive import Archive
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.photos import UnreadablePhoto, decode, list_photos
from copydetect.settings import Workspace
from pipelines.datasets import pairs, sources, splits
from pipelines.datasets.dataset import (
    IGNORED,
    MIN_SIDE,
    REVIEWS_UNTIL,
    Dataset,
    Item,
    Label,
    LabelledPair,
    write_tables,
)
from pipelines.datasets.registry import Registry, family
from pipelines.datasets.sources import Source
from pipelines.progress import Progress, counter, silent
from pipelines.references import DatasetVersion, Request
from pipelines.request import require_sense
from pipelines.tracking.champion import follow_alias
from pipelines.tracking.models import Models
from pipelines.tracking.runs import Run

_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".gif", ".tif", ".tiff", ".bmp"}
_BATCH = 256


def choose(run: Run, request: Request, progress: Progress = silent) -> DatasetVersion:
    """The data that a retraining asks for. The champion comes first, since its matches group the photos."""
    require_sense(request)
    follow_alias(run.workspace)
    if request.start.isdecimal():
        Models(run.tracking).lineage(int(request.start))  # a version that isn't there is named before the work
    reviews_until = datetime.now(UTC).isoformat()
    if request.dataset:
        version = pinned(run.workspace, request.dataset)
    else:
        version = snapshot(run.workspace, Path(request.photos) if request.photos else None, progress)
    if request.dataset or request.photos:
        with Archive.open(run.workspace) as archive:
            live = archive.releases.live()
        reviews_until = live.lineage.get(REVIEWS_UNTIL, "") if live else ""
    run.log(tags={"dataset.photos": family(version.tag), REVIEWS_UNTIL: reviews_until})
    return version


def snapshot(workspace: Workspace, folder: Path | None = None, progress: Progress = silent) -> DatasetVersion:
    """Version a folder's photos or, by default, a sample of the archive's. Unchanged data makes no new version."""
    registry = Registry(workspace)
    with Detector.open(workspace) as detector, detector.archive.lock("datasets"), registry.draft() as draft:
        archive = detector.archive
        earlier = registry.checkout(tags[-1]) if (tags := registry.tags()) else None
        copied = counter(progress, "photos copied")
        if folder:
            folder = workspace.root / folder
            with list_photos([folder]) as listing:
                items = _copy(side_effect(copied, sources.from_listing(listing, folder)), draft, earlier, archive)
                listed = list(pairs.listed(listing.same_scene))
            cut_from = []
        else:
            most = workspace.settings.lifecycle.dataset_photos
            sample = sources.from_archive(archive, most, pairs.labelled_records(archive))
            items, listed = _copy(side_effect(copied, sample), draft, earlier, archive), []
            cut_from = sources.copy_ignore_list(archive, draft / IGNORED)
        if not items:
            raise CopydetectError(
                f"{folder} holds no photos: name a folder that does."
                if folder
                else "The archive is empty: `copydetect add` some photos, or name a folder of photos to train on."
            )
        matched = _matches(
            detector, items, draft, earlier, workspace.settings.detection.threads, progress, in_archive=folder is None
        )
        known = pairs.merged(items, pairs.stored(archive), pairs.unreviewed(archive, items), listed, matched)
        items, ledger = splits.assign(items, known, _earlier_splits(earlier, items, archive))

        telling = [*write_tables(draft, items, known, ledger), *sorted(draft.glob(f"{IGNORED}/*"))]
        key = hashlib.sha256(b"".join(file.read_bytes() for file in telling)).hexdigest()
        contents = f"{len(items):,} photos, {len(known):,} known pairs"
        if dataset := registry.find(key):
            return DatasetVersion(dataset.tag, dataset.hash, f"{dataset.tag}, unchanged: {contents}")
        tag = registry.next_tag()
        # Before the version exists, so that `forget` can never fail to name it.
        held = [(item.digest, item.claim) for item in items] + [(record.file, record.claim) for record in cut_from]
        archive.datasets.record(family(tag), held)
        return DatasetVersion(tag, registry.publish(draft, tag, key, contents).hash, f"{tag}: {contents}")


def pinned(workspace: Workspace, tag: str) -> DatasetVersion:
    """A version that exists already."""
    dataset = Registry(workspace).checkout(tag)
    with Archive.open(workspace) as archive:
        if any(archive.datasets.is_forgotten(item.digest, item.claim.claim) for item in dataset.items):
            raise CopydetectError(
                f"Dataset version {tag} holds photos that have since been forgotten: make a new version, and delete "
                f"this one with `copydetect dataset purge {family(tag)}`."
            )
    return DatasetVersion(tag, dataset.hash, f"{tag}, as it is: {len(dataset.items):,} photos")


def _copy(found: Iterator[Source], draft: Path, earlier: Dataset | None, archive: Archive) -> list[Item]:
    """Put each photo into the draft once, and measure it. What has been forgotten is left out."""
    measured = {item.digest: item for item in earlier.items if item.width} if earlier else {}
    files: dict[str, str] = {}
    lock = threading.Lock()

    def copy(source: Source) -> Item | None:
        data, digest, size, problem = b"", source.digest, (0, 0), ""
        try:
            if digest not in measured:
                data = source.read()
                digest = hashlib.sha256(data).hexdigest()
            size = (measured[digest].width, measured[digest].height) if digest in measured else decode(data, 64).size
        except UnreadablePhoto as error:
            digest, problem = hashlib.sha256(data).hexdigest(), f"unreadable: {error.cause}"
        if not source.digest and archive.datasets.is_forgotten(digest, source.claim.claim):
            return None
        if not problem and min(size) < MIN_SIDE:
            problem = f"too small: {size[0]} × {size[1]} pixels"
        with lock:
            first = digest not in files
            photo = files.setdefault(digest, measured[digest].photo if digest in measured else _file(digest, source))
        if first:
            (draft / photo).parent.mkdir(parents=True, exist_ok=True)
            if earlier and digest in measured:
                os.link(earlier.folder / photo, draft / photo)
            else:
                (draft / photo).write_bytes(data)
        record = hashlib.sha256(f"{source.claim.claim or source.name}\0{digest}".encode()).hexdigest()[:16]
        return Item(record, source.name, photo, source.claim, source.shoot, *size, aside=problem)

    items: dict[str, Item] = {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while batch := list(itertools.islice(found, _BATCH)):
            for item in filter(None, pool.map(copy, batch)):
                items.setdefault(item.id, item)  # as in the archive, a record given twice is one record
    return list(items.values())


def _file(digest: str, source: Source) -> str:
    suffix = Path(source.name).suffix.lower()
    return f"photos/{digest[:2]}/{digest}{suffix if suffix in _SUFFIXES else '.img'}"


def _matches(
    detector: Detector,
    items: Sequence[Item],
    draft: Path,
    earlier: Dataset | None,
    threads: int | None,
    progress: Progress,
    *,
    in_archive: bool,
) -> Iterable[LabelledPair]:
    """The champion's matches: those of the last version, and those of the photos that are new since."""
    searched = earlier.paths if earlier else {}
    if earlier:
        yield from (pair for pair in earlier.pairs if pair.label == Label.MATCHED)
    new = [item for item in items if not item.aside and item.digest not in searched]
    if not new or not detector.archive.releases.live():
        return
    if in_archive:
        yield from pairs.matched_in_archive(detector, new, draft, progress)
    else:
        known = [item for item in items if not item.aside and item.digest in searched]
        yield from pairs.matched_in_folder(detector, known, new, draft, threads, progress)


def _earlier_splits(earlier: Dataset | None, items: Sequence[Item], archive: Archive) -> dict[str, str]:
    present = {item.digest for item in items}
    return {
        digest: split
        for digest, split in (earlier.splits if earlier else {}).items()
        if digest in present or not archive.datasets.is_forgotten(digest)
    }
