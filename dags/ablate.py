"""Rerun the paper's ablations on a dataset version: one mapped task and one nested MLflow run a setting.

The last task's log has our figures beside the paper's. Nothing that is live changes.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task
from stage import GPU, RETRIES, call, call_in_run

from copydetect.training.recipe import PRESETS
from pipelines.experiments.variants import MATCHERS, TABLES


def choice_of(names: tuple[str, ...], title: str, description: str) -> Param:
    items = {"type": "string", "enum": list(names)}
    return Param(list(names), description, title=title, type="array", items=items, examples=list(names), minItems=1)


def size(title: str) -> Param:
    return Param(None, "Empty takes the preset's.", title=title, type=["null", "integer"], minimum=1)


@task(queue=GPU, multiple_outputs=False)  # where the matchers' weights are
def plan() -> dict[str, Any]:
    from pipelines.experiments.tasks import plan

    return call(plan, dict(get_current_context()["params"]))


@task
def settings(planned: dict[str, Any]) -> list[str]:
    return list(planned["settings"])


@task(queue=GPU, map_index_template="{{ task.op_kwargs['setting'] }}", multiple_outputs=False)
def measure(planned: dict[str, Any], setting: str) -> dict[str, Any]:
    from pipelines.experiments.tasks import measure

    return call_in_run(measure, planned, setting)


@task(queue=GPU)
def report(planned: dict[str, Any], measured: list[dict[str, Any]]) -> str:
    from pipelines.experiments.tasks import report

    return call_in_run(report, planned, list(measured))


@dag(
    schedule=None,
    params={
        "dataset": Param(None, "Such as v3. Empty takes the newest.", title="Dataset version", type=["null", "string"]),
        "tables": choice_of(
            TABLES, "Tables", "1: edits, 2: γ, 3: margins, 4: matchers, mde: fields, parts: retrieval."
        ),
        "preset": Param("quick", "The size of each run.", title="Preset", type="string", enum=list(PRESETS)),
        "steps": size("Training steps"),
        "fit_queries": size("Queries that fit each MDE"),
        "matchers": choice_of(MATCHERS, "Matchers", "For Table 4. Those without weights are left out."),
    },
    default_args=RETRIES,
    doc_md=__doc__,
)
def ablate() -> None:
    planned: Any = plan()
    measured: Any = measure.partial(planned=planned).expand(setting=settings(planned))
    report(planned, measured)


ablate()
