"""Search alone, for real copies of real photos among millions of synthetic vectors."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from more_itertools import chunked
from threadpoolctl import threadpool_limits

from copydetect.cli.console import note, progress
from copydetect.detector.candidates import CANDIDATES, search_views
from copydetect.embedding import Description
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark
from copydetect.evaluation.proportion import Proportion
from copydetect.index import Batch, Index, build_shard, training_size
from copydetect.photos import decode
from copydetect.release import Release
from copydetect.settings.stores import IndexSettings
from pipelines.experiments.filler import drawn_like
from pipelines.experiments.output import ResultTable
from pipelines.experiments.workloads import Figures

Copy = tuple[Description, int]  # a query, and its source's id
_JOINED = 16  # of the filler's batches


def vectors(release: Release, benchmark: Benchmark, size: int) -> ResultTable:
    """One shard of a tenth of `size` vectors, and one of all. Each synthetic vector counts as a photo."""
    ids, sources = {name: id for id, name in enumerate(benchmark.references)}, dict(sorted(benchmark.truth))
    photos = [release.describe([decode(path)])[0] for path in progress(benchmark.references.values(), label="Photos")]
    reused = [query for query in benchmark.queries if sources.get(query.id) in ids]
    copies = [(release.describe([decode(one.path)], True)[0], ids[sources[one.id]]) for one in progress(reused)]
    copies = [(query, source) for query, source in copies if query.sufficient and photos[source].sufficient]
    # Not the sources, which would each lie at the heart of a cluster.
    copied = {source for _, source in copies}
    parents = [photo.vectors[0] for id, photo in enumerate(photos) if photo.sufficient and id not in copied]
    if not copies or len(parents) < 2:
        raise CopydetectError("The part vectors needs reused queries, and references that are no query's source.")
    small, large = (_measured(photos, np.stack(parents), copies, count) for count in (size // 10, size))
    rows = [{"figure": name, "tenth": small[name], "all": large[name]} for name in large]
    rows.append({"figure": "times_as_long", "all": large["cpu_p50_ms"] / small["cpu_p50_ms"]})
    return ResultTable("vectors", f"Search on one core, for {len(copies)} edited copies among synthetic vectors", rows)


def _measured(photos: Sequence[Description], parents: np.ndarray, copies: Sequence[Copy], count: int) -> Figures:
    note(f"Building a shard of {count:,} vectors")
    real, rng = Batch.of(enumerate(photo.indexed for photo in photos)), np.random.default_rng(0)
    drawn = max(0, count - len(real.ids))
    sample = np.concatenate([parents, *drawn_like(parents, training_size(drawn), rng)])
    exact = _Exact(photos, copies)

    def batches() -> Iterator[Batch]:
        exact.meet(real)
        yield real
        first = len(photos)
        for some in map(np.concatenate, chunked(drawn_like(parents, drawn, rng), _JOINED)):
            exact.meet(batch := Batch(np.arange(first, first := first + len(some)), some))
            yield batch

    with tempfile.TemporaryDirectory(prefix="copydetect-") as folder:
        build_shard(file := Path(folder, "shard"), batches(), sample, IndexSettings().recall)
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # so that the memory is the index's alone
            figures, memory, found = pool.submit(_searched, file, copies).result()
        total, within = len(real.ids) + drawn, exact.ahead < CANDIDATES
        return {
            "vectors": total,
            **figures,
            "sources_in_exact_top_ten": Proportion(int(within.sum()), len(copies)),
            "of_those_found": Proportion(int(found[within].sum()), int(within.sum())),
            "memory_bytes_a_vector": memory / total,
            "file_bytes_a_vector": file.stat().st_size / total,
        }


class _Exact:
    """Counts the photos that exact search would put `ahead` of each query's source, until they are too many."""

    def __init__(self, photos: Sequence[Description], copies: Sequence[Copy]) -> None:
        self._probes = [query.probes for query, _ in copies]
        self._own = np.array([(query.probes @ photos[source].indexed.T).max() for query, source in copies]) + 1e-4
        self.ahead = np.zeros(len(copies), int)

    def meet(self, batch: Batch) -> None:
        if len(open_ := np.flatnonzero(self.ahead < CANDIDATES)):
            probes = [self._probes[number] for number in open_]
            scores = np.split(np.concatenate(probes) @ batch.vectors.T, np.cumsum(list(map(len, probes))))
            for number, own in zip(open_, scores, strict=False):
                self.ahead[number] += len(np.unique(batch.ids[own.max(0) > self._own[number]]))


def _searched(file: Path, copies: Sequence[Copy]) -> tuple[Figures, int, np.ndarray]:
    """The times, the bytes that the open index takes, and for each copy whether its source was found."""
    Index()  # loads FAISS
    before = psutil.Process().memory_info().rss
    index = Index([file])
    memory, figures = psutil.Process().memory_info().rss - before, Figures()
    with threadpool_limits(1):
        if hasattr(os, "posix_fadvise"):
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            figures["from_disk_p50_ms"] = float(np.median([_timed(index, *copy)[0] for copy in copies]))
        wall, cpu, found = map(np.array, zip(*(_timed(index, *copy) for copy in copies), strict=True))
    times = {"p50_ms": np.median(wall), "cpu_p50_ms": np.median(cpu), "cpu_p95_ms": np.percentile(cpu, 95)}
    return {name: float(time) for name, time in times.items()} | figures, memory, found


def _timed(index: Index, query: Description, source: int) -> tuple[float, float, bool]:
    wall, cpu = time.perf_counter(), time.process_time()
    found, _ = search_views(index, query)
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu), source in found
