"""Check the photos that were added without a check, in date order. A new run goes on where the last one stopped."""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task
from stage import GPU, RETRIES, call, report_progress

from copydetect.settings import Workspace

WORKERS = Workspace.open().settings.lifecycle.shards
HOLD_SINCE = Param(
    None,
    type=["null", "string"],
    format="date",
    title="Hold claims since",
    description="Claims dated since this day are held by the hold rules, and their events are sent. Empty: none is.",
)


@dag(schedule=None, params={"hold_since": HOLD_SINCE}, default_args=RETRIES, max_active_runs=1, doc_md=__doc__)
def backfill() -> None:
    @task
    def plan() -> list[Any]:
        from pipelines.stages.backfill import plan

        return call(plan)

    @task(
        queue=GPU,
        map_index_template="from {{ task.op_kwargs['span'][0][0][:10] }}, record {{ task.op_kwargs['span'][0][1] }}",
        max_active_tis_per_dag=WORKERS,
        weight_rule="absolute",
        priority_weight=-1,  # new claims and promotions go first
    )
    def check(span: Any) -> str:
        from pipelines.stages.backfill import check

        return call(check, span, report_progress)

    @task(trigger_rule="none_failed")
    def finish() -> str:
        from pipelines.stages.backfill import finish

        return call(finish, get_current_context()["params"]["hold_since"])

    check.expand(span=plan()) >> finish()


backfill()
