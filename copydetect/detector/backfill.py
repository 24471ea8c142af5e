"""Checking the photos that were added without a check, in date order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from copydetect.archive import Portion
from copydetect.archive.records import Standing
from copydetect.decision import Verdict
from copydetect.detector.checking import Checking
from copydetect.detector.rechecking import archived_job
from copydetect.detector.results import Result
from copydetect.detector.runtime import Runtime, Searcher
from copydetect.photos import Entry

if TYPE_CHECKING:
    from copydetect.release import Release


def backfill(runtime: Runtime, live: Callable[[], Release], portion: Portion) -> Iterator[Result]:
    """Each answer is stored as it comes, so the work resumes where it stopped. A photo whose file is lost stays due."""

    def due() -> Iterator[tuple[Searcher, Standing, int]]:
        for page, last in runtime.archive.unchecked.pages(portion):
            searcher = runtime.searcher(live())  # for each page, as a night's work may outlast a release
            yield from ((searcher, standing, last) for standing in page)

    return runtime.workers.map(lambda one: _checked(runtime, *one), due(), ahead=4)


def _checked(runtime: Runtime, searcher: Searcher, standing: Standing, last: int) -> Result:
    if job := archived_job(runtime, searcher.release, standing):
        return Checking(runtime, searcher, job, add=True, backfill_to=last).result()
    entry = Entry(standing.record.name, b"", standing.record.claim)
    return Result(entry, Verdict.UNREADABLE, error="its file in the archive is missing or damaged")
