"""Keeping the `champion` alias and the archive's live release in step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from copydetect.archive import Live
from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from copydetect.storage import Unavailable
from pipelines.progress import Progress, silent
from pipelines.references import ModelVersion
from pipelines.reindexing import reindex
from pipelines.tracking.models import ALIAS, Models
from pipelines.tracking.runs import Tracking, naming_mlflow, open_run


def follow_alias(workspace: Workspace, progress: Progress = silent) -> ModelVersion | None:
    """Make live what the alias names, unless it is the alias that has to follow. None if there is no release yet."""
    with naming_mlflow(workspace), Detector.open(workspace) as detector:
        models, indexed = Models(Tracking(workspace)), None
        while True:  # the alias is read again after the long part, which a rollback may have overtaken
            with detector.archive.lock("promotion"):
                live = registered_live(workspace, detector, models)
                if not (wanted := models.champion()):
                    return None
                if live and live.version == str(wanted):
                    return ModelVersion(wanted, live.release, f"version {wanted} is live")
                if wanted == indexed:
                    with _or_alias_back(detector, models, wanted):
                        return make_live(workspace, detector, models, wanted)
            with _or_alias_back(detector, models, wanted):
                reindex(detector, load_release(workspace.settings, models.folder(wanted)), progress)
            indexed = wanted


@contextmanager
def _or_alias_back(detector: Detector, models: Models, wanted: int) -> Iterator[None]:
    try:
        yield
    except CopydetectError as error:
        with detector.archive.lock("promotion"):
            live = detector.archive.releases.live()
            if isinstance(error, Unavailable) or not (live and live.version) or models.champion() != wanted:
                raise
            models.set_champion(int(live.version))
        raise CopydetectError(
            f"Version {wanted} can't go live, so {ALIAS} is back on version {live.version}: {error}"
        ) from error


def make_live(
    workspace: Workspace, detector: Detector, models: Models, number: int, step: Callable[[str], None] | None = None
) -> ModelVersion:
    live = detector.make_live(
        load_release(workspace.settings, models.folder(number)),
        version=str(number),
        lineage=models.lineage(number),
        move_alias=lambda: models.set_champion(number),
        step=step,
    )
    return ModelVersion(number, live.release, f"version {number} is live")


def registered_live(workspace: Workspace, detector: Detector, models: Models) -> Live | None:
    """The live release, after telling MLflow what it has missed: a starter, a restored backup, or a rollback."""
    releases = detector.archive.releases
    if not (live := releases.live()):
        return None
    if not (number := models.of_release(live.release)):
        from pipelines.tracking.versions import add_version

        name, description = ("restored", "From a backup.") if live.version else ("starter", "The starter release.")
        with open_run(workspace, f"{name} {live.release}") as run:
            number = add_version(run, releases.folder(live.release), live.release, live.lineage, description)
    if live.alias_pending or not models.champion():
        models.set_champion(number)
        releases.alias_followed()
    if live.version == str(number):
        return live
    return detector.make_live(detector.release, version=str(number), lineage=models.lineage(number))
