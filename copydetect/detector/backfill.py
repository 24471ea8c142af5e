"""Checking the photos that were added without a check, in date order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from more_itertools import chunked

from copydetect.archive import Portion
from copydetect.archive.records import Standing
from copydetect.decision import Verdict
from copydetect.detector.checking import Checking, Unstored, stored
from copydetect.detector.rechecking import archived_job
from copydetect.detector.results import Result
from copydetect.detector.runtime import Runtime, Searcher
from copydetect.detector.workers import TOGETHER
from copydetect.photos import Entry

if TYPE_CHECKING:
    from copydetect.release import Release


def backfill(runtime: Runtime, live: Callable[[], Release], portion: Portion) -> Iterator[Result]:
    """Answers are stored a few at a time, so the work resumes where it stopped. One whose file is lost stays due."""

    def due() -> Iterator[tuple[Searcher, Standing, int]]:
        for page, last in runtime.archive.unchecked.pages(portion):
            searcher = runtime.searcher(live())  # for each page, as a night's work may outlast a release
            yield from ((searcher, standing, last) for standing in page)

    for some in chunked(runtime.workers.map(lambda one: _checked(runtime, *one), due(), ahead=4), TOGETHER):
        yield from stored(runtime.archive, some)


def _checked(runtime: Runtime, searcher: Searcher, standing: Standing, last: int) -> Result | Unstored:
    if job := archived_job(runtime, searcher.release, standing):
        return Checking(runtime, searcher, job, add=True, backfill_to=last).outcome()
    entry = Entry(standing.record.name, b"", standing.record.claim)
    return Result(entry, Verdict.UNREADABLE, error="its file in the archive is missing or damaged")
