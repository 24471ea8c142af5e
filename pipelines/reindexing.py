"""Embedding and indexing the archive for a release that isn't live yet. It takes no lock that a rollback needs."""

from typing import TYPE_CHECKING

from copydetect.archive import Archive
from copydetect.detector import Detector
from copydetect.detector.upkeep import WAITING
from pipelines.progress import Progress, silent

if TYPE_CHECKING:
    from copydetect.release import Release

_PHOTOS_A_REPORT, _MOST_REPORTS = 1000, 100


def reindex(detector: Detector, release: "Release", progress: Progress = silent) -> None:
    """What is done stays done if it is interrupted."""
    archive, encoder = detector.archive, release.encoder_id
    due, done = archive.vectors.count_lacking(encoder, archive.changes.head(encoder).embedded_to or 0), 0
    parts = min(-(-due // _PHOTOS_A_REPORT), _MOST_REPORTS)
    for part in range(parts):
        progress(f"{done:,} of {due:,} photos embedded")
        done += detector.embed(release, part, parts)
    detector.embed(release)  # those that have come in since
    if due:
        progress("building the index")
    detector.build_shards(encoder)


def spare(archive: Archive, encoder: str | None) -> None:
    """Name the one encoder, if any, whose vectors `tidy` must keep while its release waits to go live."""
    archive.notes.set(WAITING, encoder)
