"""How many claims a second the archive stores from several processes, apart from reading and judging their photos."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from multiprocessing.synchronize import Barrier

import numpy as np

from copydetect.archive import Archive, Match, Record, uploads
from copydetect.archive.photos import digest_of, put_photo
from copydetect.archive.records import Arrival
from copydetect.decision import Judgement, Verdict
from copydetect.detector.candidates import CANDIDATES
from copydetect.embedding import DIMENSION, Description
from copydetect.locator.quads import UNIT
from copydetect.photos import Claim, Entry
from copydetect.settings import Workspace
from pipelines.experiments.output import ResultTable
from pipelines.experiments.scratch import scratch_workspace

WRITERS = 8
_ENCODER, _REUSED_ONE_IN = "bench", 20
_VECTORS = np.random.default_rng(0).standard_normal((6, DIMENSION), np.float32)
_DESCRIPTION = Description(UNIT[None], _VECTORS[:1], _VECTORS[:1], parts=_VECTORS[1:])
_start: list[Barrier] = []


def writers(claims: int, server: str | None) -> ResultTable:
    """Each writer stores `claims` claims of one photo, with ten candidates each."""
    context = get_context("spawn")
    with scratch_workspace(server) as workspace, Archive.open(workspace) as archive:
        archive.vectors.use(_ENCODER)
        earlier = [store_claim(archive, f"earlier {number}", []) for number in range(CANDIDATES)]
        with ProcessPoolExecutor(WRITERS, context, _wait_at, (context.Barrier(WRITERS),)) as pool:
            jobs = [pool.submit(_write, workspace, number, claims, earlier) for number in range(WRITERS)]
            began, ended, cpu = zip(*(job.result() for job in jobs), strict=True)
        stored = archive.records.count() - len(earlier)
    figures = {"claims": stored, "claims_a_second": stored / (max(ended) - min(began))}
    row = {"database": "PostgreSQL" if server else "SQLite", **figures, "writers_cpu_ms": 1000 * sum(cpu) / stored}
    return ResultTable("writers", f"Storing claims from {WRITERS} processes, apart from judging", [row])


def store_claim(archive: Archive, name: str, candidates: list[Record], *, reused: bool = False) -> Record:
    """Every write that the detector makes for a new claim."""
    claim, digest = Claim(name, customer=f"buyer of {name}"), digest_of(data := name.encode())
    uploads.begin(archive.database, [digest])
    put_photo(archive.store, digest, data)
    arrival = Arrival(Entry("photo.jpg", data, claim), digest, (4, 3), _DESCRIPTION)
    [standing] = archive.records.add([arrival], _ENCODER, owner="bench", to_check=True)
    verdicts = [Verdict.COPY if reused else Verdict.DISTINCT, *[Verdict.DISTINCT] * CANDIDATES]
    found = [
        Match.of(claim, other, Judgement(verdict, 0.5)) for other, verdict in zip(candidates, verdicts, strict=False)
    ]
    archive.answers.store(standing.record, found, Verdict.DISTINCT, "bench")
    archive.cases.close([name])
    return standing.record


def _wait_at(barrier: Barrier) -> None:
    _start.append(barrier)


def _write(workspace: Workspace, writer: int, claims: int, earlier: list[Record]) -> tuple[float, float, float]:
    with Archive.open(workspace) as archive:
        _start[0].wait(600)
        began, cpu = time.time(), time.process_time()
        for number in range(claims):
            store_claim(archive, f"{writer}-{number}", earlier, reused=number % _REUSED_ONE_IN == 0)
        return began, time.time(), time.process_time() - cpu
