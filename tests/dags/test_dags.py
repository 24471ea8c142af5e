"""The DAG files, as Airflow reads them."""

import json
import os
import subprocess
import sys

from pipelines.request import FORM
from pipelines.servers.airflow import DAGS

DESCRIBE = """
import json, sys
from airflow.dag_processing.dagbag import DagBag

sys.path.append(sys.argv[1])
bag = DagBag(sys.argv[1])
tasks = lambda dag: {task.task_id: [task.queue, sorted(task.upstream_task_ids)] for task in dag.tasks}
print(json.dumps({
    "errors": bag.import_errors,
    "dags": {name: {"params": list(dag.params), "tasks": tasks(dag)} for name, dag in bag.dags.items()},
    "heavy": [name for name in ("torch", "mlflow", "dvc", "great_expectations") if name in sys.modules],
}))
"""


def test_the_dags_load_without_the_heavy_libraries_and_only_the_gate_leads_to_promotion(workspace):
    settings = {"AIRFLOW_HOME": str(workspace.var), "COPYDETECT_WORKSPACE": str(workspace.root)}
    ran = subprocess.run([sys.executable, "-c", DESCRIBE, DAGS], env=os.environ | settings, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    found = json.loads(ran.stdout.splitlines()[-1])
    assert (found["errors"], found["heavy"]) == ({}, [])
    assert found["dags"].keys() == {"retrain", "promote", "follow_alias", "ingest", "monitor", "ablate", "backfill"}
    assert found["dags"]["promote"]["tasks"] == {
        "choose": ["default", []],
        "make_live": ["gpu", ["choose"]],
        "roll_back": ["default", ["choose"]],
    }
    assert found["dags"]["retrain"] == {
        "params": list(FORM),
        "tasks": {
            "snapshot": ["default", []],
            "validate": ["default", ["snapshot"]],
            "generate": ["default", ["snapshot", "validate"]],
            "train": ["gpu", ["snapshot", "validate"]],
            "fit_mde": ["gpu", ["snapshot", "train"]],
            "evaluate": ["gpu", ["fit_mde", "generate"]],
            "gate": ["default", ["evaluate"]],
            "replay": ["gpu", ["evaluate", "fit_mde", "gate"]],
            "register": ["default", ["fit_mde", "generate", "replay"]],
            "approve": ["default", ["register"]],
            "promote": ["gpu", ["approve", "gate", "register"]],
            "tell_mlflow_of_failure": ["default", ["register"]],
        },
    }


def test_airflow_still_reads_the_gates_decision_in_a_run_of_the_first_release(workspace):
    fields = {"passed": True, "outcome": "passed", "candidate": "a", "champion": "b", "report": "", "summary": ""}
    stored = {"__classname__": "pipelines.references.Decision", "__version__": 0, "__data__": fields}
    code = f"from airflow.sdk.serde import deserialize; print(deserialize({stored}).champion)"
    allowed = {"AIRFLOW__CORE__ALLOWED_DESERIALIZATION_CLASSES": "pipelines.references.*"}
    settings = os.environ | allowed | {"AIRFLOW_HOME": str(workspace.var)}
    ran = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, text=True)
    assert ran.stdout.splitlines()[-1:] == ["b"], ran.stderr
