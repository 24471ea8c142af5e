"""Whether a refusal's cost is bounded: the same run on an archive, and on one of ten times its size."""

import time
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from copydetect.errors import CopydetectError
from copydetect.photos import Entry
from pipelines.drills import throwaway
from pipelines.experiments.output import Report, ResultTable


def drill(entries: Sequence[Entry], arguments: Namespace) -> Report:
    """Both take a sample as large as the smaller archive, and no candidate reaches the gate's floor."""
    size, [shuffled] = arguments.size or len(entries) // 10, throwaway.shared_out(entries, 1)
    if 10 * size > len(entries):
        raise CopydetectError(f"A size of {size:,} needs {10 * size:,} photos, and there are {len(entries):,}.")
    settings = f"[lifecycle]\ndataset_photos = {size}\n[gate]\nmin_micro_ap = 1\n"
    rows: list[dict[str, Any]] = []
    for photos in (size, 10 * size):
        workspace = throwaway.begin(arguments.work / str(photos), shuffled[:photos], settings)
        start = time.perf_counter()
        run = throwaway.retrain(workspace, arguments.preset)
        rows.append({"photos": photos, "gate": run.tag("gate"), "seconds": time.perf_counter() - start})
    rows = [row | {"ratio": row["seconds"] / rows[0]["seconds"]} for row in rows]
    return Report({"preset": arguments.preset}, [ResultTable("runs", "`copydetect retrain`, from start to end", rows)])
