"""Checking stored photos again, once a photo that they matched is forgotten or one that was lost is back."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from copydetect.archive.records import Standing
from copydetect.detector.checking import Checking, stored
from copydetect.detector.intake import Job, archived_pictures
from copydetect.detector.pixels import LOST
from copydetect.detector.runtime import Runtime
from copydetect.errors import CopydetectError
from copydetect.photos import Entry

if TYPE_CHECKING:
    from copydetect.release import Release

log = logging.getLogger(__name__)


def recheck(runtime: Runtime) -> None:
    """By the live release, which is loaded only if there is work. What is left undone stays due."""
    archive = runtime.archive
    for page in archive.records.to_recheck():
        if not (live := archive.releases.live()):
            return
        for run in runtime.workers.runs(Checking.outcome, _checks(runtime, runtime.release(live.release), page)):
            stored(archive, run)


def recheck_or_postpone(runtime: Runtime) -> None:
    """After forgetting, which has happened whatever ails the release."""
    try:
        recheck(runtime)
    except CopydetectError as error:
        log.warning("Claims that matched the forgotten photos are left for `copydetect tidy` to check again. %s", error)


def _checks(runtime: Runtime, release: Release, due: list[Standing]) -> Iterator[Checking]:
    searcher = runtime.searcher(release)
    for standing, job in zip(due, runtime.workers.map(partial(archived_job, runtime, release), due), strict=True):
        if job:
            yield Checking(runtime, searcher, job, add=True, backfill_to=standing.backfilled_to)


def archived_job(runtime: Runtime, release: Release, standing: Standing) -> Job | None:
    """A stored photo, described as a query. None if its file is lost."""
    record = standing.record
    pictures = archived_pictures(runtime, record)
    try:
        for picture in pictures:
            [picture.description] = release.describe([picture.pixels()], True, findable=False)
    except LOST:
        return None
    return Job(Entry(record.name, b"", record.claim), record.file, pictures, standing=standing)
