"""A drill's workspace, and the photos that it shares out."""

import subprocess
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from copydetect.augment.epid import write_epid
from copydetect.augment.epid_plan import token
from copydetect.cli.console import note, progress
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark, Evaluation, read_benchmark
from copydetect.evaluation.run import evaluate
from copydetect.photos import Entry
from copydetect.release import Release
from copydetect.settings import Workspace
from copydetect.training.corpus import Corpus, Example
from pipelines.tracking.runs import Run, Tracking


def shared_out(entries: Sequence[Entry], parts: int) -> list[list[Entry]]:
    """In a stable order that is no folder's, and with each customer, shoot and claim in one part."""
    found: list[list[Entry]] = [[] for _ in range(parts)]
    for entry in sorted(entries, key=lambda entry: token(_owner(entry))):
        found[int(token("part", _owner(entry)), 16) % parts].append(entry)
    return found


def _owner(entry: Entry) -> str:
    return entry.claim.customer or entry.shoot or entry.claim.claim or Path(entry.id).name


def begin(root: Path, entries: Sequence[Entry], settings: str = "") -> Workspace:
    """With the starter live, and these photos in its archive."""
    root.mkdir(parents=True)
    (root / "copydetect.toml").write_text(settings)
    note(f"Adding {len(entries):,} photos to {root}.")
    with Detector.open(workspace := Workspace.open(root)) as detector:
        deque(progress(detector.add(entries), total=len(entries), label="Adding"), maxlen=0)
    return workspace


def command(workspace: Workspace, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "pipelines.cli.main", f"--workspace={workspace.root}", *arguments]


def retrain(workspace: Workspace, preset: str) -> Run:
    if subprocess.run(command(workspace, "retrain", f"--preset={preset}"), stdout=sys.stderr).returncode:
        raise CopydetectError("The retraining failed, so there is nothing to measure.")
    return gated_run(workspace)


def gated_run(workspace: Workspace) -> Run:
    """The first that reached the gate."""
    tracking = Tracking(workspace)
    if not (runs := tracking.client.search_runs([tracking.experiment], "tags.gate LIKE '%'")):
        raise CopydetectError(f"No retraining reached the gate: `copydetect up` in {workspace.root} shows why.")
    return Run(tracking, runs[-1].info.run_id)


def hard_edits(entries: Sequence[Entry], arguments: Namespace) -> Benchmark:
    """The paper's Table 6."""
    corpus = Corpus(tuple(Example(Path(str(entry.source)), _owner(entry)) for entry in entries))
    folder = arguments.work / "hard-edits"
    write_epid(corpus, "difficult", folder, queries=arguments.queries, references=arguments.references)
    return read_benchmark(folder)


def answers(workspace: Workspace, releases: Sequence[Release], benchmark: Benchmark) -> list[Evaluation]:
    note(f"Checking {len(benchmark.queries):,} queries with each release.")
    return [evaluate(release, benchmark, threads=workspace.settings.detection.threads) for release in releases]
