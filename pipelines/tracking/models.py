"""MLflow's model registry: the versions of `copydetect`, and its `champion` alias."""

from collections.abc import Mapping
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from copydetect.errors import CopydetectError
from pipelines.references import Artifact
from pipelines.tracking.runs import Run, Tracking

NAME, ALIAS = "copydetect", "champion"
MODEL = "model"
"""The folder of a run that holds its MLflow model."""


class Models:
    def __init__(self, tracking: Tracking) -> None:
        self._tracking = tracking
        self._client = tracking.client

    def champion(self) -> int | None:
        version = self._client.get_registered_model(NAME).aliases.get(ALIAS) if self._exists() else None
        return int(version) if version else None

    def set_champion(self, number: int) -> None:
        self._client.set_registered_model_alias(NAME, ALIAS, str(number))

    def of_release(self, release: str) -> int | None:
        if not release.isalnum():  # it goes into a filter, which has no way to escape a quote
            return None
        found = self._client.search_model_versions(f"name = '{NAME}' AND tags.release = '{release}'")
        return min((int(version.version) for version in found), default=None)

    def lineage(self, number: int) -> dict[str, str]:
        return dict(self._version(number).tags)

    def folder(self, number: int) -> Path:
        """The version's release folder, on this machine."""
        version = self._version(number)
        if not version.run_id or "release" not in version.tags:
            raise CopydetectError(f"Model version {number} wasn't registered by copydetect: choose another.")
        return self._tracking.fetch(Artifact(version.run_id, f"{MODEL}/artifacts/release", version.tags["release"]))

    def add(self, run: Run, lineage: Mapping[str, str], description: str) -> int:
        """Register the run's model as the next version."""
        if not self._exists():
            self._client.create_registered_model(NAME, description="Finds reused photos in refund claims.")
        source = f"{self._client.get_run(run.id).info.artifact_uri}/{MODEL}"
        version = self._client.create_model_version(NAME, source, run.id, dict(lineage), description=description)
        return int(version.version)

    def note_rejection(self, number: int, by: str) -> None:
        rejected, version = f"Rejected at approval by {by}.", self._version(number)
        self._client.set_model_version_tag(NAME, str(number), "approval", f"rejected by {by}")
        if not (description := version.description or "").startswith(rejected):
            self._client.update_model_version(NAME, str(number), f"{rejected}\n\n{description}")

    def _exists(self) -> bool:
        return bool(self._client.search_registered_models(f"name = '{NAME}'"))

    def _version(self, number: int) -> ModelVersion:
        try:
            return self._client.get_model_version(NAME, str(number))
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            raise CopydetectError(f"There is no model version {number}: see {self._tracking.ui}/#/models.") from None
