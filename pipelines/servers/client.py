"""Airflow's REST API, as far as the commands need it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
import tenacity

from copydetect.errors import CopydetectError
from copydetect.storage import Unavailable
from pipelines.servers.processes import HOST

WAITING = "awaiting_input"
PAGE = 100  # Airflow's maximum_page_limit
_OUTAGE_SECONDS = 180  # enough for its server to restart


@dataclass(frozen=True)
class TaskState:
    task: str
    shard: int
    """The index of a mapped task, or -1."""
    state: str
    seconds: float


class AirflowClient:
    def __init__(self, url: str, user: str, password: str, watch: Callable[[], None] | None = None) -> None:
        """`watch` is for servers that this command has started. It is called while waiting, and raises if one died."""
        self.url = url.rstrip("/")
        self._login = {"username": user, "password": password}
        self.lasts_one_command, self._watch = watch is not None, watch or (lambda: None)
        self._logged_in = False
        self._http = httpx.Client(base_url=self.url, timeout=120, trust_env=urlsplit(url).hostname != HOST)

    def trigger(self, dag: str, parameters: Mapping[str, Any]) -> str:
        """Start a run, and return its path in the API and in the UI."""
        if self.request("GET", f"/dags/{dag}")["is_paused"]:
            raise CopydetectError(f"The DAG {dag} is paused: switch it on at {self.url}/dags/{dag}.")
        run = self.request("POST", f"/dags/{dag}/dagRuns", json={"logical_date": None, "conf": dict(parameters)})
        return _path(run)

    def runs(self, dag: str) -> Iterator[str]:
        """Their paths, the first run first."""
        return map(_path, self._pages(f"/dags/{dag}/dagRuns", "dag_runs", order_by="id"))

    def follow(self, run: str, remind: float = math.inf) -> Iterator[TaskState]:
        """Each change of a task's state, until the run ends or waits for a person.

        A running task comes again every `remind` seconds, with its time so far.
        """
        seen: dict[tuple[str, int], str] = {}
        began: dict[tuple[str, int], float] = {}
        told: dict[tuple[str, int], float] = {}
        while True:
            self._watch()
            ended = self.request("GET", run)["state"] in {"success", "failed"}
            for task in self.tasks(run):
                key, now = (task.task, task.shard), time.monotonic()
                if seen.get(key) != task.state:
                    seen[key], began[key], told[key] = task.state, now, now
                    yield task
                elif task.state == "running" and now - told[key] >= remind:
                    told[key] = now
                    yield replace(task, seconds=now - began[key])
            if ended or WAITING in seen.values():
                return
            time.sleep(1.5)

    def tasks(self, run: str) -> list[TaskState]:
        return [
            TaskState(task["task_id"], task["map_index"], task["state"], task["duration"] or 0.0)
            for task in self._pages(f"{run}/taskInstances", "task_instances", order_by="start_date")
            if task["state"]
        ]

    def xcom(self, run: str, task: TaskState, key: str) -> Any:
        """What a task left under `key`, or None."""
        path = f"{run}/taskInstances/{task.task}/xcomEntries"
        if not self.request("GET", path, params={"xcom_key": key, "map_index": task.shard})["total_entries"]:
            return None
        return self.request("GET", f"{path}/{key}", params={"map_index": task.shard})["value"]

    def waits_for_a_person(self, dag: str) -> bool:
        """Whether any of its runs does."""
        waiting = self.request("GET", f"/dags/{dag}/dagRuns/~/taskInstances", params={"state": WAITING, "limit": 1})
        return bool(waiting["task_instances"])

    def fail(self, run: str, reason: str) -> None:
        self.request("PATCH", run, json={"state": "failed", "note": reason})

    def fail_abandoned_runs(self, *, queued_too: bool) -> None:
        """End the runs that a stopped Airflow left half done, but for those that wait for a person."""
        states = ["running", "queued"] if queued_too else ["running"]
        for run in list(self._pages("/dags/~/dagRuns", "dag_runs", state=states)):
            if all(task.state != WAITING for task in self.tasks(_path(run))):
                self.fail(_path(run), "Airflow was stopped before this run ended. Trigger it again to carry on.")

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Once Airflow has let us in, reading waits out an outage. Writing doesn't, as it might be done twice."""
        patient = method == "GET" and self._logged_in
        attempts = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            stop=tenacity.stop_after_delay(_OUTAGE_SECONDS if patient else 0),
            wait=tenacity.wait_exponential(0.25, max=10),
            before_sleep=lambda _: self._watch(),
            reraise=True,
        )
        return attempts(self._request, method, path, **options)

    def _request(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._http.request(method, f"/api/v2{path}", **options)
            if response.status_code in {401, 403}:  # the first request, or a token that a long run has outlived
                self._log_in()
                response = self._http.request(method, f"/api/v2{path}", **options)
        except httpx.TransportError as error:
            raise Unavailable(f"Airflow at {self.url} doesn't answer ({error}): is it running?") from error
        if response.is_error:
            kind = Unavailable if response.is_server_error else CopydetectError
            raise kind(f"Airflow refused {method} {path}: {' '.join(response.text.split())[:500]}")
        return response.json()

    def _log_in(self) -> None:
        self._http.headers.pop("Authorization", None)
        response = self._http.post("/auth/token", json=self._login)
        if response.is_server_error:
            raise Unavailable(f"Airflow at {self.url} answers {response.status_code}: see its log.")
        if response.is_error:
            raise CopydetectError(f"Airflow at {self.url} refused the password of {self._login['username']}.")
        self._http.headers["Authorization"] = f"Bearer {response.json()['access_token']}"
        self._logged_in = True

    def _pages(self, path: str, field: str, **query: Any) -> Iterator[dict[str, Any]]:
        offset = 0
        while True:
            page = self.request("GET", path, params={**query, "limit": PAGE, "offset": offset})
            yield from page[field]
            offset += len(page[field])
            if not page[field] or offset >= page["total_entries"]:
                return


def _path(run: Mapping[str, Any]) -> str:
    return f"/dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}"
