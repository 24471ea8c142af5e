"""What is live, where it came from, and what is out of step with it. It works without the lifecycle extra."""

import json
from contextlib import suppress
from typing import Any

from copydetect import layout
from copydetect.archive import Archive, Live
from copydetect.detector import Detector
from copydetect.errors import CopydetectError
from copydetect.settings import Workspace
from copydetect.storage import Damaged

_NO_RELEASE = "There is no release yet: `copydetect retrain --photos FOLDER` makes one."
_REFIT = (
    "The live release has no examiner of its own, so the starter's judges for it. "
    "`copydetect retrain --steps 0` refits that on your photos and reviews."
)
_ADOPT = (
    "A newer starter release has come with this version of copydetect. "
    "`copydetect adopt` makes it live, and `copydetect rollback` undoes that."
)
_UNFOLLOWED = "The alias has yet to follow the live release: `copydetect promote` moves it."


def status(workspace: Workspace) -> dict[str, Any]:
    """`alias_agrees` is None if MLflow can't be asked, or hasn't been used yet."""
    with Detector.open(workspace) as detector:
        found, holding = detector.status(), detector.archive.datasets.holding_forgotten()
        releases, outdated = detector.archive.releases, found.live and _lacks_examiner(detector.archive, found.live)
        wanted = found.live and (workspace.settings.archive.starter or outdated)
        newer, has_alias = bool(wanted) and not releases.has_been_live(layout.STARTER), releases.ever_registered()
    live, problems = found.live, list(found.problems)
    alias, agrees = None, None
    if live and live.version:
        alias, agrees, problem = _alias(workspace, live)
        problems += filter(None, [problem])
    elif live and has_alias:
        agrees = False
        problems.append(_UNFOLLOWED)
    elif not live and not problems:
        problems.append(_NO_RELEASE)
    problems += [
        f"Dataset {tag} holds forgotten photos: `copydetect dataset purge {tag}` deletes it." for tag in holding
    ]
    return {
        "photos": found.photos,
        "release": live.release if live else None,
        "version": _number(live),
        "dataset": live.lineage.get("dataset") if live else None,
        "previous_release": found.previous.release if found.previous else None,
        "indexed": found.indexed,
        "index_agrees": found.index_agrees,
        "alias": alias,
        "alias_agrees": agrees,
        "problems": problems,
        "newer_starter": newer,
        "advice": [_REFIT] * bool(outdated) + [_ADOPT] * newer,
    }


def _lacks_examiner(archive: Archive, live: Live) -> bool:
    with suppress(Damaged):  # which is among the problems
        return json.loads((archive.releases.folder(live.release) / layout.RELEASE).read_bytes())["format"] == 1
    return False


def _alias(workspace: Workspace, live: Live) -> tuple[int | None, bool | None, str]:
    try:
        from pipelines.tracking.models import Models
        from pipelines.tracking.runs import Tracking, naming_mlflow

        with naming_mlflow(workspace):
            alias = Models(Tracking(workspace)).champion()
    except (ModuleNotFoundError, CopydetectError) as error:
        pending = "The alias has yet to follow a rollback. " if live.alias_pending else ""
        return None, None, f"{pending}The alias can't be read. {error}"
    if alias == _number(live):
        return alias, True, ""
    remedy = f"makes version {alias} live" if alias and not live.alias_pending else "moves the alias"
    names = f"version {alias}" if alias else "nothing"
    return alias, False, f"The alias names {names}, but version {live.version} is live: `copydetect promote` {remedy}."


def in_words(found: dict[str, Any]) -> str:
    agreement = {True: "agrees", False: "does not agree", None: "not known"}
    release = found["release"] or "none"
    release += f", version {found['version']}" if found["version"] else ""
    release += f", trained on dataset {found['dataset']}" if found["dataset"] else ""
    has_alias = found["version"] or found["alias_agrees"] is not None
    lines = {
        "Photos": f"{found['photos']:,}",
        "Release": release,
        "Previous": found["previous_release"] or "none",
        "Index": agreement[found["index_agrees"]],
        "Alias": agreement[found["alias_agrees"]] if has_alias else "none until the first `retrain` or `up`",
    }
    return "\n".join([*(f"{name:<10}{value}" for name, value in lines.items()), *found["problems"], *found["advice"]])


def lineage(workspace: Workspace, release: str | None) -> dict[str, Any]:
    with Archive.open(workspace) as archive:
        found = archive.releases.find(release) if release else archive.releases.live()
    if not found:
        raise CopydetectError(f"The release {release} has never been live here." if release else _NO_RELEASE)
    return {**found.lineage, "release": found.release, "version": _number(found)}


def _number(live: Live | None) -> int | None:
    return int(live.version) if live and live.version else None
