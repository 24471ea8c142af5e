"""Matches and their decisions as CSV."""

import io
from collections.abc import Iterator, Sequence

from more_itertools import chunked

from copydetect.archive import Archive, MatchFilter, Review
from copydetect.archive.database import PAGE
from copydetect.archive.reviews import standing
from copydetect.reports.findings import Link
from copydetect.reports.table import PairTable

_MORE = ("match_id", "release", "found_at", "decision", "reviewer", "reviewed_at", "note")
_CHUNK = 64 * 2**10


def export(archive: Archive, which: MatchFilter) -> Iterator[bytes]:
    text = io.StringIO()
    text.write("\ufeff")  # without it, Excel doesn't read UTF-8
    table = PairTable(text, _MORE)
    for pairs in chunked(archive.matches.all(which), PAGE):
        histories = archive.reviews.histories([pair.id for pair in pairs if pair.decision])
        for pair in pairs:
            table.write(
                Link.of(pair.query, pair),
                match_id=str(pair.id),
                release=pair.release,
                found_at=pair.found_at.isoformat(timespec="seconds"),
                **_standing(histories.get(pair.id, [])),
            )
        if text.tell() > _CHUNK:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def _standing(history: Sequence[Review]) -> dict[str, str]:
    """The cells of the last review that hasn't been undone."""
    if not (kept := standing(history)):
        return {}
    last = kept[-1]
    at = last.at.isoformat(timespec="seconds")
    return {"decision": str(last.decision), "reviewer": last.reviewer, "reviewed_at": at, "note": last.note}
