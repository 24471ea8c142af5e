"""Stage 8: make a release an MLflow model version that names its data, its code and its gate report."""

from copydetect.errors import CopydetectError
from pipelines.datasets.git import without_credentials
from pipelines.datasets.registry import Registry
from pipelines.references import Artifact, DatasetVersion, GateDecision, ModelVersion
from pipelines.tracking.runs import Run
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
    }
    description = f"{decision.summary}\n\n[Gate report]({decision.report})"
    number = add_version(run, run.tracking.fetch(candidate), decision.candidate, lineage, description)
    return ModelVersion(number, decision.candidate, f"version {number}, release {decision.candidate}")
