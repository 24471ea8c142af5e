"""The pairs of a snapshot: what reviewers decided, what a folder lists, and what the champion matches."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from more_itertools import consume, side_effect

from copydetect.archive import Archive, Candidate, Decision, Record, sampling
from copydetect.decision import Verdict
from copydetect.detector import Detector, Retrieved
from copydetect.photos import Entry
from pipelines.datasets.dataset import Item, Label, LabelledPair
from pipelines.progress import Progress, counter

_CLOSE = 0.15  # a margin over the baseline that few look-alikes reach
_IGNORED = 1_000  # one picture of the ignore list may clear pairs without end
_SETTLED = (Decision.CONFIRMED, Decision.REJECTED)


def merged(items: Sequence[Item], *sources: Iterable[LabelledPair]) -> list[LabelledPair]:
    """One pair for any two of these photos. A review outranks a listing, which outranks a match."""
    shoots = {item.digest: item.shoot for item in items}
    best: dict[frozenset[str], LabelledPair] = {}
    among = (pair for source in sources for pair in source if pair.a != pair.b and {pair.a, pair.b} <= shoots.keys())
    for pair in sorted(among, key=_rank):
        if pair.label != Label.MATCHED:
            best[frozenset((pair.a, pair.b))] = pair
        elif not shoots[pair.a] or shoots[pair.a] != shoots[pair.b]:
            # Neither the order of a match nor one within a shoot says anything new, or should make a new version.
            best[frozenset((pair.a, pair.b))] = LabelledPair(min(pair.a, pair.b), max(pair.a, pair.b), pair.label)
    return list(best.values())


def _rank(pair: LabelledPair) -> tuple[bool, bool, LabelledPair]:
    return pair.reviewed, pair.label != Label.MATCHED, pair


def stored(archive: Archive) -> Iterator[LabelledPair]:
    """The pairs that reviewers decided, and some that the ignore list cleared, of which nobody has looked at each."""
    for pair in sampling.labelled_pairs(archive.database, _IGNORED):
        label = Label.REJECTED
        if pair.decision == Decision.CONFIRMED:
            label = Label.SAME_SCENE if pair.judgement.verdict == Verdict.SAME_SCENE else Label.COPY
        yield LabelledPair(pair.original.digest, pair.reuse.digest, label, reviewed=pair.decision in _SETTLED)


def labelled_records(archive: Archive) -> Iterator[Record]:
    """Both sides of the `stored` pairs, each showing the picture that matched."""
    for pair in sampling.labelled_pairs(archive.database, _IGNORED):
        yield from (pair.original, pair.reuse)


def unreviewed(archive: Archive, items: Sequence[Item]) -> Iterator[LabelledPair]:
    for pair in sampling.pairs_found_by(archive.database, {item.digest for item in items}):
        if pair.decision not in _SETTLED and not pair.ignored:
            yield LabelledPair(pair.original.digest, pair.reuse.digest, Label.MATCHED)


def listed(same_scene: Iterable[tuple[Path, Path]]) -> Iterator[LabelledPair]:
    for files in same_scene:
        if all(file.is_file() for file in files):
            a, b = (hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
            yield LabelledPair(a, b, Label.SAME_SCENE)


def matched_in_archive(
    detector: Detector, new: Sequence[Item], folder: Path, progress: Progress
) -> Iterator[LabelledPair]:
    """The champion's matches for records that were added without a check."""
    unchecked = sampling.unchecked(detector.archive.database, {item.digest for item in new})
    yield from _matched(detector, [item for item in new if item.digest in unchecked], folder, progress)


def matched_in_folder(
    detector: Detector,
    known: Sequence[Item],
    new: Sequence[Item],
    folder: Path,
    threads: int | None,
    progress: Progress,
) -> Iterator[LabelledPair]:
    """The champion's matches for the photos that no earlier version has searched."""
    with Detector.temporary(detector.release, threads=threads) as scratch:
        consume(side_effect(counter(progress, "earlier photos read"), scratch.add(_entries(known, folder))))
        yield from _matched(scratch, new, folder, progress, add=True)


def _matched(
    detector: Detector, items: Sequence[Item], folder: Path, progress: Progress, add: bool = False
) -> Iterator[LabelledPair]:
    """Only close neighbours are judged, each pair once: a copy that the embedding can't see does little harm."""
    seen: set[frozenset[str]] = set()

    def close_ones(found: Retrieved) -> list[Candidate]:
        pairs = {frozenset((found.entry.id, one.record.digest)): one for one in found.candidates}
        close = {pair: one for pair, one in pairs.items() if one.similarity >= _CLOSE and pair not in seen}
        seen.update(close)
        return list(close.values())

    advance = counter(progress, "new photos searched for repeats", len({item.digest for item in items}))
    for entry, matches in side_effect(advance, detector.judge_chosen(_entries(items, folder), close_ones, add=add)):
        flagged = (match for match in matches if match.judgement.verdict.flagged)
        yield from (LabelledPair(match.reference.digest, entry.id, Label.MATCHED) for match in flagged)


def _entries(items: Sequence[Item], folder: Path) -> Iterator[Entry]:
    for item in {item.digest: item for item in items}.values():
        # A shoot is one group already. Passed off as one claim, its photos aren't matched against each other.
        yield Entry(item.digest, folder / item.photo, replace(item.claim, claim=item.shoot or item.claim.claim))
