"""Making live the starter that this version of copydetect ships. It needs the archive alone."""

from copydetect.detector import Detector
from copydetect.detector.loading import load_release
from copydetect.release import STARTER
from copydetect.settings import Workspace
from pipelines.progress import Progress
from pipelines.reindexing import reindex


def adopt(workspace: Workspace, progress: Progress) -> list[str]:
    """Returns what it has to tell. The live release answers until the starter has its own index."""
    starter = load_release(workspace.settings, STARTER)
    with Detector.open(workspace) as detector:
        releases = detector.archive.releases
        before = releases.live()
        if before and before.release == starter.id:
            return [f"The starter, release {starter.id}, is live already."]
        card = detector.release.card if before else starter.card
        reindex(detector, starter, progress)
        detector.make_live(starter)
        has_alias = releases.ever_registered()
    told = [f"The starter, release {starter.id}, is live."]
    if before:
        told.append(f"`copydetect rollback` returns to release {before.release}.")
    if changed := [name for name in ("flag_share", "profile") if card[name] != starter.card[name]]:
        flags = " ".join(f"--{name.replace('_', '-')} {card[name]}" for name in changed)
        told.append(f"That release had other settings, which `copydetect retrain {flags}` gives to the starter.")
    if has_alias:
        try:
            from pipelines.tracking.champion import follow_alias

            follow_alias(workspace)
        except Exception as error:  # whatever ails MLflow, or its absence, the starter is live
            told.append(f"The champion alias has yet to follow, which `copydetect promote` sees to ({error}).")
    return told
