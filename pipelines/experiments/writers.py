"""How many claims a second the archive stores from several processes, apart from reading and judging their photos."""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier

import numpy as np
from more_itertools import chunked

from copydetect.archive import Archive, Match, Record, uploads
from copydetect.archive.answers import Checked
from copydetect.archive.photos import digest_of, put_photo
from copydetect.archive.records import Arrival
from copydetect.decision import Judgement, Verdict
from copydetect.detector.candidates import CANDIDATES
from copydetect.detector.workers import TOGETHER
from copydetect.embedding import DIMENSION, Description
from copydetect.locator.quads import UNIT
from copydetect.photos import Claim, Entry
from copydetect.settings import Workspace
from pipelines.experiments.output import ResultTable
from pipelines.experiments.scratch import scratch_workspace

WRITERS = 8
_BACKFILL = "backfill"
_AT_ONCE = {"live claims": 1, "a stream of claims": TOGETHER, _BACKFILL: TOGETHER}
_ENCODER, _REUSED_ONE_IN = "bench", 20
_VECTORS = np.random.default_rng(0).standard_normal((6, DIMENSION), np.float32)
_DESCRIPTION = Description(UNIT[None], _VECTORS[:1], _VECTORS[:1], parts=_VECTORS[1:])
_start: list[Barrier] = []


def writers(claims: int, server: str | None) -> ResultTable:
    """Each writer stores `claims` claims of one photo, with ten candidates each, in three ways.

    Live claims come one by one, as requests do. In a stream, as of `check --add`, the next few are always ready.
    """
    context, rows = get_context("spawn"), []
    database = "PostgreSQL" if server else "SQLite"
    with scratch_workspace(server) as workspace, Archive.open(workspace) as archive:
        archive.vectors.use(_ENCODER)
        earlier = _join(archive, [f"earlier {number}" for number in range(CANDIDATES)], to_check=False)
        with ProcessPoolExecutor(WRITERS, context, _wait_at, (context.Barrier(WRITERS),)) as pool:
            for work in _AT_ONCE:
                before = sum(archive.answers.counts().values())
                jobs = [pool.submit(_write, workspace, work, number, claims, earlier) for number in range(WRITERS)]
                began, ended, cpu = zip(*(job.result() for job in jobs), strict=True)
                stored = sum(archive.answers.counts().values()) - before
                rate, cost = stored / (max(ended) - min(began)), 1000 * sum(cpu) / stored
                figures = {"claims": stored, "claims_a_second": rate, "writers_cpu_ms": cost}
                rows.append({"work": work, "database": database, **figures})
    return ResultTable("writers", f"Storing claims from {WRITERS} processes, apart from judging", rows)


def _join(archive: Archive, names: Sequence[str], *, to_check: bool) -> list[Record]:
    """The detector's writes for new claims, up to their checks."""
    files = {digest_of(name.encode()): name for name in names}
    uploads.begin(archive.database, files)
    arrivals = []
    for digest, name in files.items():
        put_photo(archive.store, digest, data := name.encode())
        entry = Entry("photo.jpg", data, Claim(name, customer=f"buyer of {name}"))
        arrivals.append(Arrival(entry, digest, (4, 3), _DESCRIPTION))
    return [standing.record for standing in archive.records.add(arrivals, _ENCODER, owner="bench", to_check=to_check)]


def _checked(record: Record, candidates: list[Record], number: int, backfill_to: int = 0) -> Checked:
    verdicts = [Verdict.DISTINCT if number % _REUSED_ONE_IN else Verdict.COPY, *[Verdict.DISTINCT] * CANDIDATES]
    judged = zip(candidates, verdicts, strict=False)
    found = [Match.of(record.claim, other, Judgement(verdict, 0.5)) for other, verdict in judged]
    return Checked(record, found, Verdict.DISTINCT, "bench", backfill_to)


def _wait_at(barrier: Barrier) -> None:
    _start.append(barrier)


def _write(
    workspace: Workspace, work: str, writer: int, claims: int, earlier: list[Record]
) -> tuple[float, float, float]:
    names = [f"{work} {writer}-{number}" for number in range(claims)]
    with Archive.open(workspace) as archive:
        old = names if work == _BACKFILL else []
        history = [record for some in chunked(old, TOGETHER) for record in _join(archive, some, to_check=False)]
        _start[0].wait(600)
        began, cpu = time.time(), time.process_time()
        for numbers in chunked(range(claims), _AT_ONCE[work]):
            if history:
                archive.answers.store(*(_checked(history[n], earlier, n, history[-1].id) for n in numbers))
            else:
                joined = zip(_join(archive, some := [names[n] for n in numbers], to_check=True), numbers, strict=True)
                archive.answers.store(*(_checked(record, earlier, number) for record, number in joined))
                archive.cases.close(some)
        return began, time.time(), time.process_time() - cpu
