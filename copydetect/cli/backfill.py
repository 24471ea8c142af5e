"""`copydetect backfill`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic

from copydetect.archive import Portion, require_archive
from copydetect.cli.console import count, note, progress, say
from copydetect.detector import Detector
from copydetect.settings import Workspace

_NICENESS = 10  # a tenth of a contested core. With less, a live claim could wait long for a write of ours to end
_BETWEEN_LINES = 30  # seconds


@dataclass
class Backfilled:
    checked: int = 0
    flagged: int = 0
    lost: int = 0

    @property
    def summary(self) -> str:
        lost = f" Left unchecked, as their files are lost: {self.lost:,}." if self.lost else ""
        return f"Checked {count(self.checked, 'photo')}: {self.flagged:,} with a match.{lost}"


def backfill(arguments: Namespace) -> int:
    workspace, (part, parts) = Workspace.open(arguments.workspace), arguments.part or (1, 1)
    require_archive(workspace)
    yield_the_processor()
    with Detector.open(workspace) as detector:
        done = check_portion(detector, Portion(part=part - 1, parts=parts), note)
        say(done.summary if done.checked or done.lost else "No photo awaits a check.")
        if since := arguments.hold_since:
            say(f"Held {count(detector.archive.unchecked.hold(since), 'claim')} dated {since:%Y-%m-%d} or later.")
        elif done.flagged:
            say("No claim was held. The review pages list the matches under Pairs, From history.")
    return 1 if done.lost else 0


def yield_the_processor() -> None:
    """For good. On Linux it holds for this thread and those that it starts, so call it before opening a detector."""
    if sys.platform != "win32":
        os.nice(_NICENESS)


def check_portion(detector: Detector, portion: Portion, report: Callable[[str], object]) -> Backfilled:
    """Shows a bar on a terminal. Elsewhere `report` gets a line now and then."""
    total, done = detector.archive.unchecked.count(portion), Backfilled()
    began = reported = monotonic()
    for number, result in enumerate(bar := progress(detector.backfill(portion), total=total, label="Checking"), 1):
        done.checked += not result.error
        done.flagged += result.flagged
        if result.error:
            done.lost += 1
            report(f"{result.entry.id} can't be checked: {result.error}. `copydetect verify` lists such files.")
        if bar.disable and (now := monotonic()) - reported >= _BETWEEN_LINES:
            reported, left = now, timedelta(seconds=round((now - began) / number * max(0, total - number)))
            report(f"Checked {number:,} of {total:,} photos: {done.flagged:,} with a match. Time left: {left}")
    return done
