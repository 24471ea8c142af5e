"""The `retrain` command: trigger the DAG, and show each stage as it goes."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from copydetect.archive import Archive
from copydetect.cli import console
from copydetect.errors import CopydetectError
from copydetect.photos import list_photos
from copydetect.settings import Workspace
from pipelines.datasets.dataset import FEWEST
from pipelines.references import Request
from pipelines.request import names_a_folder, require_sense
from pipelines.servers.airflow import connect
from pipelines.servers.client import WAITING, AirflowClient, TaskState


def retrain(workspace: Workspace, parameters: Mapping[str, Any], export: Path | None = None) -> None:
    request = Request(**parameters)
    require_sense(request)
    if not workspace.settings.lifecycle.airflow_url:  # a remote Airflow's workers have folders of their own
        request = _checked(workspace, request)
    if export and export.exists() and not (export / "release.json").exists() and any(export.iterdir()):
        raise CopydetectError(f"{export} holds something other than a release: export to another folder.")
    with connect(workspace) as airflow:
        run = airflow.trigger("retrain", {name: getattr(request, name) for name in parameters})
        try:
            summaries = _follow(workspace, airflow, run)
        except KeyboardInterrupt:
            with suppress(CopydetectError):
                airflow.fail(run)
            raise
    console.say(summaries["gate"])
    if outcome := summaries.get("promote") or summaries.get("approve"):
        print(f"{outcome[0].upper()}{outcome[1:]}.")
    if export:
        if "promote" not in summaries and not summaries["gate"].startswith("Unchanged"):
            raise CopydetectError("Nothing was exported, since the candidate didn't go live.")
        _export(workspace, export)


def _checked(workspace: Workspace, request: Request) -> Request:
    """The request with absolute paths. What is plainly wrong with it is said now, rather than once Airflow is up."""
    if names_a_folder(request.start):
        if not Path(request.start).is_dir():
            raise CopydetectError(f"--start {request.start} is not champion, backbone, a version or a release folder.")
        request = replace(request, start=str(Path(request.start).resolve()))
    if request.dataset:
        from pipelines.datasets.registry import Registry

        Registry(workspace).require(request.dataset)
        return request
    if request.photos:
        with list_photos([Path(request.photos)]) as listing:
            photos, place, remedy = len(listing.entries), request.photos, "name a folder with more"
        request = replace(request, photos=str(Path(request.photos).resolve()))
    else:
        with Archive.open(workspace) as archive:
            photos, place, remedy = archive.records.count(), "The archive", "add more, or give --photos FOLDER"
    if photos < (fewest := sum(FEWEST.values())):
        raise CopydetectError(f"{place} holds {console.count(photos, 'photo')}, and training needs {fewest}: {remedy}.")
    return request


def _follow(workspace: Workspace, airflow: AirflowClient, run: str) -> dict[str, str]:
    """What each task had to say, by its name. Raises if one failed."""
    summaries, failure = {}, ""
    with console.progress(label="waiting for Airflow") as bar:
        for task in airflow.follow(run):
            name = task.task if task.shard < 0 else f"{task.task} {task.shard + 1}"
            if task.state == "running":
                bar.set_description(name)
            elif task.state == "success" and (summary := airflow.xcom(run, task, "summary")):
                summaries[task.task] = summary
                brief = summary.partition(":")[0].lower() if name == "gate" else summary  # its reasons come last
                console.note(f"{name:<9}{task.seconds:5.0f} s  {brief}")
            elif task.state == "up_for_retry":
                console.note(f"{name:<9}will be tried again: {airflow.xcom(run, task, 'error') or 'it was cut short'}")
            elif task.state == "failed":
                failure = failure or f"{name} failed: {_cause(workspace, airflow, run, task)}"
            elif task.state == WAITING:
                place = workspace.settings.lifecycle.airflow_url or "`copydetect up` serves it"
                summaries[task.task] = f"it waits for approval in Airflow's UI ({place})"
                return summaries
    if failure or airflow.request("GET", run)["state"] == "failed":
        raise CopydetectError(failure or "The run was stopped in Airflow: run this again to carry on.")
    return summaries


def _cause(workspace: Workspace, airflow: AirflowClient, run: str, task: TaskState) -> str:
    error = " ".join(str(airflow.xcom(run, task, "error") or "").split())
    return error or "its process was ended, perhaps for want of memory. Airflow's UI has its log."


def _export(workspace: Workspace, folder: Path) -> None:
    with Archive.open(workspace) as archive:
        live = archive.releases.live()
        assert live
        source = archive.releases.folder(live.release)
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    print(f"Release {live.release} is in {folder}.")
