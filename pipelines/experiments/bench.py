"""`copydetect bench`: speed beside two baselines and as the archive grows, and the paper's Table 5."""

import math
import os
import re
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from datetime import UTC, datetime
from multiprocessing import get_context

from copydetect.cli.console import note
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark
from copydetect.matching.weights import missing
from pipelines.experiments import contenders, workloads
from pipelines.experiments.backfilling import backfilling
from pipelines.experiments.data import open_benchmark, open_release
from pipelines.experiments.output import Report, ResultTable
from pipelines.experiments.pages import pages
from pipelines.experiments.pair_figures import pair_figures
from pipelines.experiments.scale import scale
from pipelines.experiments.table5 import SIZE, draw_pairs, table5
from pipelines.experiments.tenfold import tenfold
from pipelines.experiments.variants import MATCHERS
from pipelines.experiments.vectors import vectors
from pipelines.experiments.writers import writers
from pipelines.tracking.runs import Run, open_run

_FEWEST_CLAIMS = 2  # one for the batch, and one alone
_WITHOUT_PHOTOS, _NONE = {"pages", "writers"}, ("synthetic", Benchmark({}, (), frozenset()))


def command(arguments: Namespace) -> int:
    workspace, release = open_release(arguments)
    weights, tables, pictures = workspace.settings.detection.matcher_weights, [], {}
    photos = open_benchmark(workspace, arguments) if set(arguments.parts) - _WITHOUT_PHOTOS else nullcontext(_NONE)
    with (
        photos as (name, benchmark),
        open_run(workspace, f"bench {datetime.now(UTC).isoformat(timespec='milliseconds')}") as run,
    ):
        if "steps" in arguments.parts:
            tables += _side_by_side(
                contenders.Setup(workspace, release.folder, arguments.dinov2), benchmark, arguments.claims
            )
        if "table5" in arguments.parts:
            rows = table5(release, draw_pairs(benchmark, arguments.pairs), weights)
            tables.append(
                ResultTable("table_5", f"Table 5: the mean of {arguments.pairs} pairs at {SIZE[0]} × {SIZE[1]}", rows)
            )
            pictures = pair_figures(release, [name for name in MATCHERS if not missing(name, weights)], benchmark)
        if "scale" in arguments.parts:
            tables.append(scale(release, benchmark, arguments.claims, arguments.archive))
        if "tenfold" in arguments.parts:
            tables.append(tenfold(release.folder, benchmark))
        if "vectors" in arguments.parts:
            tables.append(vectors(release, benchmark, arguments.archive))
        if "backfill" in arguments.parts:
            tables.append(backfilling(release, benchmark, arguments.claims))
        if "pages" in arguments.parts:
            tables.append(pages(arguments.archive, arguments.database))
        if "writers" in arguments.parts:
            tables.append(writers(arguments.claims, arguments.database))
        about = {
            "release": release.id,
            "data": name,
            "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
            "device": str(release.encoder.device),
            "precision": str(release.encoder.precision).removeprefix("torch."),
            "mlflow_run": run.id,
        }
        report = Report(about, tables, pictures)
        report.show(arguments)
        _log(run, report)
    return 0


def _side_by_side(setup: contenders.Setup, benchmark: Benchmark, claims: int) -> list[ResultTable]:
    archive, stream = workloads.stream_of(benchmark, claims)
    if len(stream) < _FEWEST_CLAIMS:
        raise CopydetectError("The stream needs at least two claims and four references: give a larger benchmark.")
    measured = {}
    for name in contenders.NAMES:
        note(f"Timing {name}")
        # A process each, so that none inherits another's memory, threads or warm caches.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            try:
                job = pool.submit(workloads.measure, name, setup, benchmark, claims)
                measured[name] = job.result()
            except contenders.Absent as reason:
                note(f"The baseline {name} is left out: {reason}")
    titles = {
        "benchmark": f"Add {len(benchmark.references):,} references, then check {len(benchmark.queries):,} queries",
        "stream": f"A stream of {len(stream):,} claims, one in twenty reused, on an archive of {len(archive):,}",
    }
    tables = []
    for workload, title in titles.items():
        columns = {name: measured[name][workload] if name in measured else {} for name in contenders.NAMES}
        figures = dict.fromkeys(figure for column in columns.values() for figure in column)
        rows = [
            {"figure": figure} | {name: column.get(figure) for name, column in columns.items()} for figure in figures
        ]
        tables.append(ResultTable(workload, title, rows))
    return tables


def _log(run: Run, report: Report) -> None:
    metrics = {
        re.sub(r"[^\w.]+", "_", f"{table.name}.{next(iter(row.values()))}.{column}"): value
        for table in report.tables
        for row in table.rows
        for column, value in row.items()
        if isinstance(value, float) and math.isfinite(value)
    }
    run.log(params=report.about, metrics=metrics)
    with run.tracking.scratch() as folder:
        report.save(folder)
        run.keep(folder, "bench")
