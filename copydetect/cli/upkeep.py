"""`copydetect forget`, `backup`, `restore` and `tidy`."""

from argparse import Namespace

from copydetect import archive
from copydetect.cli.console import count, progress, say
from copydetect.cli.inputs import user_downloads
from copydetect.detector import Detector
from copydetect.photos import links
from copydetect.settings import Workspace

_IN_LOG = (
    "A backup or another long read keeps the old rows on disk for now. "
    "The end of the backup, a running service or `copydetect tidy` clears them."
)


def forget(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    if arguments.note is not None:
        return _forget_note(workspace, arguments.note)
    whose = f"claim {arguments.claim}" if arguments.claim else f"customer {arguments.customer}"
    with Detector.open(workspace) as detector:
        forgotten = detector.forget(claim=arguments.claim or "", customer=arguments.customer or "")
    if forgotten.records:
        say(f"Forgot {whose}: {count(forgotten.records, 'photo')} and {count(forgotten.matches, 'match', 'matches')}.")
    else:
        say(f"The archive in {workspace.root} holds no photos of {whose}.")
    _after_forgetting(forgotten, workspace)
    return 0


def _forget_note(workspace: Workspace, id: int) -> int:
    with archive.Archive.open(workspace) as opened:
        opened.reviews.erase_note(id)
        say(f"Forgot note {id}.")
        if not opened.database.flush_log():
            say(_IN_LOG)
    return 0


def _after_forgetting(forgotten: archive.Forgotten, workspace: Workspace) -> None:
    for cache in (workspace.downloads, user_downloads()):
        links.forget(cache, forgotten.digests)
    if forgotten.kept:
        say(f"Kept the bytes of {count(forgotten.kept, 'photo')}, which another claim also holds.")
    for version in forgotten.dataset_versions:
        say(f"Dataset version {version} still holds some. To delete it: copydetect dataset purge {version}")
    for review in forgotten.notes:
        say(f"A note by {review.reviewer} on match {review.match_id} still mentions them: {review.note}")
        say(f"  To delete it: copydetect forget --note {review.id}")
    for step in forgotten.steps:
        say(f"A note by {step.by} on case {step.case_id} still mentions them: {step.note}")
        say(f"  To delete it: copydetect forget --note {step.id}")
    for id in forgotten.ignored:
        say(
            f"Entry {id} of the ignore list was cut from one of the photos. To delete it: copydetect ignore remove {id}"
        )
    if forgotten.in_log:
        say(_IN_LOG)


def backup(arguments: Namespace) -> int:
    with progress(label="Copying") as bar:
        photos = archive.backup(Workspace.open(arguments.workspace), arguments.folder, bar.update)
    say(f"Backed up {count(photos, 'photo')} to {arguments.folder}.")
    return 0


def restore(arguments: Namespace) -> int:
    with progress(label="Copying") as bar:
        photos = archive.restore(arguments.folder, Workspace.open(arguments.workspace), bar.update)
    say(f"Restored {count(photos, 'photo')} from {arguments.folder}.")
    return 0


def tidy(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    with Detector.open(workspace) as detector:
        try:
            expired = detector.expire(confirmed=arguments.yes)
        finally:  # what was forgotten earlier must go even while retention is stopped
            detector.tidy()
    say(f"Tidied the archive. Past the retention period, and forgotten: {count(expired.records, 'photo')}.")
    _after_forgetting(expired, workspace)
    return 0
