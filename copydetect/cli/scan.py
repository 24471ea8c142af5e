"""`copydetect scan`."""

from argparse import Namespace

from copydetect.api import release_in
from copydetect.cli import inputs, outputs
from copydetect.cli.console import count, progress, say
from copydetect.detector import Detector, Result
from copydetect.photos.claim import path_text
from copydetect.reports.findings import Cluster, RunSummary, Side, clusters_of_scan
from copydetect.reports.table import PairTable
from copydetect.settings import Workspace

_LINES = 10  # for one group


def scan(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    settings = workspace.settings
    with (
        inputs.listed(arguments, workspace, inputs.user_downloads()) as listing,
        outputs.opened(arguments, listing) as streams,
        Detector.temporary(release_in(workspace), threads=settings.detection.threads, index=settings.index) as detector,
    ):
        summary = RunSummary.of(listing)
        with progress(total=len(listing.entries), label="Scanning") as bar:

            def advance(result: Result) -> None:
                inputs.tally(summary, result)
                bar.update()

            found = detector.scan(listing.entries, progress=advance)
        summary.clusters = clusters_of_scan(found)
        summary.signalled = [Side.of(record) for record in found.remarked if record.signals]
        if streams.csv:
            table = PairTable(streams.csv)
            for cluster in summary.clusters:
                for link in cluster.links:
                    table.write(link)
        if streams.report:
            title = "Reused photos in " + ", ".join(path_text(path.resolve().name) for path in arguments.paths[:3])
            outputs.report(streams.report, summary, detector, title + ("…" if arguments.paths[3:] else ""))
    _print(summary)
    return 1 if summary.unreadable or summary.partly_read else 0


def _print(summary: RunSummary) -> None:
    reused, reopened = (summary.ranked(within_one_order=own) for own in (False, True))
    for number, cluster in enumerate([*reused, *reopened], 1):
        _print_group(number, cluster)
    for photo in summary.signalled:
        outputs.say_signals(photo.name, photo.signals)
    found = f"{count(len(reused), 'group')} of matching photos" if reused else "no reuse found"
    apart = f", and {len(reopened):,} within one order" if reopened else ""
    say(f"Scanned {count(summary.photos, 'photo')}: {found}{apart}{outputs.leftovers(summary)}.")


def _print_group(number: int, cluster: Cluster) -> None:
    apart = " within one order" if cluster.within_one_order else ""
    original = f", the original is {cluster.photos[0].name}" if cluster.dated else ""
    say(f"Group {number}: {count(len(cluster.photos), 'photo')}{apart}{original}")
    for link in cluster.links[:_LINES]:
        say(f"  {outputs.line(link)}")
    if len(cluster.links) > _LINES:
        say(f"  and {len(cluster.links) - _LINES:,} more, which --csv and --report list")
