"""Time and memory of the work that grows with the photos: on a benchmark's references, and on a tenth of them."""

import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from copydetect.augment.epid import KINDS, write_epid
from copydetect.cli.console import note
from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark
from copydetect.photos import list_photos
from copydetect.settings import Workspace
from copydetect.training.corpus import Corpus, Example
from pipelines.experiments.output import ResultTable
from pipelines.experiments.stopwatch import peak_memory
from pipelines.experiments.workloads import Figures
from pipelines.stages.snapshot import snapshot

_FEWEST = 40  # a tenth of them must make a test set


def _add(detector: Detector, workspace: Workspace, photos: Path) -> None:
    with list_photos([photos]) as listing:
        for _ in detector.add(listing.entries):
            pass


def _scan(detector: Detector, workspace: Workspace, photos: Path) -> None:
    with list_photos([photos]) as listing, Detector.temporary(detector.release) as scratch:
        scratch.scan(listing.entries)


def _snapshot(detector: Detector, workspace: Workspace, photos: Path) -> None:
    snapshot(workspace, photos)


def _generate(detector: Detector, workspace: Workspace, photos: Path) -> None:
    """Without the caps that a preset puts on a test set."""
    corpus = Corpus(tuple(Example(path, path.name) for path in sorted(photos.iterdir())))
    for kind in KINDS:
        write_epid(corpus, kind, workspace.root / kind, queries=len(corpus.examples), references=len(corpus.examples))


Work = Callable[[Detector, Workspace, Path], None]
_WORK: dict[str, Work] = {"add": _add, "scan": _scan, "snapshot": _snapshot, "generate": _generate}


def tenfold(release: Path, benchmark: Benchmark) -> ResultTable:
    if len(benchmark.references) < _FEWEST:
        raise CopydetectError(f"The part tenfold needs at least {_FEWEST} references: give a larger benchmark.")
    references = [benchmark.references[name] for name in sorted(benchmark.references)]
    shuffled = [references[number] for number in np.random.default_rng(0).permutation(len(references))]
    tenth = len(shuffled) // 10
    rows: list[dict[str, Any]] = []
    for name, work in _WORK.items():
        note(f"Timing {name}")
        few, many = (_apart(work, release, shuffled[:count]) for count in (tenth, 10 * tenth))
        sizes = {f"{size}_{figure}": own[figure] for figure in few for size, own in (("few", few), ("many", many))}
        rows.append({"work": name, "times_as_long": many["seconds"] / few["seconds"], **sizes})
    return ResultTable("tenfold", f"{tenth:,} photos, and {10 * tenth:,}", rows)


def _apart(work: Work, release: Path, files: list[Path]) -> Figures:
    """In a process and a workspace of its own, so that it inherits no memory and no warm caches."""
    with (
        tempfile.TemporaryDirectory(prefix="copydetect-") as folder,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        (photos := Path(folder, "photos")).mkdir()
        for number, file in enumerate(files):
            shutil.copyfile(file, photos / f"{number}{file.suffix}")
        return pool.submit(_measured, work, release, photos).result()


def _measured(work: Work, release: Path, photos: Path) -> Figures:
    workspace, memory = Workspace.open(photos.parent), Figures()
    with Detector.open(workspace) as detector:
        detector.make_live(load_release(workspace.settings, release))
        detector.warm()
        with peak_memory(memory):
            start = time.perf_counter()
            work(detector, workspace, photos)
            seconds = time.perf_counter() - start
    return {"seconds": seconds} | memory
