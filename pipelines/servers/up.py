"""The `up` command: Airflow, MLflow and the service on this machine, until Ctrl-C."""

import os
import sys
import time
from contextlib import suppress

from copydetect.archive import Archive, Role
from copydetect.cli import console
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.servers.airflow import USER, EmbeddedAirflow
from pipelines.servers.processes import HOST, Processes, require_free
from pipelines.tracking.champion import follow_alias
from pipelines.tracking.runs import Tracking, database, naming_mlflow, tracking_uri


def up(workspace: Workspace) -> None:
    settings, airflow = workspace.settings, EmbeddedAirflow(workspace)
    lifecycle = settings.lifecycle
    if lifecycle.airflow_url:
        raise CopydetectError(f"This workspace's Airflow is at {lifecycle.airflow_url}: `copydetect serve` is enough.")
    with suppress(KeyboardInterrupt), airflow.claimed() as processes:
        airflow_port = require_free(lifecycle.airflow_port, "lifecycle.airflow_port")
        service_port = require_free(settings.service.port, "service.port")
        if not lifecycle.mlflow_url:
            require_free(lifecycle.mlflow_port, "lifecycle.mlflow_port")
        console.note("Starting Airflow, MLflow and the service.")
        try:
            follow_alias(workspace, console.note)
        except CopydetectError as error:  # the UIs are where one puts it right
            console.note(str(error))
        login = _service_login(workspace)
        service = [sys.executable, "-m", "pipelines.cli.main", "serve", f"--host={HOST}", f"--port={service_port}"]
        processes.start("service", [*service, f"--workspace={workspace.root}"], os.environ)
        mlflow = lifecycle.mlflow_link or lifecycle.mlflow_url or _start_mlflow(workspace, processes)
        airflow_url = airflow.start(processes, airflow_port, schedules=True)
        processes.wait_for("service", f"http://{HOST}:{service_port}/healthz")
        if not lifecycle.mlflow_url:
            processes.wait_for("mlflow", f"{mlflow}/health")
        print(
            f"Airflow  {airflow_url}/dags/retrain  log in as {USER}, password {airflow.password}\n"
            f"MLflow   {_runs_page(workspace, mlflow)}\n"
            f"Review   http://{HOST}:{service_port}  {login}\n"
            f"Logs are in {processes.logs}. Ctrl-C stops everything.",
            flush=True,
        )
        while True:
            processes.check()
            time.sleep(1)


def _runs_page(workspace: Workspace, mlflow: str) -> str:
    with suppress(CopydetectError), naming_mlflow(workspace):  # a remote MLflow may be down
        return Tracking(workspace).runs_page
    return mlflow


def _service_login(workspace: Workspace) -> str:
    with Archive.open(workspace) as archive:
        if archive.tokens.all():
            return "log in with a token: `copydetect token create NAME --role review` makes one"
        return f"log in with this token, shown only now: {archive.tokens.create('admin', Role.ADMIN)}"


def _start_mlflow(workspace: Workspace, processes: Processes) -> str:
    port = workspace.settings.lifecycle.mlflow_port
    options = {
        "host": HOST,
        "port": port,
        "workers": 1,
        "backend-store-uri": tracking_uri(workspace),
        "default-artifact-root": database(workspace).parent / "artifacts",
    }
    command = [sys.executable, "-m", "mlflow", "server", "--no-serve-artifacts"]
    # Its job runner, which we have no use for, takes 2 GB.
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    processes.start("mlflow", [*command, *(f"--{name}={value}" for name, value in options.items())], environment)
    return f"http://{HOST}:{port}"
