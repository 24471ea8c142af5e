"""`copydetect add`."""

from argparse import Namespace

from copydetect.cli import inputs, outputs
from copydetect.cli.console import count, note, progress, say
from copydetect.detector import Detector
from copydetect.reports.findings import RunSummary
from copydetect.settings import Workspace


def add(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    with inputs.listed(arguments, workspace, workspace.downloads) as listing, Detector.open(workspace) as detector:
        summary, new, known = RunSummary.of(listing), 0, 0
        for result in progress(detector.add(listing.entries), total=len(listing.entries), label="Adding"):
            inputs.tally(summary, result)
            new += result.new
            known += result.record is not None and not result.new
        detector.recheck()  # it may have brought back a lost photo
        total = detector.archive.records.count()
        unchecked = detector.archive.unchecked.count()
    again = f"; {known:,} already there" if known else ""
    say(f"Added {count(new, 'photo')}{again}{outputs.leftovers(summary)}. The archive holds {total:,}.")
    if unchecked:
        note(f"Not yet compared with the others: {count(unchecked, 'photo')}. To check them: copydetect backfill")
    return 1 if summary.unreadable or summary.partly_read else 0
