"""The `run` command: the whole product on one folder, from the lifecycle to a report of reused photos."""

import argparse
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from copydetect import cli
from copydetect.cli import console, outputs
from copydetect.settings import Workspace
from pipelines.cli.first_look import PHOTOS, first_look
from pipelines.cli.retrain import retrain
from pipelines.references import Request
from pipelines.stages.check import check
from pipelines.tracking.code import ROOT


def run(workspace: Workspace, folder: Path | None, parameters: Mapping[str, Any]) -> int:
    if not folder:
        folder = sample(workspace)
        console.note(f"Using the sample in {folder}: synthetic claims, drawn by the project's code.")
    check(workspace, Request(**parameters, photos=str(folder.resolve())))
    with ThreadPoolExecutor(1) as pool:  # Airflow's start leaves a core idle
        shown = pool.submit(_show_first_look, workspace, folder)
        retrain(workspace, {**parameters, "photos": str(folder)})
    shown.result()

    console.note("Checking each photo against those before it, with the live release:")
    report, table = workspace.var / "report.html", workspace.var / "found.csv"
    parser = argparse.ArgumentParser()
    cli.register(parser.add_subparsers())
    arguments = parser.parse_args(["check", "--add", f"--csv={table}", f"--report={report}", "--", str(folder)])
    arguments.workspace = workspace.root
    status: int = arguments.run(arguments)
    print(
        "\nWhere to look next:\n"
        f"  {report}  the matches, with their evidence\n"
        "  copydetect up  the review queue, the run in Airflow, and the gate's report in MLflow\n"
        "  copydetect check PHOTO  whether a photo matches any of these"
    )
    return status


def _show_first_look(workspace: Workspace, folder: Path) -> None:
    links = list(first_look(workspace, folder))
    console.note(f"A first look, at the likeliest pairs among up to {PHOTOS} photos:")
    for link in links:
        console.say(outputs.line(link))


def sample(workspace: Workspace) -> Path:
    """The checkout's sample, pulled with DVC. An installed package has no checkout, and draws the same photos."""
    if (ROOT / "data.dvc").exists() and (ROOT / ".git").exists():
        from dvc.repo import Repo

        from pipelines.datasets.remote import naming_dvc

        with naming_dvc("of the sample"), Repo(str(ROOT)) as dvc:
            dvc.pull()
        folder = ROOT / "data"
    else:
        from copydetect.augment.sample import write_sample

        write_sample(folder := workspace.var / "sample")
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
