import json
import re
import shlex

from pipelines.tracking.code import ROOT


def test_each_image_is_built_once_and_workers_keep_their_names_and_may_wait(compose):
    services = json.loads(compose("--profile=gpu", "--profile=cpu").stdout)["services"]
    built = sorted(service["image"] for service in services.values() if "build" in service)
    assert built == ["copydetect:cpu", "copydetect:cuda"]
    assert {service.get("pull_policy") for service in services.values() if service["image"] in built} == {"never"}
    for name in ("worker", "cpu-trainer", "gpu-trainer"):
        assert (services[name]["hostname"], services[name]["stop_grace_period"]) == (name, "5m0s")
    assert int(services["scheduler"]["environment"]["AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT"]) >= 7 * 24 * 3600


def test_the_runbooks_commands_work_once_the_service_has_made_its_first_token(run):
    assert run("token", "create", "admin", "--role", "admin").status == 0
    runbook = (ROOT / "docs" / "runbook.md").read_text("utf-8")
    commands = re.findall(r"^    docker compose exec service copydetect (.*)", runbook, re.MULTILINE)
    assert commands and {run(*shlex.split(command, comments=True)).status for command in commands} == {0}
