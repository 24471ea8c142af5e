"""Make a chosen model version live, or go back to the release that was live before. The gate has no say in this."""

from datetime import timedelta

from airflow.sdk import Param, dag, get_current_context, task
from stage import GPU, RETRIES, call

from pipelines.references import ModelVersion

VERSION = Param(None, type=["null", "integer"], minimum=1, title="Model version", description="Empty goes back.")


@dag(schedule=None, params={"version": VERSION}, default_args=RETRIES, max_active_runs=1, doc_md=__doc__)
def promote() -> None:
    @task(queue=GPU)
    def make_live() -> ModelVersion:
        from pipelines.stages.promote import promote
        from pipelines.stages.rollback import rollback

        version = get_current_context()["params"]["version"]
        return call(promote, version) if version else call(rollback)

    make_live()


@dag(schedule=timedelta(minutes=5), max_active_runs=1)
def follow_alias() -> None:
    """Follow a `champion` alias that was moved by hand, and finish a promotion or a rollback that was cut short."""

    @task(queue=GPU)
    def follow() -> ModelVersion | None:
        from pipelines.tracking.champion import follow_alias

        return call(follow_alias)

    follow()


promote()
follow_alias()
