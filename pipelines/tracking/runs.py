"""MLflow's side of a workspace: its runs, and the folders that are kept with them."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_MAX_RETRIES
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis
from requests import RequestException

from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from copydetect.storage import Unavailable
from pipelines.datasets.git import without_credentials
from pipelines.references import Artifact

EXPERIMENT = "copydetect"
_FOLDERS_KEPT = 24
_PATIENT_RETRIES = 7  # MLflow's own default: about four minutes


def fingerprint(*ingredients: object) -> str:
    return hashlib.sha256(json.dumps(ingredients, sort_keys=True).encode()).hexdigest()[:24]


def database(workspace: Workspace) -> Path:
    return workspace.root / "mlruns" / "mlflow.db"


def tracking_uri(workspace: Workspace) -> str:
    return workspace.settings.lifecycle.mlflow_url or f"sqlite:///{database(workspace)}"


def wait_out_outages() -> None:
    """For a task's process, and those that it starts: hours of work shouldn't end with a restart of MLflow."""
    setting = MLFLOW_HTTP_REQUEST_MAX_RETRIES
    setting.set(max(setting.get(), _PATIENT_RETRIES))


@contextmanager
def naming_mlflow(workspace: Workspace) -> Iterator[None]:
    """Turn MLflow's failures within the block into one line that says where MLflow is."""
    try:
        yield
    except (MlflowException, RequestException) as error:  # uploads and downloads raise the latter
        cause = " ".join(str(error).split())[:300]
        raise Unavailable(without_credentials(f"MLflow at {tracking_uri(workspace)} failed: {cause}")) from error


class Tracking:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.uri = tracking_uri(workspace)
        self._remote = workspace.settings.lifecycle.mlflow_url
        self._cache = workspace.var / "cache" / "artifacts"
        self._cache.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._cache.with_suffix(".lock"))
        if not self._remote:
            database(workspace).parent.mkdir(exist_ok=True)
        with self._lock:  # the first client creates the tables
            self.client = MlflowClient(self.uri, self.uri)
            self.experiment = self.experiment_id(EXPERIMENT)

    def experiment_id(self, name: str) -> str:
        if experiment := self.client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":
                raise CopydetectError(f"MLflow's experiment {name} was deleted: `mlflow experiments restore` it.")
            return str(experiment.experiment_id)
        location = None if self._remote else str(database(self.workspace).parent / "artifacts")
        return self.client.create_experiment(name, location)

    def run(self, name: str, title: str = "") -> "Run":
        """The run of this name, begun if it is new: each task of a DAG run finds the same one."""
        key = fingerprint(name)
        found = self.tagged("run.key", key)
        if found:
            return Run(self, found[0])
        begun = self.client.create_run(self.experiment, run_name=title or name, tags={"run.key": key})
        return Run(self, begun.info.run_id)

    def tagged(self, tag: str, value: str, *, deleted_too: bool = False) -> list[str]:
        """The runs with this tag, newest first. The value is one of our own, and free of quotes."""
        runs: list[str] = []
        token, view = None, ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        while True:
            page = self.client.search_runs([self.experiment], f"tags.`{tag}` = '{value}'", view, page_token=token)
            runs += [run.info.run_id for run in page]
            if not (token := page.token):
                return runs

    def fetch(self, artifact: Artifact) -> Path:
        """The folder on this machine."""
        place = self._cache / fingerprint(artifact.run, artifact.path, artifact.key)
        with self._lock:
            if not place.exists():
                with self.scratch() as folder:
                    self.download(artifact, folder).rename(place)
                for unused in sorted(self._cache.glob("[0-9a-f]*"), key=os.path.getmtime)[:-_FOLDERS_KEPT]:
                    shutil.rmtree(unused)
            place.touch()
        return place

    def download(self, artifact: Artifact, into: Path) -> Path:
        return Path(self.client.download_artifacts(artifact.run, artifact.path, str(into)))

    def discard(self, run: str, path: str) -> None:
        """Delete a folder from a run for good."""
        if self.client.list_artifacts(run, path):
            self.client._tracking_client._get_artifact_repo(run).delete_artifacts(path)  # there is no public call
        if key := self.client.get_run(run).data.tags.get(f"made.{path}"):
            self.client.delete_tag(run, f"made.{path}")
            shutil.rmtree(self._cache / fingerprint(run, path, key), ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._cache, prefix="scratch-") as folder:
            yield Path(folder)

    @property
    def ui(self) -> str:
        settings = self.workspace.settings.lifecycle
        address = settings.mlflow_link or self._remote or f"http://127.0.0.1:{settings.mlflow_port}"
        return without_credentials(address).rstrip("/")

    @property
    def runs_page(self) -> str:
        """Without `workflowType`, MLflow opens its pages for generative models, which list no runs."""
        return f"{self.ui}/#/experiments/{self.experiment}/runs?workflowType=machine_learning"


