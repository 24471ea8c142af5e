"""Trying a release on the archive's own recent photos, without storing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from copydetect.archive import Match, Record
from copydetect.augment import edit
from copydetect.decision import Verdict
from copydetect.detector import Detector, Retrieved
from copydetect.photos import Entry, read_bytes
from copydetect.reports.evidence import draw_evidence
from pipelines.gating.assessment import ChangedVerdict

PICTURES = 8
INDEX_QUERIES = 300


def changes(
    live: Detector, trial: Detector, records: Sequence[Record], folder: Path
) -> tuple[tuple[ChangedVerdict, ...], list[Record]]:
    """The verdicts that differ, the first few with an evidence picture in `folder`, and the records that they show."""
    found: list[ChangedVerdict] = []
    shown = []
    for record, before, after in zip(records, _best(live, records), _best(trial, records), strict=True):
        verdicts = [str(match.judgement.verdict if match else Verdict.DISTINCT) for match in (before, after)]
        if verdicts[0] == verdicts[1] or not (match := after or before):
            continue
        change = ChangedVerdict(record.name, record.claim.claim, *verdicts)
        shown.append(record)
        if len(found) < PICTURES:
            change = replace(change, picture=f"change-{len(found)}.jpg")
            photos = live.photo(record.showing(match.part).digest), live.photo(match.reference.digest)
            judgement = (trial if after else live).release.explain(*photos, match.judgement)
            draw_evidence(*photos, judgement, width=900).save(folder / change.picture, quality=80)
            shown.append(match.reference)
        found.append(change)
    return tuple(found), shown


def _best(detector: Detector, records: Sequence[Record]) -> list[Match | None]:
    """Each record's best flagged match, apart from itself."""
    entries = (Entry(record.name, detector.archive.read(record.file), record.claim) for record in records)
    return [
        next((m for m in result.matches if m.judgement.verdict.flagged and m.reference.id != record.id), None)
        for record, result in zip(records, detector.check(entries), strict=True)
    ]


def edited(detector: Detector, records: Sequence[Record], seed: int = 0) -> Iterator[Entry]:
    """A copy of each record as a customer might make it, named by its source's digest."""
    rng = np.random.default_rng(seed)
    for record in records:
        pixels = detector.photo(record.digest).pixels
        copy = edit(pixels, rng, ("everyday",), lambda: rng.integers(256, size=(64, 64, 3), dtype=np.uint8))
        yield Entry(record.digest, read_bytes(copy.pixels))


def caught(detector: Detector, records: Sequence[Record], seed: int = 0) -> list[bool]:
    """For each record, whether an edited copy of it is flagged with it."""
    return [
        any(m.judgement.verdict.flagged and m.reference.digest == result.entry.id for m in result.matches)
        for result in detector.check(edited(detector, records, seed))
    ]


def index_recall(detector: Detector) -> float | None:
    """Of the sources that exact search finds for edited recent photos, the share that the index finds too.

    Landmarks are left out: in a small archive they find a source however poor the index is.
    """
    if not detector.archive.shards.of(detector.release.encoder_id):
        return None
    entries = list(edited(detector, detector.archive.records.recent(INDEX_QUERIES)))
    exact, indexed = (
        np.array([_has_source(found) for found in detector.retrieve(entries, exact=exactly, landmarks=False)], bool)
        for exactly in (True, False)
    )
    return float(indexed[exact].mean()) if exact.any() else 0.0


def _has_source(found: Retrieved) -> bool:
    return any(candidate.record.digest == found.entry.id for candidate in found.candidates)
