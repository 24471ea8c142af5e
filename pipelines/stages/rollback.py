"""Going back to the release that was live before. It needs the archive alone."""

from copydetect.archive import Live
from copydetect.detector import Detector
from copydetect.settings import Workspace
from pipelines.references import ModelVersion


def rollback(workspace: Workspace) -> ModelVersion:
    """The archive switches first, so that customers never wait for MLflow."""
    with Detector.open(workspace) as detector, detector.archive.lock("promotion"):
        live = detector.rollback()
        name = f"version {live.version}, release {live.release}," if live.version else f"release {live.release}"
        summary = f"{name} is live again"
        try:
            if detector.archive.releases.ever_registered():
                _move_alias(workspace, live)
        except Exception as error:  # whatever ails MLflow, or its absence, the rollback has happened
            summary += f"; the alias has yet to follow, which `copydetect promote` sees to ({error})"
        else:
            detector.archive.releases.alias_followed()
    return ModelVersion(int(live.version or 0), live.release, summary)


def _move_alias(workspace: Workspace, live: Live) -> None:
    from pipelines.tracking.models import Models
    from pipelines.tracking.runs import Tracking, naming_mlflow

    with naming_mlflow(workspace):
        models = Models(Tracking(workspace))
        if not (number := models.of_release(live.release)):
            raise LookupError("MLflow has no version of this release")
        models.set_champion(number)
