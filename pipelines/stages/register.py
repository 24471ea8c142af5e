"""Stage 8: make a release an MLflow model version that names its data, its code and its gate report."""

from copydetect.archive import Archive
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from pipelines.datasets.dataset import REVIEWS_UNTIL
from pipelines.datasets.git import without_credentials
from pipelines.datasets.registry import Registry
from pipelines.references import Artifact, DatasetVersion, GateDecision, ModelVersion
from pipelines.reindexing import spare
from pipelines.tracking.models import Models
from pipelines.tracking.runs import Run, Tracking, naming_mlflow
from pipelines.tracking.versions import add_version


def register(run: Run, dataset: DatasetVersion, candidate: Artifact, decision: GateDecision) -> ModelVersion:
    if not decision.passed:
        raise CopydetectError(f"Only a candidate that passed the gate is registered. {decision.summary}")
    registry = Registry(run.workspace)
    lineage = {
        "dataset": dataset.tag,
        "dataset_hash": dataset.hash,
        "data_registry": without_credentials(registry.url),
        "pull_command": registry.pull_command(dataset.tag),
        "gate": decision.outcome,
        "gate_report": decision.report,
        "training_key": run.tag("training_key"),
        "fitting_key": run.tag("fitting_key"),
        REVIEWS_UNTIL: run.tag(REVIEWS_UNTIL),
    }
    description = f"{decision.summary}\n\n[Gate report]({decision.report})"
    number = add_version(run, run.tracking.fetch(candidate), decision.candidate, lineage, description)
    return ModelVersion(number, decision.candidate, f"version {number}, release {decision.candidate}")


def reject(workspace: Workspace, version: ModelVersion, by: str) -> str:
    """Leave on a version that a person turned it down."""
    with naming_mlflow(workspace), Archive.open(workspace) as archive:
        spare(archive, None)
        tracking = Tracking(workspace)
        models = Models(tracking)
        models.note_rejection(version.number, by)
        Run(tracking, models.lineage(version.number)["run"]).conclude(f"version {version.number} rejected at approval")
    return f"version {version.number} was rejected by {by}"
