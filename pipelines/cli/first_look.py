"""A few findings in seconds, before `run` spends minutes on the lifecycle. It stores nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from copydetect.api import release_in
from copydetect.detector import Detector, Result
from copydetect.detector.grouping import originals_first
from copydetect.photos import Entry, list_photos
from copydetect.reports.findings import Link, clusters_of_check
from copydetect.settings import Workspace

PHOTOS = 300
_CHECKED = 6  # a check costs as much as adding ten or twenty photos


def first_look(workspace: Workspace, folder: Path) -> Iterator[Link]:
    """Of the folder's first photos, checks only those that most resemble an earlier one."""
    threads = workspace.settings.detection.threads
    with list_photos([folder]) as listing, Detector.temporary(release_in(workspace), threads=threads) as detector:
        added = list(detector.add(originals_first(listing.entries[:PHOTOS])))
        for result in detector.check(_likeliest(detector, added)):
            clusters = (cluster for cluster in clusters_of_check(result) if not cluster.within_one_order)
            yield from next((cluster.links[:1] for cluster in clusters), ())


def _likeliest(detector: Detector, added: Sequence[Result]) -> list[Entry]:
    records = [(result.entry, result.record) for result in added if result.record]
    known = detector.archive.vectors.descriptions(detector.release.encoder_id, [record.digest for _, record in records])
    photos = [(entry, record.case_id, known[record.digest]) for entry, record in records if record.digest in known]
    nearest = [
        max((own.similarity(other) for _, its_case, other in photos[:number] if its_case != case), default=-np.inf)
        for number, (_, case, own) in enumerate(photos)
    ]
    return [photos[number][0] for number in np.argsort(nearest)[::-1][:_CHECKED]]
