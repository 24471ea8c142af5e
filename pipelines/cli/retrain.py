"""The `retrain` command: trigger the DAG, and show each stage as it goes."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from copydetect import layout
from copydetect.archive import Archive
from copydetect.cli import console
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.references import Request
from pipelines.request import names_a_folder, require_sense
from pipelines.servers.airflow import connect
from pipelines.servers.client import WAITING, AirflowClient, TaskState
from pipelines.stages.check import check

_QUIET_SECONDS = 60


def retrain(workspace: Workspace, parameters: Mapping[str, Any], export: Path | None = None) -> None:
    request = Request(**parameters)
    require_sense(request)
    if not workspace.settings.lifecycle.airflow_url:  # a remote Airflow's workers have folders of their own
        check(workspace, request := _absolute(request))
    if export and export.exists() and not (export / layout.RELEASE).exists() and any(export.iterdir()):
        raise CopydetectError(f"{export} holds something other than a release: export to another folder.")
    with connect(workspace) as airflow:
        if airflow.waits_for_a_person("retrain"):
            _wait_for_its_turn(airflow)
        run = airflow.trigger("retrain", {name: getattr(request, name) for name in parameters})
        try:
            summaries = _follow(workspace, airflow, run)
        except KeyboardInterrupt:
            with suppress(CopydetectError):
                airflow.fail(run, "Stopped with Ctrl-C.")
            raise
    console.say(summaries.get("replay") or summaries["gate"])
    if outcome := summaries.get("promote") or summaries.get("approve"):
        print(f"{outcome[0].upper()}{outcome[1:]}.")
    if export:
        if "promote" not in summaries and not summaries["gate"].startswith("Unchanged"):
            raise CopydetectError("Nothing was exported, since the candidate didn't go live.")
        _export(workspace, export)


def _wait_for_its_turn(airflow: AirflowClient) -> None:
    earlier = "An earlier retraining waits for approval"
    if airflow.lasts_one_command:
        raise CopydetectError(f"{earlier}: start `copydetect up`, and approve or reject it in Airflow's UI.")
    console.note(f"{earlier} at {airflow.url}, and this one starts once that is decided.")


def _absolute(request: Request) -> Request:
    """On the command line a path starts at the current folder, and in Airflow at the workspace."""
    if names_a_folder(request.start) and Path(request.start).is_dir():
        request = replace(request, start=str(Path(request.start).resolve()))
    return replace(request, photos=str(Path(request.photos).resolve())) if request.photos else request


def _follow(workspace: Workspace, airflow: AirflowClient, run: str) -> dict[str, str]:
    """What each task had to say, by its name. Raises if one failed."""
    summaries, failure = {}, ""
    with console.progress(label="waiting for Airflow") as bar:
        for task in airflow.follow(run, remind=_QUIET_SECONDS):
            name = task.task if task.shard < 0 else f"{task.task} {task.shard + 1}"
            if task.state == "running":
                bar.set_description(name)
                if bar.disable and task.seconds >= _QUIET_SECONDS:  # piped, so there is no bar to watch
                    console.note(f"{name:<9}{task.seconds:5.0f} s  {airflow.xcom(run, task, 'progress') or 'running'}")
            elif task.state == "success" and (summary := airflow.xcom(run, task, "summary")):
                summaries[task.task] = summary
                brief = airflow.xcom(run, task, "outcome") or summary  # the gate's reasons come last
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
