"""The Airflow that is embedded in a workspace: its home, its settings and its three processes."""

import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout

from copydetect.cli import console
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.servers.client import AirflowClient
from pipelines.servers.processes import HOST, Processes, free_port

# A wheel has the DAGs inside this package, and a checkout beside it.
DAGS = next(folder for parent in Path(__file__).parents[1:3] if (folder := parent / "dags").is_dir())
USER = "admin"
AIRFLOW = [sys.executable, "-m", "airflow"]
_WARM_AIRFLOW = [sys.executable, "-m", "pipelines.servers.warm_airflow"]


class EmbeddedAirflow:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.home = workspace.var / "airflow"
        # Its database and its secrets are for the owner alone.
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(self.home / "servers.lock")
        self._address = self.home / "address"

    @property
    def password(self) -> str:
        return self._secret("password", 12)

    def running(self) -> AirflowClient | None:
        """The Airflow that another command has started in this workspace, if there is one."""
        try:
            with self._lock.acquire(blocking=False):
                return None
        except Timeout:
            if not self._address.exists():
                raise CopydetectError("Airflow is still starting in this workspace: try again in a moment.") from None
            return AirflowClient(self._address.read_text(), USER, self.password)

    @contextmanager
    def claimed(self) -> Iterator[Processes]:
        """The right to run the workspace's servers, for the length of the block."""
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise CopydetectError(
                f"Airflow already runs in {self.workspace.root}, under `copydetect up` or `retrain`: stop that first."
            ) from None
        try:
            self._address.unlink(missing_ok=True)
            with Processes(self.workspace.var / "logs") as processes:
                yield processes
        finally:
            self._address.unlink(missing_ok=True)
            self._lock.release()

    def start(self, processes: Processes, port: int, *, schedules: bool) -> str:
        """Returns its address, once it answers. Without `schedules` it runs only what is triggered."""
        url = f"http://{HOST}:{port}"
        (self.home / "passwords.json").touch(mode=0o600)
        (self.home / "passwords.json").write_text(json.dumps({USER: self.password}))
        environment = self.environment(url, schedules=schedules)
        migrated = self.home / f"migrated-to-{metadata.version('apache-airflow')}"
        if not migrated.exists() or not (self.home / "airflow.db").exists():
            processes.run("airflow-migrate", [*AIRFLOW, "db", "migrate"], environment)
            migrated.touch()
        processes.start("airflow-api", [*AIRFLOW, "api-server", "--host", HOST, "--port", str(port)], environment)
        processes.run("airflow-dags", [*AIRFLOW, "dags", "reserialize"], environment)
        processes.wait_for("airflow-api", f"{url}/api/v2/monitor/health")
        AirflowClient(url, USER, self.password).fail_abandoned_runs(queued_too=not schedules)
        # Warm only while a command waits: under `up`, the libraries would fill memory all day.
        scheduler = _WARM_AIRFLOW if sys.platform == "linux" and not schedules else AIRFLOW
        processes.start("airflow-scheduler", [*scheduler, "scheduler", "--skip-serve-logs"], environment)
        if schedules:
            processes.start("airflow-dag-processor", [*AIRFLOW, "dag-processor"], environment)
        self._address.write_text(url)
        return url

    def environment(self, url: str, *, schedules: bool) -> dict[str, str]:
        settings = {
            "CORE__DAGS_FOLDER": DAGS,
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__PARALLELISM": 2,
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__ALLOWED_DESERIALIZATION_CLASSES": "airflow.* pipelines.references.*",
            "CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": self.home / "passwords.json",
            "API__BASE_URL": url,
            "API__SECRET_KEY": self._secret("secret-key", 32),
            "API_AUTH__JWT_SECRET": self._secret("jwt-secret", 32),
            "SCHEDULER__USE_JOB_SCHEDULE": schedules,
            "DAG_PROCESSOR__PARSING_PROCESSES": 1,
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 600,
            "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": 180,
            "CORE__DAGBAG_IMPORT_TIMEOUT": 120,
        }
        # Settings meant for some other Airflow, such as the address of its database, must not reach this one.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("AIRFLOW")}
        return {
            **inherited,
            **{f"AIRFLOW__{key}": str(value) for key, value in settings.items()},
            "AIRFLOW_HOME": str(self.home),
            "COPYDETECT_WORKSPACE": str(self.workspace.root),
            "no_proxy": ",".join(filter(None, [os.environ.get("no_proxy"), HOST])),
        }

    def _secret(self, name: str, size: int) -> str:
        file = self.home / name
        if not file.exists():
            file.touch(mode=0o600)
            file.write_text(secrets.token_hex(size))
        return file.read_text()


@contextmanager
def connect(workspace: Workspace) -> Iterator[AirflowClient]:
    """The workspace's Airflow: the remote one, the one under `up`, or else one that lasts as long as the block."""
    if url := workspace.settings.lifecycle.airflow_url:
        if not (password := os.environ.get("AIRFLOW_PASSWORD")):
            raise CopydetectError(f"Set AIRFLOW_PASSWORD, and AIRFLOW_USER unless it is {USER}, to log in to {url}.")
        yield AirflowClient(url, os.environ.get("AIRFLOW_USER", USER), password)
        return
    airflow = EmbeddedAirflow(workspace)
    # One command at a time: the first would take its Airflow away from under the second.
    turn = FileLock(airflow.home / "command.lock")
    try:
        turn.acquire(blocking=False)
    except Timeout:
        raise CopydetectError(f"Another lifecycle command is running in {workspace.root}: wait for it.") from None
    try:
        if client := airflow.running():
            yield client
        else:
            with airflow.claimed() as processes:
                console.note("Starting Airflow.")
                url = airflow.start(processes, free_port(), schedules=False)
                yield AirflowClient(url, USER, airflow.password, watch=processes.check)
    finally:
        turn.release()
