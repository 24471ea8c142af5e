"""What the DAGs share: calling a stage from a task, and the report's link and the approval in Airflow's UI."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Asset, BaseOperatorLink, get_current_context
from airflow.sdk.exceptions import AirflowFailException

from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from copydetect.storage import Unavailable
from pipelines.references import GateDecision

T = TypeVar("T")

GPU = "gpu"
RETRIES = {"retries": 2, "retry_delay": timedelta(seconds=10), "retry_exponential_backoff": 3}
# What Airflow shows beside a task's name in the run's list of tasks, whether it is mapped or not.
OUTCOME = "{{ ti.xcom_pull(task_ids=ti.task_id, key='outcome') or '' }}"
RETRAINING_DUE = Asset("retraining-due")


def call(step: Callable[..., T], *references: Any) -> T:
    """Call `step` with the workspace and the references."""
    with _reported():
        return _summed_up(step(Workspace.open(), *references))


def call_in_run(stage: Callable[..., T], *references: Any) -> T:
    """Call `stage` with the references, and with the MLflow run that all the tasks of this DAG run write to."""
    from pipelines.tracking.runs import open_run, wait_out_outages

    wait_out_outages()
    task, began = get_current_context()["ti"], get_current_context()["dag_run"].run_after
    names = {"title": f"{task.dag_id} {began:%Y-%m-%d %H:%M}", "task": task.task_id}
    if task.map_index is not None and task.map_index >= 0:
        names["task"] += f".{task.map_index}"
    with _reported(), open_run(Workspace.open(), run_name(), **names) as run:
        return _summed_up(stage(run, *references))


def run_name() -> str:
    task = get_current_context()["ti"]
    return f"{task.dag_id} {task.run_id}"


def report_progress(line: str) -> None:
    """In the task's log, and where the `retrain` command finds it."""
    print(line)
    get_current_context()["ti"].xcom_push("progress", line)


def _summed_up(outcome: T) -> T:
    if summary := outcome if isinstance(outcome, str) else getattr(outcome, "summary", ""):
        print(summary)
        get_current_context()["ti"].xcom_push("summary", summary)
    if isinstance(outcome, GateDecision):
        get_current_context()["ti"].xcom_push("outcome", outcome.outcome)
    return outcome


@contextmanager
def _reported() -> Iterator[None]:
    """Leave a failure's one line where the commands find it, and retry only what may go better next time."""
    try:
        yield
    except Exception as error:
        ours = isinstance(error, CopydetectError)
        get_current_context()["ti"].xcom_push("error", str(error) if ours else f"{type(error).__name__}: {error}")
        if ours and not isinstance(error, Unavailable):
            raise AirflowFailException(str(error)) from None
        raise


class GateReport(BaseOperatorLink):
    name = "Gate report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        decision = ti_key.xcom_pull(task_ids="gate")
        return decision.report if decision else ""


class Approval(ApprovalOperator):
    """Waits for a person if `lifecycle.approval` is set when the task runs."""

    operator_extra_links = (GateReport(),)

    def execute(self, context: Any) -> None:
        if call(lambda workspace: workspace.settings.lifecycle.approval):
            super().execute(context)

    def execute_complete(self, context: Any, event: dict[str, Any]) -> Any:
        if event.get("chosen_options") == [self.REJECT]:
            from pipelines.stages.register import reject

            by = (event["responded_by_user"] or {}).get("name", "a person")
            call(reject, context["ti"].xcom_pull(task_ids="register"), by)
        return super().execute_complete(context, event)