@dataclass(frozen=True)
class Run:
    """One MLflow run, to which all the stages of one retraining write."""

    tracking: Tracking
    id: str

    @property
    def workspace(self) -> Workspace:
        return self.tracking.workspace

    def log(
        self,
        *,
        params: Mapping[str, object] = {},
        metrics: Mapping[str, float] = {},
        tags: Mapping[str, object] = {},
        step: int = 0,
    ) -> None:
        now = get_current_time_millis()
        self.tracking.client.log_batch(
            self.id,
            metrics=[Metric(key, float(value), now, step) for key, value in metrics.items()],
            params=[Param(key, str(value)) for key, value in params.items()],
            tags=[RunTag(key, str(value)) for key, value in tags.items()],
        )

    def tag(self, name: str) -> str:
        return str(self.tracking.client.get_run(self.id).data.tags.get(name, ""))

    def conclude(self, words: str) -> None:
        """Begin the run's name with these words, in place of any earlier ones: MLflow's list cuts off a name's end."""
        title = self.tag("mlflow.runName").rpartition(": ")[2]
        self.tracking.client.update_run(self.id, name=f"{words}: {title}")

    def keep(self, folder: Path, path: str, key: str = "") -> Artifact:
        """Upload a folder. With a key, any run can find it again."""
        self.tracking.client.log_artifacts(self.id, str(folder), path)
        if key:
            self.log(tags={f"made.{path}": key})  # last, so that half an upload is never found
        return Artifact(self.id, path, key)

    def made(self, path: str, key: str) -> Artifact | None:
        """The folder that some run has kept under this key."""
        if not (earlier := self.tracking.tagged(f"made.{path}", key)):
            return None
        self.log(tags={f"from.{path}": earlier[0]})
        return Artifact(earlier[0], path, key, f"already done, in MLflow run {earlier[0]}")

    def once(self, path: str, key: str, make: Callable[[Path], str]) -> Artifact:
        """The folder that some run has made under this key, or else the one that `make` fills now.

        `make` returns a line that sums up its work.
        """
        if earlier := self.made(path, key):
            return earlier
        with self.tracking.scratch() as folder:
            summary = make(folder)
            self.keep(folder, path, key)
        return Artifact(self.id, path, key, summary)

    def link(self, file: str = "") -> str:
        """The address of the run in MLflow's UI, or of one of its files."""
        page = f"{self.tracking.ui}/#/experiments/{self.tracking.experiment}/runs/{self.id}"
        return f"{page}/artifacts/{file}" if file else page


@contextmanager
def open_run(workspace: Workspace, name: str, *, title: str = "", task: str = "main") -> Iterator[Run]:
    """The run of this name, which MLflow shows as running during the block.

    Tasks work on it side by side. It has failed while any of them has, and is finished once they all are.
    """
    with naming_mlflow(workspace):
        run = Tracking(workspace).run(name, title)
        run.log(tags={f"task.{task}": "RUNNING"})
        run.tracking.client.update_run(run.id, "RUNNING")
        try:
            yield run
        except BaseException:
            with suppress(MlflowException):
                _end_task(run, task, "FAILED")
            raise
        _end_task(run, task, "FINISHED")


def fail_killed_tasks(workspace: Workspace, name: str) -> None:
    """A task that was killed, as for want of memory, couldn't say so. One that still runs will overwrite this."""
    with naming_mlflow(workspace):
        tracking = Tracking(workspace)
        for id in tracking.tagged("run.key", fingerprint(name)):
            for tag, status in tracking.client.get_run(id).data.tags.items():
                if tag.startswith("task.") and status == "RUNNING":
                    _end_task(Run(tracking, id), tag.removeprefix("task."), "FAILED")


def _end_task(run: Run, task: str, status: str) -> None:
    client = run.tracking.client
    run.log(tags={f"task.{task}": status})
    statuses = {value for name, value in client.get_run(run.id).data.tags.items() if name.startswith("task.")}
    if "FAILED" in statuses or "RUNNING" not in statuses:
        client.set_terminated(run.id, "FAILED" if "FAILED" in statuses else "FINISHED")
