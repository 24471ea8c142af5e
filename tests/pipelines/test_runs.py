"""How a retraining shows in MLflow, and what a short outage does to it."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from copydetect.errors import CopydetectError
from copydetect.storage import Unavailable
from pipelines.cli.retrain import _wait_for_its_turn
from pipelines.references import ModelVersion
from pipelines.servers.client import AirflowClient
from pipelines.servers.processes import HOST
from pipelines.stages.register import reject
from pipelines.tracking.models import NAME, Models
from pipelines.tracking.runs import Tracking, fail_killed_tasks, open_run, wait_out_outages


def test_a_run_has_failed_until_its_failed_task_succeeds(bare):
    def status():
        return run.tracking.client.get_run(run.id).info.status

    with open_run(bare, "retrain", task="generate") as run:
        with open_run(bare, "retrain", task="validate"):
            pass
        assert status() == "RUNNING"
        with suppress(MemoryError), open_run(bare, "retrain", task="train"):
            raise MemoryError
    assert status() == "FAILED"
    with open_run(bare, "retrain", task="train"):
        pass
    assert status() == "FINISHED"


def test_a_run_whose_task_was_killed_has_failed_until_that_task_succeeds(bare):
    tracking = Tracking(bare)
    fail_killed_tasks(bare, "refused before it began")
    assert not tracking.client.search_runs([tracking.experiment])

    run = (killed := open_run(bare, "retrain", task="train")).__enter__()
    fail_killed_tasks(bare, "retrain")
    assert tracking.client.get_run(run.id).info.status == "FAILED"
    killed.__exit__(None, None, None)
    assert tracking.client.get_run(run.id).info.status == "FINISHED"


def test_a_retraining_says_that_it_waits_for_an_approval_or_is_refused_where_nobody_could_give_it(capsys):
    _wait_for_its_turn(AirflowClient(url := f"http://{HOST}:1", "admin", "password"))
    assert f"waits for approval at {url}" in capsys.readouterr().err
    with pytest.raises(CopydetectError, match="start `copydetect up`"):
        _wait_for_its_turn(AirflowClient(url, "admin", "password", watch=lambda: None))


def test_a_rejected_version_says_so(bare):
    with open_run(bare, "retrain 1", title="retrain at 09:30") as run:
        run.conclude("passed, on v1")
        number = Models(run.tracking).add(run, {"run": run.id}, "Passed.")
    for _ in range(2):
        reject(bare, ModelVersion(number, ""), "ada")
    version = run.tracking.client.get_model_version(NAME, number)
    assert version.description == "Rejected at approval by ada.\n\nPassed."
    assert version.tags["approval"] == "rejected by ada"
    assert run.tag("mlflow.runName") == "version 1 rejected at approval: retrain at 09:30"


@contextmanager
def answering(*statuses):
    """The address of a server that gives these statuses in turn."""
    remaining = iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(next(remaining))
            self.end_headers()
            self.wfile.write(b'{"access_token": "token"}')

        do_GET = do_POST = answer

    with HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def test_following_a_run_outlasts_airflows_errors_but_nothing_is_sent_twice():
    with answering(401, 200, 200, 502, 500, 200, 502, 200) as url:
        airflow = AirflowClient(url, "admin", "password")
        assert airflow.request("GET", "/dags") == airflow.request("GET", "/dags")
        with pytest.raises(Unavailable):
            airflow.request("POST", "/dags/retrain/dagRuns")


def test_a_task_outlasts_an_outage_of_mlflow_that_a_command_gives_up_on(monkeypatch):
    for name, value in {"MAX_RETRIES": "2", "BACKOFF_FACTOR": "0", "BACKOFF_JITTER": "0"}.items():
        monkeypatch.setenv(f"MLFLOW_HTTP_REQUEST_{name}", value)
    monkeypatch.setenv("no_proxy", HOST)
    with answering(*[503] * 9, 200) as url:
        with pytest.raises(MlflowException):
            MlflowClient(url).log_metric("0" * 32, "loss", 1)
        wait_out_outages()
        MlflowClient(url).log_metric("0" * 32, "loss", 1)
