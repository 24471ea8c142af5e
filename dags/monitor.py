"""Apply the retention period, measure the champion on recent claims, and start `retrain` if that is called for."""

from airflow.sdk import dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException
from stage import GPU, RETRAINING_DUE, RETRIES, call, call_in_run

from pipelines.references import Health


@dag(schedule="@daily", default_args=RETRIES, max_active_runs=1, doc_md=__doc__)
def monitor() -> None:
    @task
    def apply_retention() -> str:
        from pipelines.stages.monitor import apply_retention

        return call(apply_retention)

    @task(queue=GPU)
    def measure() -> Health:
        from pipelines.stages.monitor import measure

        return call_in_run(measure)

    @task(outlets=[RETRAINING_DUE])
    def call_for_retraining(health: Health) -> None:
        if not health.retrain:
            raise AirflowSkipException(health.summary)
        get_current_context()["outlet_events"][RETRAINING_DUE].extra = {"preset": health.preset, "steps": health.steps}

    call_for_retraining(apply_retention() >> measure())  # type: ignore[arg-type]


monitor()
