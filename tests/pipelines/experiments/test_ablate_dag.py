import json
import os
import subprocess
import sys

import pytest

from pipelines.servers.airflow import DAGS
from pipelines.tracking.runs import Tracking


@pytest.mark.slow
def test_airflow_maps_a_task_over_the_settings_and_the_report_has_them_all(trained, tmp_path):
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "COPYDETECT_WORKSPACE": str(trained.root),
    }
    form = {"tables": ["4", "mde"], "matchers": ["sift"], "preset": "smoke", "fit_queries": 6}
    for command in (["db", "migrate"], ["dags", "test", "ablate", "--conf", json.dumps(form)]):
        ran = subprocess.run(
            [sys.executable, "-m", "airflow", *command], env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout[-4000:] + ran.stderr[-4000:]

    tracking = Tracking(trained)
    (parent,) = tracking.client.search_runs([tracking.experiment], "run_name LIKE 'ablate %'")
    children = tracking.tagged("mlflow.parentRunId", parent.info.run_id)
    assert sorted(tracking.client.get_run(child).info.run_name for child in children) == ["img", "img+tab", "sift"]
    tracking.client.download_artifacts(parent.info.run_id, "ablation", str(tmp_path))
    report = json.loads((tmp_path / "ablation" / "results.json").read_text())
    assert (report["data"], report["table_4"][0]["micro_ap"] > 0) == ("v1", True)
