"""Whether reviews teach: after some rejections of one kind of pair, the monitor's refit flags fewer of that kind."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2
import httpx
import numpy as np
from PIL import Image

from copydetect.api import release_in
from copydetect.archive import Archive, Role
from copydetect.augment import goods, staging
from copydetect.cli.console import note
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.evaluation import Benchmark, Query
from copydetect.photos import Claim, Entry, decode
from copydetect.settings import Workspace
from pipelines.drills import throwaway
from pipelines.experiments.output import Report, ResultTable
from pipelines.servers.airflow import connect
from pipelines.servers.client import AirflowClient
from pipelines.servers.processes import HOST, Processes, free_port

_ARCHIVE = 1000  # photos besides the planted ones
_SETTINGS = """
[monitor]
new_reviews = {}
max_drift = 1  # planted photos are drift, which would call for training
min_recall = 0
[service]
port = {}
[lifecycle]
airflow_port = {}
mlflow_port = {}
"""


def drill(entries: Sequence[Entry], arguments: Namespace) -> Report:
    own, grounds, other = throwaway.shared_out(entries, 3)
    settings = _SETTINGS.format(arguments.pairs, free_port(), free_port(), free_port())
    workspace = throwaway.begin(arguments.work, own[:_ARCHIVE], settings)
    pairs, starter = _planted(grounds, arguments.work / "planted"), release_in(workspace)
    fresh = list(islice(pairs, min(2 * arguments.pairs, len(grounds) // 3)))
    if len(flagged := list(islice(_flagged(workspace, pairs), arguments.pairs))) < arguments.pairs:
        raise CopydetectError(f"The starter flags only {len(flagged)} of the planted pairs: give more photos.")
    _reject_and_wait(workspace, flagged)

    releases, outcome = (starter, release_in(workspace)), throwaway.gated_run(workspace).tag("gate")
    queries = tuple(Query(second.stem, second, "planted") for _, second in fresh)
    planted = Benchmark({first.stem: first for first, _ in fresh}, queries, frozenset())
    rows = []
    for name, benchmark, figure in (
        ("new planted pairs flagged", planted, "accused"),
        ("hard edits caught", throwaway.hard_edits(other, arguments), "caught"),
    ):
        before, after = (getattr(side.figures(), figure) for side in throwaway.answers(workspace, releases, benchmark))
        rows.append({"measure": name, "starter": before, "live": after})
    about = {"rejected": len(flagged), "gate": outcome, "starter": starter.id, "live": releases[1].id}
    return Report(about, [ResultTable("reviews", "Before and after", rows)])


def _planted(grounds: Sequence[Entry], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Two different small parcels on one spot, as at a depot's counter. Each photo is the ground of one pair."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for number, entry in enumerate(grounds):
        ground = cv2.resize(decode(entry.source).pixels, (staging.SIDE, staging.SIDE), interpolation=cv2.INTER_CUBIC)
        placing = staging.Placing((0, 0), rng.uniform(0.05, 0.08), rng.normal(0, 0.3), least_view=0.8)
        paths = folder / f"{number}a.jpg", folder / f"{number}b.jpg"
        for path in paths:
            parcel = goods.printed_face(rng.integers(256, size=(4, 4, 3), dtype=np.uint8), rng)
            Image.fromarray(staging.shoot(ground, parcel, placing.nudged(rng, 0.03), rng)).save(path, quality=85)
        yield paths


def _flagged(workspace: Workspace, pairs: Iterator[tuple[Path, Path]]) -> Iterator[int]:
    """Submits each pair as two customers' claims, and yields the match's id if it is flagged."""
    with Detector.open(workspace) as detector:
        for paths in pairs:
            claims = [Entry(path.name, path, Claim(path.stem, f"customer {path.stem}")) for path in paths]
            _, second = detector.check(claims, add=True)
            yield from (match.id for match in second.matches if match.id and match.reference.name == paths[0].name)


def _reject_and_wait(workspace: Workspace, matches: Sequence[int]) -> None:
    """Under `copydetect up`: the rejections through the API, a run of `monitor`, and the refit that it calls for."""
    with Archive.open(workspace) as archive:
        headers = {"Authorization": f"Bearer {archive.tokens.create('drill', Role.REVIEW)}"}
    service = f"http://{HOST}:{workspace.settings.service.port}"
    with Processes(workspace.root / "drill-logs") as processes:
        note("Starting Airflow, MLflow and the service.")
        processes.start("up", throwaway.command(workspace, "up"), os.environ)
        processes.wait_for("up", f"{service}/healthz")
        rejection = {"decision": "rejected", "matches": [{"id": id} for id in matches]}
        httpx.post(f"{service}/v1/reviews", json=rejection, headers=headers, trust_env=False).raise_for_status()
        while "Ctrl-C" not in processes.log("up").read_text():
            processes.check()
            time.sleep(1)
        with connect(workspace) as airflow:
            monitor = next(airflow.runs("monitor"), None) or airflow.trigger("monitor", {})
            if _followed(airflow, monitor).get("call_for_retraining") != "success":
                raise CopydetectError(
                    f"The monitor called for no refit: `copydetect up` in {workspace.root} shows why."
                )
            while not (refit := next(airflow.runs("retrain"), None)):
                processes.check()
                time.sleep(1)
            _followed(airflow, refit)


def _followed(airflow: AirflowClient, run: str) -> dict[str, str]:
    """The state in which each task ended."""
    states = {}
    for task in airflow.follow(run):
        states[task.task] = task.state
        if task.state in ("success", "failed"):
            note(f"{task.task:<9}{task.seconds:5.0f} s  {airflow.xcom(run, task, 'summary') or task.state}")
    return states
