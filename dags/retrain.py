"""Train a candidate, judge it against the champion, and make it live if it is better.

With the form left as it is, this fine-tunes the champion on the archive. A matcher profile or a share of honest photos
flagged, with nothing set about training, only refits the champion's MDE: nothing is trained or re-embedded.
"""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException
from stage import (
    GPU,
    OUTCOME,
    RETRAINING_DUE,
    RETRIES,
    Approval,
    GateReport,
    call,
    call_in_run,
    report_progress,
    run_name,
)

from copydetect.settings import Workspace
from pipelines.references import Artifact, DatasetVersion, GateDecision, ModelVersion, Request
from pipelines.request import FORM, as_text, read_request

SHARDS = Workspace.open().settings.lifecycle.shards


def request() -> Request:
    """The form's values or, in a run that `monitor` called for, those that it chose. Training includes a refit."""
    context = get_current_context()
    form = dict(context["params"])
    events = context["triggering_asset_events"].get(RETRAINING_DUE, [])
    for event in sorted(events, key=lambda event: (event.extra.get("steps") is None, event.timestamp)):
        form |= event.extra
    return read_request(form)


def require_passed(decision: GateDecision) -> None:
    if not decision.passed:
        raise AirflowSkipException(decision.summary)


def sharded(step: Any, **references: Any) -> Any:
    return step.partial(**references).expand(shard=list(range(SHARDS)))


@task
def snapshot() -> DatasetVersion:
    from pipelines.stages.check import check
    from pipelines.stages.snapshot import choose

    call(lambda workspace: check(workspace, request()))
    return call_in_run(choose, request(), report_progress)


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

    return call_in_run(train, photos, request(), report_progress)


@task(queue=GPU)
def fit_mde(photos: DatasetVersion, encoder: Artifact) -> Artifact:
    from pipelines.stages.fit_mde import fit_mde

    return call_in_run(fit_mde, photos, encoder, request(), report_progress)


@task(queue=GPU)
def embed(candidate: Artifact, decision: GateDecision, shard: int) -> str:
    require_passed(decision)
    from pipelines.stages.embed import embed

    return call_in_run(embed, candidate, shard, SHARDS)


@task
def index(candidate: Artifact, shard: int) -> str:
    from pipelines.stages.embed import index

    return call_in_run(index, candidate, shard, SHARDS)


@task(queue=GPU)
def evaluate(dataset: DatasetVersion, candidate: Artifact) -> Artifact:
    from pipelines.stages.evaluate import evaluate

    return call_in_run(evaluate, dataset, candidate, request(), report_progress)


@task(map_index_template=OUTCOME)
def gate(evaluation: Artifact) -> GateDecision:
    from pipelines.stages.gate import gate

    return call_in_run(gate, evaluation)


@task(queue=GPU, map_index_template=OUTCOME)
def replay(candidate: Artifact, evaluation: Artifact, decision: GateDecision) -> GateDecision:
    require_passed(decision)
    from pipelines.stages.gate import replay

    return call_in_run(replay, candidate, evaluation, request(), report_progress)


@task
def register(dataset: DatasetVersion, candidate: Artifact, decision: GateDecision) -> ModelVersion:
    require_passed(decision)
    from pipelines.stages.register import register

    return call_in_run(register, dataset, candidate, decision)


@task(queue=GPU)
def promote(version: ModelVersion, decision: GateDecision) -> ModelVersion:
    from pipelines.stages.promote import promote
    from pipelines.tracking.runs import wait_out_outages

    wait_out_outages()
    return call(promote, version.number, decision.champion, report_progress)


@task(trigger_rule="one_failed")
def tell_mlflow_of_failure() -> None:
    from pipelines.tracking.runs import fail_killed_tasks

    call(fail_killed_tasks, run_name())


@dag(
    schedule=[RETRAINING_DUE],
    params={name: Param(getattr(Request, name), **as_text(field)) for name, field in FORM.items()},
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
    decision: Any = gate(evaluation)
    confirmed: Any = replay(candidate, evaluation, decision)
    if SHARDS > 1:
        sharded(embed, candidate=candidate, decision=decision) >> sharded(index, candidate=candidate) >> confirmed
    decision.operator.operator_extra_links = confirmed.operator.operator_extra_links = (GateReport(),)
    version: Any = register(dataset, candidate, confirmed)
    approve = Approval(
        task_id="approve",
        subject="Make version {{ ti.xcom_pull(task_ids='register').number }} the champion?",
        body="{% set gate = ti.xcom_pull(task_ids='gate') %}{{ gate.summary }}\n\n[Open the report]({{ gate.report }})",
    )
    version >> approve >> promote(version, decision)
    version >> tell_mlflow_of_failure()


retrain()
