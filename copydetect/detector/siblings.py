"""Looking among a claim's own photos for one that is another with something painted on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from heapq import nlargest
from itertools import groupby
from typing import TYPE_CHECKING

from copydetect.archive import CATALOGUE, Record
from copydetect.decision import Subject, Verdict
from copydetect.detector.intake import Job, JobPicture, archived_pictures
from copydetect.detector.pixels import LOST
from copydetect.detector.results import Result
from copydetect.detector.runtime import Runtime, encoder_of
from copydetect.embedding.description import unit
from copydetect.photos.ids import id_key
from copydetect.signals import Signal, SignalKind
from copydetect.signals.painting import find_painting

if TYPE_CHECKING:
    from copydetect.release import Release

# Of our painted copies, also trimmed by a tenth, none fell below 0.85. Most second shots of the goods pass too.
_LEAST_COSINE = 0.8
_NEAREST = 2  # earlier pictures of the claim that each file is compared with
_Checked = tuple[Job, Result]


@dataclass(frozen=True, eq=False)
class _File:
    name: str
    digest: str
    owner: str
    pictures: Sequence[JobPicture]
    record: Record | None


@dataclass(frozen=True)
class Siblings:
    runtime: Runtime
    release: Release

    def marked(self, checked: Iterable[Sequence[_Checked]], owner: str, *, add: bool) -> Iterator[list[Result]]:
        """The results in their order, a few at a time. Each waits for those of its claim that follow it directly."""
        for some in _whole_claims(checked):
            claims = groupby(some, key=_claim_of)
            yield [result for claim, own in claims for result in self._mark(claim, list(own), owner, add)]

    def mark_archived(self, claim: str, ids: Sequence[int]) -> None:
        """Compare these records of a claim with its earlier ones."""
        if len(records := self.runtime.archive.records.of_claim(claim)) > 1:
            files = self._archived(records)
            due = [at for at, record in enumerate(records) if record.id in ids]
            self._keep(self._find([(files[at], files[:at]) for at in due]), hold=False)

    def _mark(self, claim: str, run: Sequence[_Checked], owner: str, add: bool) -> Iterator[Result]:
        if not claim:
            yield from (result for _, result in run)
            return
        sent = [_File(job.entry.id, job.digest, owner, job.pictures, result.record) for job, result in run]
        digests = {file.digest for file in sent}
        others = [record for record in self.runtime.archive.records.of_claim(claim) if record.file not in digests]
        files = [*self._archived(others), *sent]
        due = [(file, files[: len(others) + at]) for at, file in enumerate(sent)]
        # With nothing kept, a signal on a photo of the archive would reach nobody.
        details = self._find(due, None if add else sent)
        self._keep(details if add else {}, hold=True)
        for file, (_, result) in zip(sent, run, strict=True):
            if file in details and all(one.kind is not SignalKind.ALTERED_WITHIN_CLAIM for one in result.signals):
                signal = Signal(SignalKind.ALTERED_WITHIN_CLAIM, details[file])
                record = result.record and replace(result.record, painted=signal.detail)
                result = replace(result, signals=(*result.signals, signal), record=record)
            yield result

    def _archived(self, records: Sequence[Record]) -> list[_File]:
        pictures = partial(archived_pictures, self.runtime, encoder=encoder_of(self.release))
        return [_File(record.name, record.file, record.owner, pictures(record), record) for record in records]

    def _keep(self, details: dict[_File, str], *, hold: bool) -> None:
        if kept := {file.record.id: detail for file, detail in details.items() if file.record}:
            self.runtime.archive.readings.mark_painted(kept, hold=hold)

    def _find(self, due: list[tuple[_File, list[_File]]], told: Sequence[_File] | None = None) -> dict[_File, str]:
        """For each file that gets the signal, its detail. Only one of those to be `told` can."""
        pairs = [pair for file, earlier in due for pair in _nearest(file, earlier)]
        details: dict[_File, str] = {}
        for (a, b), found in zip(pairs, self.runtime.workers.map(self._compare, pairs), strict=True):
            if found:
                on_a, where = found
                (file, picture), (other, _) = (a, b) if on_a or (told and b[0] not in told) else (b, a)
                name = other.name if other.owner == file.owner else "another photo of this claim"
                place = f" of {picture.part.place}" if picture.part.place else ""
                details.setdefault(file, f"the same photo as {name}, but for something painted on {where}{place}")
        return details

    def _compare(self, pair: tuple[_Picture, _Picture]) -> tuple[bool, str] | None:
        """Whether the first is the painted one, and where."""
        a, b = (Subject(one.part.digest, one.described, cache(one.load)) for _, one in pair)
        try:
            [found] = self.release.judge(a, [b])
            if found.verdict is not Verdict.COPY or found.homography is None or not found.changed:
                return None
            painting = find_painting(a.load(), b.load(), found.homography, found.changed)
        except LOST:
            return None
        return (painting.on_a, _region(painting.box, (a if painting.on_a else b).load().size)) if painting else None


_Picture = tuple[_File, JobPicture]


def _claim_of(checked: _Checked) -> str:
    claim = checked[0].entry.claim
    return "" if claim.source == CATALOGUE else id_key(claim.claim)


def _whole_claims(checked: Iterable[Sequence[_Checked]]) -> Iterator[list[_Checked]]:
    """The last claim of each list is held back, as it may go on in the next."""
    held: list[_Checked] = []
    for some in checked:
        held += [(job.lightened(), result) for job, result in some]
        last = _claim_of(held[-1])
        if ends := next((at + 1 for at in reversed(range(len(held))) if not last or _claim_of(held[at]) != last), 0):
            yield held[:ends]
            del held[:ends]
    if held:
        yield held


def _nearest(file: _File, earlier: Sequence[_File]) -> list[tuple[_Picture, _Picture]]:
    cosines = {
        ((file, own), (other, picture)): float((unit(own.described.vectors) @ unit(picture.described.vectors).T).max())
        for own in file.pictures
        if _is_still(own)
        for other in earlier
        for picture in other.pictures
        if _is_still(picture) and picture.part.digest != own.part.digest and own.part.may_match(picture.part)
    }
    return [pair for pair in nlargest(_NEAREST, cosines, key=cosines.__getitem__) if cosines[pair] >= _LEAST_COSINE]


def _is_still(picture: JobPicture) -> bool:
    """A frame differs from a photo of its scene by what moved, and by its codec or its palette."""
    return picture.sufficient and picture.part.second is None


def _region(box: tuple[int, int, int, int], size: tuple[int, int]) -> str:
    column, row = (min(2, 3 * (box[at] + box[at + 2]) // (2 * size[at])) for at in (0, 1))
    words = ("top", "", "bottom")[row], ("left", "", "right")[column]
    return f"at the {' '.join(filter(None, words))}" if any(words) else "in the middle"
