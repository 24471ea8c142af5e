"""Refusing a retraining that can't succeed, before anything is stored. The command and the DAG both begin here."""

from copydetect.archive import Archive
from copydetect.cli import console
from copydetect.errors import CopydetectError
from copydetect.photos import list_photos
from copydetect.settings import Workspace
from pipelines.datasets.dataset import FEWEST
from pipelines.references import Request
from pipelines.request import BACKBONE, CHAMPION, names_a_folder, require_sense


def check(workspace: Workspace, request: Request) -> None:
    require_sense(request)
    if (request.flag_share or 0) > (ceiling := workspace.settings.gate.max_honest_flagged):
        raise CopydetectError(
            f"A flag share of {request.flag_share:g} is above gate.max_honest_flagged, {ceiling:g}: "
            "lower the share, or raise that setting."
        )
    _check_start(workspace, request.start)
    if request.dataset:
        from pipelines.datasets.registry import Registry

        Registry(workspace).require(request.dataset)
    else:
        _check_photos(workspace, request.photos)


def _check_start(workspace: Workspace, start: str) -> None:
    if not names_a_folder(start) or (workspace.root / start).is_dir():
        return
    # Where workers share no disk, the one that trains may have a folder that this one lacks.
    if not workspace.settings.lifecycle.airflow_url or start.lower() in (CHAMPION, BACKBONE):
        raise CopydetectError(f"The start {start!r} is not champion, backbone, a version or a release folder.")


def _check_photos(workspace: Workspace, folder: str | None) -> None:
    if folder:
        if not (path := workspace.root / folder).exists():
            raise CopydetectError(f"There is no folder {path}: name one with photos.")
        with list_photos([path]) as listing:
            photos, place, remedy = len(listing.entries), folder, "name a folder with more"
    else:
        with Archive.open(workspace) as archive:
            photos, place, remedy = archive.records.count(), "The archive", "add more, or give --photos FOLDER"
    if photos < (fewest := sum(FEWEST.values())):
        raise CopydetectError(f"{place} holds {console.count(photos, 'photo')}, and training needs {fewest}: {remedy}.")
