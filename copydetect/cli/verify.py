"""`copydetect verify`."""

from argparse import Namespace

from copydetect.archive import require_archive
from copydetect.archive.photos import photo_key
from copydetect.cli.console import count, progress, say
from copydetect.detector import Detector
from copydetect.settings import Workspace


def verify(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    require_archive(workspace)
    with Detector.open(workspace) as detector:
        archive = detector.archive
        archive.database.verify()
        with progress(total=archive.changes.head().files, label="Verifying") as bar:
            files = archive.losses.examine_all(bar.update)
        lost, releases = archive.losses.records(), archive.releases.damaged()
        entries, mended = archive.ignored.damaged(), archive.cases.mend()
        if not releases:
            detector.recheck()
    for record in lost:
        claim = f" of claim {record.claim.claim}" if record.claim.claim else ""
        say(f"Missing or damaged: {photo_key(record.digest)}, which is {record.name}{claim}")
    for key in releases:
        say(f"Missing or damaged: {key}")
    for id in entries:
        say(f"Damaged: entry {id} of the ignore list. Remove it, and add its picture again.")
    if mended:
        say(f"Out of step with their photos, matches and outcomes, and now put right: {count(mended, 'case')}.")
    if not lost and not releases:
        if entries:
            return 1
        say(f"The archive is whole: {count(files, 'photo file')}, and its releases.")
        return 0
    faults = len({record.digest for record in lost}) + len(releases)
    say(f"Lost: {count(faults, 'file')}. Send the photos again, or copy the files from a backup and verify again.")
    return 1
