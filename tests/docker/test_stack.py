import io
import json
import os
import subprocess
import zipfile
from urllib.parse import quote

import boto3
import httpx
import pytest
from PIL import Image

from copydetect.augment.sample import write_sample
from pipelines.servers.client import AirflowClient
from pipelines.servers.processes import HOST, free_port
from pipelines.tracking.code import ROOT


def test_the_compose_file_needs_its_secrets_and_publishes_only_on_loopback(compose):
    refused = compose(env_file=os.devnull)
    assert refused.returncode and "required variable" in refused.stderr

    services = json.loads(compose("--profile=gpu").stdout)["services"]
    assert services["gpu-trainer"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {HOST}
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["prepare"]


def test_mlflow_is_published_on_5000_unless_another_port_is_named(compose, tmp_path):
    subprocess.run([ROOT / "docker" / "make-secrets", env := tmp_path / "env"], check=True, capture_output=True)
    secrets = [line for line in env.read_text().splitlines() if "MLFLOW_PORT" not in line]
    for lines, port in ((secrets, "5000"), ([*secrets, "MLFLOW_PORT=5001"], "5001")):
        env.write_text("\n".join(lines))
        services = json.loads(compose(env_file=env).stdout)["services"]
        assert services["mlflow"]["ports"][0]["published"] == port
        assert f"127.0.0.1:{port}" in services["mlflow"]["command"][-1]
        assert services["service"]["environment"]["COPYDETECT_LIFECYCLE__MLFLOW_LINK"] == f"http://127.0.0.1:{port}"


@pytest.mark.slow
def test_retraining_goes_from_trigger_to_refusal_and_then_promotion_on_workers_that_share_no_disk(stores, tmp_path):
    stack, claims = stores, tmp_path / "claims"
    client = stack.environment("worker", "client")

    def copydetect(*arguments, env=client):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(["copydetect", *arguments], env=env, cwd=tmp_path, **pipes) as command:
            try:
                stack.wait_until(lambda: command.poll() is not None, seconds=1800)  # or until a server dies
            finally:
                command.kill()
            out, err = command.communicate()
        assert command.returncode == 0, err
        return out

    write_sample(claims, photos=112, size=(320, 240))  # so that the gate has its twenty copies
    cropped, export = io.BytesIO(), io.BytesIO()
    Image.open(claims / "images" / "0003.jpg").crop((10, 10, 230, 230)).save(cropped, "JPEG")
    with zipfile.ZipFile(export, "w") as archive:
        archive.writestr("manifest.csv", "photo,claim\nphoto.jpg,dropped\n")
        archive.write(claims / "images" / "0004.jpg", "photo.jpg")
    keys = {name.lower(): client[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    s3 = boto3.client("s3", "us-east-1", endpoint_url=stack.url("8333"), **keys)
    s3.put_object(Bucket="copydetect", Key="inbox/export.zip", Body=export.getvalue())

    for service in ("mlflow", "airflow", "dag-processor"):
        stack.start(service)
    copydetect("add", "claims")
    token, other_port = copydetect("token", "create", "test", "--role=admin").strip(), free_port()
    stack.start("service")
    stack.start("service", f"--port={other_port}", name="replica")
    stack.wait_for("mlflow", "airflow", "service")
    stack.start("scheduler", AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE="false")  # only what this test triggers
    stack.start("worker", "--skip-serve-logs", "--celery-hostname=worker")
    torchrun = json.dumps(["--nproc-per-node=2", f"--master-addr={HOST}", f"--master-port={free_port()}"])
    stack.start(
        "cpu-trainer",
        "--skip-serve-logs",
        "--celery-hostname=trainer",
        COPYDETECT_LIFECYCLE__TORCHRUN=torchrun,
        GLOO_SOCKET_IFNAME="lo",
    )
    airflow = AirflowClient(stack.url("8080"), "admin", client["AIRFLOW_PASSWORD"])
    stack.wait_until(
        lambda: {"retrain", "ingest"} <= {dag["dag_id"] for dag in airflow.request("GET", "/dags")["dags"]}
    )

    assert "The champion stays live." in copydetect("retrain", "--preset=smoke")  # two steps can't beat the starter
    assert json.loads(copydetect("status", "--json"))["version"] == 1

    # The same candidate goes on, once the gate asks no more than a few dozen queries can show.
    lenient = "[gate]\nrequire_better = false\ntolerance = 0.5\nmax_honest_flagged = 0.2\n"
    for worker in ("worker", "cpu-trainer"):
        (tmp_path / worker / "copydetect.toml").write_text(lenient)
    [run] = [run["dag_run_id"] for run in airflow.request("GET", "/dags/retrain/dagRuns")["dag_runs"]]
    again = {"dag_run_id": run, "task_ids": ["gate"], "include_downstream": True, "only_failed": False}
    airflow.request("POST", "/dags/retrain/clearTaskInstances", json=again | {"dry_run": False})
    states = {task.task: task.state for task in airflow.follow(f"/dags/retrain/dagRuns/{quote(run, safe='')}")}
    assert states["promote"] == "success"

    def tasks_of(worker):
        return {log.name.removeprefix("task_id=") for log in (tmp_path / worker).glob("airflow/logs/*retrain/*/*")}

    assert tasks_of("cpu-trainer") == {"train", "fit_mde", "embed", "evaluate", "replay", "promote"}
    assert tasks_of("worker") == {"snapshot", "validate", "draw", "generate", "index", "gate", "register", "approve"}
    status, lineage = json.loads(copydetect("status", "--json")), json.loads(copydetect("lineage"))
    assert (status["version"], status["index_agrees"], status["alias_agrees"]) == (2, True, True)

    assert {task.state for task in airflow.follow(airflow.trigger("ingest", {}))} & {"failed"} == set()
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120) as http:
        sent = http.post(f"{stack.url('8000')}/v1/claims", data={"claim": "new"}, files={"photos": cropped.getvalue()})
        read = [http.get(f"http://{HOST}:{other_port}/v1/claims/{claim}") for claim in ("new", "dropped")]
    photo, told = sent.json()["photos"][0], f"{sent.text}\n{stack.processes.log('service').read_text()}"
    assert (photo["release"], photo["uncompared"]) == (status["release"], 0), told
    assert [answer.json()["photos"][0]["verdict"] for answer in (sent, *read)] == ["copy"] * 3, told

    backfill = {task.task: task.state for task in airflow.follow(airflow.trigger("backfill", {}))}
    assert backfill == dict.fromkeys(("plan", "check", "finish"), "success")
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120) as http:
        assert http.get(f"{stack.url('8000')}/v1/matches?status=backfill").json()["total"] > 0

    outsider = {name: value for name, value in client.items() if not name.startswith(("COPYDETECT", "AIRFLOW"))}
    copydetect("dataset", "pull", lineage["dataset"], "pulled", "--registry", lineage["data_registry"], env=outsider)
    pulled = {file.read_bytes() for file in (tmp_path / "pulled" / "photos").glob("*/*")}
    assert pulled == {file.read_bytes() for file in (claims / "images").iterdir()}
    assert (tmp_path / "pulled" / "epid-difficult" / "truth.csv").exists()
    stores_used = {item["Prefix"] for item in s3.list_objects_v2(Bucket="copydetect", Delimiter="/")["CommonPrefixes"]}
    assert stores_used == {"archive/", "datasets/", "inbox/", "mlflow/"}
