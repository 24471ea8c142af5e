"""Giving their signals, pages and frames to the photos that joined without: by an earlier release, or by `add`."""

from __future__ import annotations

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from more_itertools import chunked

from copydetect.archive import Record
from copydetect.detector.intake import Intake, Job
from copydetect.detector.runtime import Runtime
from copydetect.detector.siblings import Siblings
from copydetect.photos import Entry
from copydetect.storage import Damaged, Missing

if TYPE_CHECKING:
    from copydetect.release import Release

log = logging.getLogger(__name__)
_AT_ONCE = 32  # records between two looks at the clock


def work_off(runtime: Runtime, pages: Iterable[Sequence[Record]], seconds: float = math.inf) -> int:
    """Returns how many records it took off the backlog. The live release is loaded only if there is work."""
    archive, deadline, count = runtime.archive, time.monotonic() + seconds, 0
    for records in (some for page in pages for some in chunked(page, _AT_ONCE)):
        if time.monotonic() > deadline or not (live := archive.releases.live()):
            break
        release = runtime.release(live.release)
        done = _read(runtime, release, records)
        by_claim = defaultdict(list)
        for record in done:
            if record.claim.claim and record.case_id:
                by_claim[record.claim.claim].append(record.id)
        runtime.complete(release)
        for claim, ids in by_claim.items():
            Siblings(runtime, release).mark_archived(claim, ids)
        archive.readings.done([record.id for record in done])
        count += len(done)
    return count


def _read(runtime: Runtime, release: Release, records: Sequence[Record]) -> list[Record]:
    """Returns those whose files aren't lost."""
    intake, lost = Intake(runtime, release, keep=True, query=False), set()
    unread = {record.file: record for record in records if not runtime.archive.readings.of(record.file)}
    for digest, job in zip(unread, runtime.workers.map(partial(_job, intake), unread.values()), strict=True):
        if not job:
            lost.add(digest)
        elif job.error:
            log.warning("The archive's file %s gets no signals: %s", digest, job.error)
        else:
            runtime.archive.records.add_reading(job.arrival(), intake.encoder)
    return [record for record in records if record.file not in lost]


def _job(intake: Intake, record: Record) -> Job | None:
    try:
        data = intake.runtime.archive.read(record.file)
    except (Missing, Damaged):
        return None
    return intake.read([Entry(record.name, data, record.claim)])[0]
