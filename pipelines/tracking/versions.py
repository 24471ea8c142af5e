"""A release as an MLflow model version."""

import shutil
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import Array
from packaging.requirements import Requirement

import copydetect
from copydetect.archive import Archive
from copydetect.layout import ENCODER_FILES
from pipelines.tracking import code
from pipelines.tracking.models import MODEL, Models
from pipelines.tracking.runs import Run

_MATRIX = Array(Array("double"))
_ANSWERS: dict[str, Array | str] = {
    "embedding": _MATRIX,
    "verdict": "string",
    "score": "double",
    "inliers": "long",
    "mirrored": "boolean",
    "homography": _MATRIX,
    "reasons": Array("string"),
    "error": "string",
}
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("binary", "photo"), ColSpec("binary", "other", required=False)]),
    outputs=Schema(
        [ColSpec("string", "release"), *(ColSpec(kind, name, required=False) for name, kind in _ANSWERS.items())]
    ),
)


def add_version(run: Run, folder: Path, release: str, lineage: Mapping[str, str], description: str) -> int:
    """The number of the release's model version, which is made if there is none."""
    models = Models(run.tracking)
    with Archive.open(run.workspace) as archive, archive.lock("promotion"):
        if number := models.of_release(release):
            return number
        with run.tracking.scratch() as scratch:
            _save_model(folder, scratch)
            run.keep(scratch / MODEL, MODEL)
        return models.add(run, {"code": code.version(), **lineage, "release": release, "run": run.id}, description)


def _save_model(release: Path, scratch: Path) -> None:
    """The model carries the detector's code, since no package index has it.

    Of the starter it carries the examiner alone, which judges for a release of format 1.
    """
    package = Path(copydetect.__file__).parent
    shutil.copytree(package, scratch / package.name, ignore=shutil.ignore_patterns("__pycache__", *ENCODER_FILES))
    shutil.copytree(release, scratch / "release", copy_function=shutil.copyfile)
    mlflow.pyfunc.save_model(
        str(scratch / MODEL),
        python_model=str(Path(__file__).with_name("served_model.py")),
        artifacts={"release": str(scratch / "release")},
        code_paths=[str(scratch / package.name)],
        signature=SIGNATURE,
        pip_requirements=_requirements(),
    )


def _requirements() -> list[str]:
    """The detector's dependencies as they are installed, without a local build's suffix such as +cpu."""
    needs = map(Requirement, metadata.requires("epid-copydetect") or [])
    names = [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in ["mlflow", *names]]
