"""Make a chosen model version live, or go back to the release that was live before. The gate has no say in this."""

from datetime import timedelta

from airflow.sdk import Param, dag, get_current_context, task
from stage import GPU, RETRIES, call, report_progress

from pipelines.references import ModelVersion
from pipelines.request import VERSION, as_text, read_promotion

PARAMS = {
    "version": Param(None, **as_text(VERSION)),
    "rollback": Param(False, "Go back to the release that was live before.", type="boolean", title="Roll back"),
}


def version() -> int | None:
    return call(lambda _: read_promotion(get_current_context()["dag_run"].conf or {}))


# Runs may overlap, and a rollback stays off the gpu queue: it mustn't wait for training, or for a promotion that does.
@dag(schedule=None, params=PARAMS, default_args=RETRIES, doc_md=__doc__)
def promote() -> None:
    @task.branch
    def choose() -> str:
        return "make_live" if version() else "roll_back"

    @task(queue=GPU)
    def make_live() -> ModelVersion:
        from pipelines.stages.promote import promote
        from pipelines.tracking.runs import wait_out_outages

        wait_out_outages()
        return call(promote, version(), None, report_progress)

    @task
    def roll_back() -> ModelVersion:
        from pipelines.stages.rollback import rollback

        return call(rollback)

    choose() >> [make_live(), roll_back()]  # type: ignore[operator]


@dag(schedule=timedelta(minutes=5), max_active_runs=1)
def follow_alias() -> None:
    """Follow a `champion` alias that was moved by hand, and finish a promotion or a rollback that was cut short."""

    @task(queue=GPU)
    def follow() -> ModelVersion | None:
        from pipelines.tracking.champion import follow_alias

        return call(follow_alias, report_progress)

    follow()


promote()
follow_alias()
