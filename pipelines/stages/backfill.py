"""Checking history, cut into runs of dates that any worker can take."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import pairwise

from copydetect.archive import Archive, Portion, Position
from copydetect.cli.backfill import check_portion, yield_the_processor
from copydetect.cli.console import count
from copydetect.detector import Detector
from copydetect.settings import Workspace

Cut = tuple[str, int]  # a `Position`, as it passes between tasks
Span = tuple[Cut, Cut | None]
_PHOTOS = 2000  # in a task: enough to pay for loading the index, and few enough that other tasks soon get its slot
_MOST_TASKS = 1000  # Airflow's max_map_length is 1,024


def plan(workspace: Workspace) -> list[Span]:
    with Archive.open(workspace) as archive:
        due = archive.unchecked.count()
        size = max(1, min(_PHOTOS, -(-due // workspace.settings.lifecycle.shards)), -(-due // _MOST_TASKS))
        cuts = [(cut.moment.isoformat(), cut.id) for cut in archive.unchecked.cuts(size)]
    return [(start, end) for start, end in pairwise([*cuts, None]) if start]


def check(workspace: Workspace, span: Span, report: Callable[[str], object]) -> str:
    start, end = (Position(datetime.fromisoformat(cut[0]), cut[1]) if cut else None for cut in span)
    yield_the_processor()
    with Detector.open(workspace) as detector:
        return check_portion(detector, Portion(start, end), report).summary


def finish(workspace: Workspace, hold_since: str | None) -> str:
    with Archive.open(workspace) as archive:
        held = archive.unchecked.hold(datetime.fromisoformat(hold_since).replace(tzinfo=UTC)) if hold_since else 0
        return f"Held {count(held, 'claim')}. Still unchecked: {count(archive.unchecked.count(), 'photo')}."
