"""Settles each claim's status once the last of its photos has been checked."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from copydetect.archive import Archive
from copydetect.decision import Verdict
from copydetect.detector.results import Result
from copydetect.photos import Entry
from copydetect.photos.ids import id_key


def closing(
    archive: Archive, entries: Iterable[Entry], results: Iterable[Result], short: Collection[str]
) -> Iterator[Result]:
    """Passes on the results of these entries. Unless those are a sequence, no photo is known to be a claim's last."""
    left = Counter(id_key(entry.claim.claim) for entry in entries) if isinstance(entries, Sequence) else Counter()
    lacking, unclosed = set(map(id_key, short)), set()
    for result in results:
        claim = id_key(result.entry.claim.claim)
        if result.verdict is Verdict.UNREADABLE and not isinstance(result.entry.source, bytes):
            lacking.add(claim)  # the archive keeps no trace of a path that couldn't be opened
        left[claim] -= 1
        if left[claim]:
            unclosed.add(claim)
        else:
            archive.cases.close([claim], whole=claim not in lacking)
            unclosed.discard(claim)
        yield result
    archive.cases.close(unclosed - lacking)
    archive.cases.close(unclosed & lacking, whole=False)
