"""`copydetect check`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from copydetect.attachments import place_fields
from copydetect.cli import inputs, outputs
from copydetect.cli.console import count, note, progress, say
from copydetect.decision import Verdict
from copydetect.detector import Detector, Result
from copydetect.photos import Claim, Entry, Listing
from copydetect.photos.purchase import purchase_fields
from copydetect.reports.findings import Link, RunSummary, Side, clusters_of_check
from copydetect.reports.table import PairTable, claim_fields
from copydetect.settings import Workspace


def check(arguments: Namespace) -> int:
    workspace = Workspace.open(arguments.workspace)
    with (
        inputs.listed(arguments, workspace, workspace.downloads) as listing,
        outputs.opened(arguments, listing) as streams,
        Detector.open(workspace) as detector,
    ):
        if not arguments.add and not detector.archive.records.count():
            note(f"The archive in {workspace.root} is empty, so nothing can match: `copydetect add` some photos first.")
        summary = RunSummary.of(listing)
        table = PairTable(streams.csv) if streams.csv else None
        for number, result in enumerate(_results(detector, listing, summary, add=arguments.add)):
            clusters = clusters_of_check(result)
            summary.clusters += clusters
            if table:
                _write_rows(table, result)
            if arguments.json:  # as they come, so that memory doesn't grow with the batch
                sys.stdout.write((",\n" if number else '{"photos": [\n') + json.dumps(_as_json(result)))
            else:
                for link in (link for cluster in clusters if not cluster.within_one_order for link in cluster.links):
                    say(outputs.line(link))
                outputs.say_signals(result.entry.id, result.signals)
        if arguments.add:
            detector.recheck()  # it may have brought back a lost photo
        if arguments.json:
            unsupported = json.dumps([{"id": name, "kind": kind} for name, kind in listing.unsupported])
            print(f'\n], "unsupported": {unsupported}, "unlisted": {json.dumps(listing.unlisted)}}}')
        if streams.report:
            outputs.report(streams.report, summary, detector, "Photos checked against the archive")
    if not arguments.json:
        _print_end(summary)
    return 1 if summary.unreadable or summary.partly_read or summary.uncompared else 0


def _results(detector: Detector, listing: Listing, summary: RunSummary, *, add: bool) -> Iterator[Result]:
    results = detector.check(listing.entries, add=add, short=listing.short)
    for result in progress(results, total=len(listing.entries), label="Checking"):
        inputs.tally(summary, result)
        for match in result.uncompared:
            note(f"not compared: {result.entry.id} with {match.reference.name}, whose stored file is lost")
        yield result
    for missing in listing.missing:
        yield Result(Entry(missing.id, b"", missing.claim), Verdict.UNREADABLE, error=missing.cause)


def _write_rows(table: PairTable, result: Result) -> None:
    side = Side.of(result)
    for match in result.matches:
        table.write(Link.of(result, match))
    told = [pair for pair in result.settled if pair.told]
    for pair in told:
        cause = f"the other photo has been forgotten; the match was {pair.decision}"
        table.write_alone(side, pair.verdict, cause, pair.score)
    if not result.matches and not told:
        table.write_alone(side, result.verdict, result.error)


def _as_json(result: Result) -> dict[str, Any]:
    def photo(name: str, claim: Claim) -> dict[str, Any]:
        return {"id": name, **claim_fields(claim), **purchase_fields(claim), "extra": dict(claim.extra)}

    matches = [
        {
            "reference": photo(match.reference.name, match.reference.claim) | place_fields(match.reference.part),
            **place_fields(match.part),
            "relation": match.relation,
            "direction": match.direction,
            **match.judgement.to_json(),
        }
        for match in result.matches
    ]
    answer = {"verdict": result.verdict, "score": result.score, "error": result.error, "release": result.release}
    answer |= {"uncompared": len(result.uncompared), "unread": result.unread}
    answer["signals"] = [signal.to_json() for signal in result.signals]
    return {**photo(result.entry.id, result.entry.claim), **answer, "matches": matches}


def _print_end(summary: RunSummary) -> None:
    reused, reopened = (summary.ranked(within_one_order=own) for own in (False, True))
    if reopened:
        say("Within one order:")
    for cluster in reopened:
        for link in cluster.links:
            say(f"  {outputs.line(link)}")
    found = f"{len(reused):,} with a match" if reused else "no reuse found"
    apart = f", and {len(reopened):,} within one order" if reopened else ""
    say(f"Checked {count(summary.photos, 'photo')}: {found}{apart}{outputs.leftovers(summary)}.")
