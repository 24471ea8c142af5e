"""The ablation's steps as the DAG calls them: with plain values between them, which any worker can use."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from copydetect.api import release_in
from copydetect.archive import Archive
from copydetect.detector.loading import load_release
from copydetect.errors import CopydetectError
from copydetect.release import STARTER, Release
from copydetect.settings import Workspace
from pipelines.datasets.dataset import Dataset
from pipelines.experiments import ablation
from pipelines.experiments.ablation import Measured, Study
from pipelines.experiments.data import versioned
from pipelines.tracking.runs import Run


def plan(workspace: Workspace, form: dict[str, Any]) -> dict[str, Any]:
    """Pins the dataset version and the release, so that all settings meet the same ones."""
    study = Study(**{field.name: form[field.name] for field in fields(Study) if field.name in form})
    study = study.with_weights_in(workspace)
    if not study.settings:
        raise CopydetectError("None of these matchers has its weights here: set detection.matcher_weights.")
    return {
        "dataset": versioned(workspace, form["dataset"]).tag,
        "release": release_in(workspace).id,
        "study": asdict(study),
        "settings": list(study.settings),
    }


def measure(run: Run, planned: dict[str, Any], setting: str) -> Measured:
    return ablation.measure(run, *_opened(run.workspace, planned), setting)


def report(run: Run, planned: dict[str, Any], measured: Sequence[Measured]) -> str:
    return "\n".join(ablation.report(run, *_opened(run.workspace, planned), measured).text())


def _opened(workspace: Workspace, planned: dict[str, Any]) -> tuple[Study, Dataset, Release]:
    with Archive.open(workspace) as archive:
        known = archive.releases.find(planned["release"])
        folder = archive.releases.folder(planned["release"]) if known else STARTER
    return Study(**planned["study"]), versioned(workspace, planned["dataset"]), load_release(workspace.settings, folder)
