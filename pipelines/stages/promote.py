"""Stage 9: make a model version live."""

from collections.abc import Callable

from copydetect.detector import Detector, Superseded
from copydetect.detector.loading import load_release
from copydetect.detector.upkeep import WAITING
from copydetect.settings import Workspace
from pipelines.progress import Progress, silent
from pipelines.references import ModelVersion
from pipelines.reindexing import reindex, spare
from pipelines.tracking.champion import make_live, registered_live
from pipelines.tracking.models import Models
from pipelines.tracking.runs import Tracking, naming_mlflow


def promote(
    workspace: Workspace,
    number: int,
    replaces: str | None = None,
    progress: Progress = silent,
    step: Callable[[str], None] | None = None,
) -> ModelVersion:
    """`replaces` is the release that the gate compared this version with, or "" for none. Any other stays live."""
    with naming_mlflow(workspace), Detector.open(workspace) as detector:
        models = Models(Tracking(workspace))

        def require_unsuperseded() -> None:
            live = registered_live(workspace, detector, models)
            release = models.lineage(number).get("release", "")
            if live and replaces is not None and live.release not in (replaces, release):
                raise Superseded(
                    f"Version {live.version} became the champion after version {number} passed the gate, and stays "
                    "live: retrain, to compare the two."
                )

        with detector.archive.lock("promotion"):
            require_unsuperseded()
        reindex(detector, release := load_release(workspace.settings, models.folder(number)), progress)
        with detector.archive.lock("promotion"):
            require_unsuperseded()
            version = make_live(workspace, detector, models, number, step)
        if detector.archive.notes.get(WAITING) == release.encoder_id:
            spare(detector.archive, None)
    return version
