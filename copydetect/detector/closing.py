"""Settles each claim's status once the last of its photos has been checked."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from copydetect.archive import Archive
from copydetect.decision import Verdict
from copydetect.detector.results import Result
from copydetect.photos import Entry
from copydetect.photos.ids import id_key


def closing(
    archive: Archive, entries: Iterable[Entry], results: Iterable[Sequence[Result]], short: Collection[str]
) -> Iterator[Result]:
    """Passes on the results of these entries. Unless those are a sequence, no photo is known to be a claim's last."""
    left = Counter(id_key(entry.claim.claim) for entry in entries) if isinstance(entries, Sequence) else Counter()
    lacking, unclosed = set(map(id_key, short)), set[str]()

    def close(claims: set[str]) -> None:
        archive.cases.close(claims - lacking)
        archive.cases.close(claims & lacking, whole=False)
        unclosed.difference_update(claims)

    for some in results:
        claims = [id_key(result.entry.claim.claim) for result in some]
        for claim, result in zip(claims, some, strict=True):
            if result.verdict is Verdict.UNREADABLE and not isinstance(result.entry.source, bytes):
                lacking.add(claim)  # the archive keeps no trace of a path that couldn't be opened
            left[claim] -= 1
            unclosed.add(claim)
        close({claim for claim in claims if not left[claim]})
        yield from some
    close(set(unclosed))
