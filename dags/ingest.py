"""Check and add the claim exports that are dropped into `lifecycle.inbox`."""

from datetime import timedelta

from airflow.sdk import dag, task
from stage import GPU, RETRIES, call

from copydetect.settings import Workspace

SCHEDULE = timedelta(minutes=5) if Workspace.open().settings.lifecycle.inbox else None


@dag(schedule=SCHEDULE, default_args=RETRIES, max_active_runs=1, doc_md=__doc__)
def ingest() -> None:
    @task
    def find() -> list[str]:
        from pipelines.stages.ingest import waiting

        return call(waiting)

    @task(queue=GPU, map_index_template="{{ task.op_kwargs['export'] }}", max_active_tis_per_dag=1)
    def add(export: str) -> str:
        from pipelines.stages.ingest import ingest

        return call(ingest, export)

    add.expand(export=find())


ingest()
