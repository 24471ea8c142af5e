"""`backfill` on one worker of one core, and on two, over copies of one archive."""

import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from copydetect.archive import Archive, MatchFilter, Portion
from copydetect.cli.console import note, progress
from copydetect.detector import Detector
from copydetect.evaluation import Benchmark
from copydetect.release import Release
from copydetect.settings import Settings, Workspace
from copydetect.settings.detection import DetectionSettings
from pipelines.experiments.output import ResultTable
from pipelines.experiments.workloads import stream_of

_SETTINGS = Settings(detection=DetectionSettings(threads=1))


def backfilling(release: Release, benchmark: Benchmark, claims: int) -> ResultTable:
    """The history is the references, and then a stream of `claims` of which one in twenty is reused."""
    entries = [entry for some in stream_of(benchmark, claims) for entry in some]
    rows: list[dict[str, Any]] = []
    found = []
    with tempfile.TemporaryDirectory(prefix="copydetect-") as folder:
        (added := Path(folder, "added")).mkdir()
        with Detector.open(Workspace(added, Settings()), release) as detector:
            detector.make_live(release)
            for _ in progress(detector.add(entries), total=len(entries), label="Adding"):
                pass
        for workers in (1, 2):
            note(f"Timing backfill on {workers} of 2 workers")
            workspace = Workspace(shutil.copytree(added, Path(folder, str(workers))), _SETTINGS)
            with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
                jobs = [pool.submit(_work, workspace, Portion(part=part, parts=workers)) for part in range(workers)]
                photos, seconds, cpu = zip(*(job.result() for job in jobs), strict=True)
            with Archive.open(workspace) as archive:
                pairs = archive.matches.all(MatchFilter())
                found.append({(pair.query.id, pair.reference.id, pair.judgement.verdict) for pair in pairs})
            rate = sum(photos) / max(seconds)
            figures = {"photos": sum(photos), "photos_a_second": rate, "cpu_s_a_photo": sum(cpu) / sum(photos)}
            times = rate / rows[0]["photos_a_second"] if rows else 1.0
            agreement = {"matches": len(found[-1]), "not_in_both": len(found[-1] ^ found[0])}
            rows.append({"workers": workers, **figures, "times_the_rate": times, **agreement})
    return ResultTable("backfill", "Backfill on workers of one core each, without their loading", rows)


def _work(workspace: Workspace, portion: Portion) -> tuple[int, float, float]:
    with Detector.open(workspace) as detector:
        detector.warm()
        wall, cpu = time.perf_counter(), time.process_time()
        photos = sum(1 for _ in detector.backfill(portion))
        return photos, time.perf_counter() - wall, time.process_time() - cpu
