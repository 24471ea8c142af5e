"""Deleting a dataset version for good, once it holds photos that have been forgotten."""

from copydetect.archive import Archive
from copydetect.settings import Workspace
from pipelines.datasets.registry import REPORT, Purged, Registry, family
from pipelines.tracking.runs import Tracking, naming_mlflow

_SHOWING_PHOTOS = ("validation", "sets", "shards", "evaluation", "gate")


def purge(workspace: Workspace, version: str, *, shared: bool = False) -> Purged:
    """The models stay. Cut short, it can be run again."""
    with Archive.open(workspace) as archive, archive.lock("datasets"), naming_mlflow(workspace):
        tracking = Tracking(workspace)
        if version.startswith(REPORT):
            gone, runs = Purged([version]), [version.removeprefix(REPORT)]
        else:
            gone = Registry(workspace).purge(version, shared=shared)
            runs = tracking.tagged("dataset.photos", family(version), deleted_too=True)
        for run in runs:
            for path in _SHOWING_PHOTOS:
                tracking.discard(run, path)
            archive.datasets.purged(f"{REPORT}{run}")
        archive.datasets.purged(family(version))
    return gone
