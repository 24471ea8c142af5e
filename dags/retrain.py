"""Train a candidate, judge it against the champion, and make it live if it is better.

With the form left as it is, this fine-tunes the champion on the archive. To change only the matcher profile
or the share of honest photos flagged, also set the steps to 0: that refits the MDE, and neither trains nor re-embeds.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException
from stage import GPU, RETRAINING_DUE, RETRIES, Approval, GateReport, call, call_in_run

from copydetect.settings import Workspace
from pipelines.references import Artifact, DatasetVersion, GateDecision, ModelVersion, Request
from pipelines.request import FORM

SHARDS = Workspace.open().settings.lifecycle.shards


def request() -> Request:
    return Request(**{name: get_current_context()["params"][name] for name in FORM})


def sharded(step: Any, **references: Any) -> Any:
    return step.partial(**references).expand(shard=list(range(SHARDS)))


@task
def snapshot() -> DatasetVersion:
    from pipelines.stages.snapshot import choose

    return call_in_run(choose, request())


@task
def validate(photos: DatasetVersion) -> Artifact:
    from pipelines.stages.validate import validate

    return call_in_run(validate, photos)


@task
def draw(photos: DatasetVersion, shard: int) -> Artifact | None:
    from pipelines.stages.generate import draw

    return call_in_run(draw, photos, request(), shard, SHARDS)


@task
def generate(photos: DatasetVersion, shards: list[Artifact | None]) -> DatasetVersion:
    from pipelines.stages.generate import generate

    return call_in_run(generate, photos, request(), list(filter(None, shards)))


@task(queue=GPU)
def train(photos: DatasetVersion) -> Artifact:
    from pipelines.stages.train import train

    return call_in_run(train, photos, request())


@task(queue=GPU)
def fit_mde(photos: DatasetVersion, encoder: Artifact) -> Artifact:
    from pipelines.stages.fit_mde import fit_mde

    return call_in_run(fit_mde, photos, encoder, request())


@task(queue=GPU)
def embed(candidate: Artifact, shard: int) -> str:
    from pipelines.stages.embed import embed

    return call_in_run(embed, candidate, shard, SHARDS)


@task
def index(candidate: Artifact, shard: int) -> str:
    from pipelines.stages.embed import index

    return call_in_run(index, candidate, shard, SHARDS)


@task(queue=GPU)
def evaluate(dataset: DatasetVersion, candidate: Artifact) -> Artifact:
    from pipelines.stages.evaluate import evaluate

    return call_in_run(evaluate, dataset, candidate, request())


@task
def gate(evaluation: Artifact) -> GateDecision:
    from pipelines.stages.gate import gate

    return call_in_run(gate, evaluation)


@task
def register(dataset: DatasetVersion, candidate: Artifact, decision: GateDecision) -> ModelVersion:
    if not decision.passed:
        raise AirflowSkipException(decision.summary)
    from pipelines.stages.register import register

    return call_in_run(register, dataset, candidate, decision)


@task(queue=GPU)
def promote(version: ModelVersion, decision: GateDecision) -> ModelVersion:
    from pipelines.stages.promote import promote

    return call(promote, version.number, decision.champion)


@dag(
    schedule=[RETRAINING_DUE],
    params={name: Param(getattr(Request, name), **field) for name, field in FORM.items()},
    default_args=RETRIES,
    max_active_runs=1,
    doc_md=__doc__,
)
def retrain() -> None:
    photos: Any = snapshot()
    valid = validate(photos)
    drawn = valid >> sharded(draw, photos=photos) if SHARDS > 1 else []
    dataset: Any = valid >> generate(photos, drawn)
    encoder: Any = valid >> train(photos)
    candidate: Any = fit_mde(photos, encoder)
    evaluation: Any = evaluate(dataset, candidate)
    if SHARDS > 1:
        sharded(embed, candidate=candidate) >> sharded(index, candidate=candidate) >> evaluation
    decision: Any = gate(evaluation)
    decision.operator.operator_extra_links = (GateReport(),)
    version: Any = register(dataset, candidate, decision)
    approve = Approval(
        task_id="approve",
        subject="Make version {{ ti.xcom_pull(task_ids='register').number }} the champion?",
        body="{% set gate = ti.xcom_pull(task_ids='gate') %}{{ gate.summary }}\n\n[Open the report]({{ gate.report }})",
    )
    version >> approve >> promote(version, decision)


retrain()
