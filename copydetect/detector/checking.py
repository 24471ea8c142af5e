"""One described photo's way to its answer: candidates, judgements, and what is kept of them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from more_itertools import map_reduce, roundrobin

from copydetect.archive import CATALOGUE, Answer, Archive, Candidate, Match, Record, verdict_of
from copydetect.archive.answers import Checked, heeded
from copydetect.archive.holders import Asker
from copydetect.decision import Judgement, Subject, Verdict
from copydetect.detector.candidates import ALIKE, CANDIDATES, Shortlist, find_candidates
from copydetect.detector.intake import Job, JobPicture, timed
from copydetect.detector.pixels import LOST
from copydetect.detector.results import Result, Retrieved
from copydetect.detector.runtime import Runtime, Searcher, encoder_of
from copydetect.embedding import Description
from copydetect.photos import Claim, Photo, UnreadablePhoto

log = logging.getLogger(__name__)
_NOT_COMPARED = Judgement(Verdict.UNREADABLE, 0.0, reasons=("not compared: the archive's file is missing or damaged",))


class _Gone(Exception):
    """A candidate's pixels can't be had."""

    def __init__(self, record: Record, cause: Exception) -> None:
        self.record, self.cause = record, cause


class Unstored(NamedTuple):
    job: Job
    checked: Checked


def stored(archive: Archive, outcomes: Sequence[Result | Unstored]) -> list[Result]:
    """All that are still to be stored share one transaction."""
    due = [one for one in outcomes if isinstance(one, Unstored)]
    with timed("store", *(one.job for one in due)):
        answers = iter(archive.answers.store(*(one.checked for one in due)) if due else ())
    return [_result(one.job, next(answers)) if isinstance(one, Unstored) else one for one in outcomes]


def _result(job: Job, answer: Answer) -> Result:
    return Result(
        job.entry,
        answer.verdict,
        answer.matches,
        timings=job.timings,
        release=answer.release,
        record=answer.record,
        new=bool(job.standing and job.standing.new),
        settled=answer.settled,
        signals=answer.signals,
        unread=answer.unread,
    )


@dataclass(frozen=True)
class Checking:
    """With `add`, the photo has joined the archive already, and its answer is stored.

    In a backfill it is stored quietly, and `backfill_to` is the last record that the `searcher` is sure to know.
    """

    runtime: Runtime
    searcher: Searcher
    job: Job
    add: bool = False
    exhaustive: bool = False
    backfill_to: int = 0

    def retrieved(self, landmarks: bool = True) -> Retrieved:
        """Of a file's first picture."""
        picture = next(iter(self.job.pictures), None)
        if not (picture and picture.sufficient):
            return Retrieved(self.job.entry, error=self.job.error)
        found = self._candidates(picture, set(), landmarks)
        return Retrieved(self.job.entry, found.candidates, self.job.error, found.query)

    def judged(self, found: Retrieved) -> list[Match]:
        """Some of what was `retrieved`. A candidate whose pixels are gone is left out."""
        candidates = found.candidates
        while candidates and found.query:
            try:
                return self._judged(self.job.pictures[0], found.query, candidates)
            except _Gone as gone:
                candidates = tuple(one for one in candidates if one.record is not gone.record)
        return []

    def outcome(self) -> Result | Unstored:
        job, release, answers = self.job, self.searcher.release.id, self.runtime.archive.answers
        result = partial(Result, job.entry, timings=job.timings, release=release)
        if not job.pictures:
            return result(Verdict.UNREADABLE, error=job.error)
        standing = job.standing if self.add else None
        if standing and standing.backfilled_to and not self.backfill_to:
            answers.hold(standing.record)  # it has been sent as a live claim, whose status must tell of its matches
        if standing and standing.answered and (answer := answers.of_record(standing.record.id)):
            return _result(job, answer)
        otherwise = Verdict.INSUFFICIENT if job.insufficient else Verdict.DISTINCT
        wanted = [picture for picture in job.pictures if picture.sufficient and self._claim.source != CATALOGUE]
        try:
            matches = _best_of_each(map(self._marked, wanted))
        except UnreadablePhoto as error:  # its file has gone since it was read
            return result(Verdict.UNREADABLE, error=error.cause)
        if standing:
            return Unstored(job.lightened(), Checked(standing.record, matches, otherwise, release, self.backfill_to))
        told, signals = heeded(matches), job.reading.provenance.signals_for(self._claim.ordered_at)
        return result(verdict_of(told, otherwise), told, signals=signals, unread=job.reading.unread)

    @property
    def _claim(self) -> Claim:
        return self.job.standing.record.claim if self.add and self.job.standing else self.job.entry.claim

    def _asker(self, picture: JobPicture) -> Asker:
        job = self.job
        asker = Asker(job.standing.key if job.standing else job.key, picture.part.digest, self._claim.claim)
        if self.add and job.standing and job.standing.to_check:
            # Of any two that join like this, the second finds the first, however their steps interleave.
            asker = replace(asker, before=job.standing.record.id)
        elif self.backfill_to and job.standing:
            asker = replace(asker, before=self.backfill_to + 1, dated=job.standing.record)
        return replace(asker, part=picture.part, fields=self._claim)

    def _candidates(self, picture: JobPicture, skip: set[int], landmarks: bool = True) -> Shortlist:
        query = picture.described if landmarks else replace(picture.described, landmarks=())
        with timed("search", self.job):
            archive, encoder, asker = self.runtime.archive, encoder_of(self.searcher.release), self._asker(picture)
            return find_candidates(archive, self.searcher.index, encoder, query, asker, skip)

    def _marked(self, picture: JobPicture) -> list[Match]:
        """One picture's matches, each with what the ignore list says of it."""
        part = picture.part if picture.part.place else None
        found = self.runtime.ignoring.marked(picture.pixels, self._matches(picture))
        return [replace(match, part=part) for match in found]

    def _matches(self, picture: JobPicture) -> tuple[Match, ...]:
        skip: set[int] = set()
        uncompared: list[Match] = []
        while True:
            try:
                judged = self._judged(picture, *self._candidates(picture, skip))
                return self._with_other_holders(self._asker(picture), judged, uncompared)
            except _Gone as gone:
                skip.add(gone.record.id)
                if self.runtime.archive.records.get(gone.record.id):  # so it wasn't forgotten a moment ago
                    log.warning("Record %d can't be compared with. %s", gone.record.id, gone.cause)
                    uncompared.append(Match.of(self._claim, gone.record, _NOT_COMPARED))

    def _judged(self, picture: JobPicture, query: Description, candidates: tuple[Candidate, ...]) -> list[Match]:
        if not candidates:
            return []
        subject = Subject(picture.part.digest, query, picture.pixels, self._claim, archived=self.add)
        others = [Subject(c.record.digest, c.description, self._loader(c.record), c.record.claim) for c in candidates]
        with timed("judge", self.job):
            share = self.runtime.workers.share
            found = self.searcher.release.judge(subject, others, exhaustive=self.exhaustive, share=share)
        return [Match.of(self._claim, c.record, judgement) for c, judgement in zip(candidates, found, strict=True)]

    def _loader(self, record: Record) -> Callable[[], Photo]:
        def load() -> Photo:
            try:
                return self.runtime.pixels.get(record.digest)
            except LOST as error:
                raise _Gone(record, error) from error

        return load

    def _with_other_holders(self, asker: Asker, judged: list[Match], uncompared: list[Match]) -> tuple[Match, ...]:
        """A flagged file's next few records share its judgement, in the places that no other flagged file needs."""
        flagged = [match for match in judged if match.judgement.verdict.flagged]
        others = [
            Match.of(self._claim, record, match.judgement)
            for match in sorted(flagged, key=_order)
            for record in self.runtime.archive.holders.several(match.reference.digest, asker, ALIKE)
            if record.id != match.reference.id
        ]
        unflagged = sorted((match for match in judged if not match.judgement.verdict.flagged), key=_order)
        return (*flagged, *others, *uncompared, *unflagged)


def _best_of_each(found: Iterable[Iterable[Match]]) -> tuple[Match, ...]:
    """Of all that a file's pictures matched, the most telling match with each record, and only ten."""
    by_record = map_reduce(sorted(roundrobin(*found), key=_standing), lambda match: match.reference.id)
    best = [min(matches, key=lambda match: (_standing(match), _telling(match))) for matches in by_record.values()]
    return tuple(sorted(best[:CANDIDATES], key=_order))


def _standing(match: Match) -> tuple[bool, bool, bool]:
    """Sorts the flagged first, the ignored last among those, and then those that couldn't be compared."""
    return not match.judgement.verdict.flagged, bool(match.ignored), match.compared


def _telling(match: Match) -> tuple[bool, int, float]:
    """A copy tells more than another shot, and a photo more than the page of text that it is on."""
    pages = sum(bool(part and part.words) for part in (match.part, match.reference.part))
    return match.judgement.verdict is not Verdict.COPY, pages, -match.judgement.score


def _order(match: Match) -> tuple[object, ...]:
    judgement = match.judgement
    return not judgement.verdict.flagged, -judgement.score, -judgement.similarity, match.reference.precedence
