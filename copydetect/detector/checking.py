"""One described photo's way to its answer: candidates, judgements, and what is kept of them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from copydetect.archive import CATALOGUE, Candidate, Match, Record, verdict_of
from copydetect.archive.answers import heeded
from copydetect.archive.holders import Asker
from copydetect.decision import Judgement, Subject, Verdict
from copydetect.detector.candidates import ALIKE, CANDIDATES, Shortlist, find_candidates
from copydetect.detector.intake import Job, timed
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


@dataclass(frozen=True)
class Checking:
    """With `add`, the photo has joined the archive already, and its answer is stored."""

    runtime: Runtime
    searcher: Searcher
    job: Job
    add: bool = False
    exhaustive: bool = False

    def retrieved(self) -> Retrieved:
        query = self.job.description
        if not (query and query.sufficient):
            return Retrieved(self.job.entry, error=self.job.error)
        found = self._candidates(query, set())
        return Retrieved(self.job.entry, found.candidates, self.job.error, found.query)

    def result(self) -> Result:
        job, release, answers = self.job, self.searcher.release.id, self.runtime.archive.answers
        result = partial(Result, job.entry, timings=job.timings)
        if not job.size or not job.description:
            return result(Verdict.UNREADABLE, error=job.error, release=release)
        standing = job.standing if self.add else None
        answer = answers.of_record(standing.record.id) if standing and standing.answered else None
        if not answer:
            otherwise = Verdict.DISTINCT if job.description.sufficient else Verdict.INSUFFICIENT
            try:
                wanted = job.description.sufficient and self._claim.source != CATALOGUE
                matches = self._matches(job.description) if wanted else ()
                matches = self.runtime.ignoring.marked(job.pixels, matches)
            except UnreadablePhoto as error:  # its file has gone since it was read
                return result(Verdict.UNREADABLE, error=error.cause, release=release)
            if not standing:
                return result(verdict_of(told := heeded(matches), otherwise), told, release=release)
            with timed("store", job):
                answer = answers.store(standing.record, matches, otherwise, release)
        new = bool(standing and standing.new)
        return result(
            answer.verdict,
            answer.matches,
            release=answer.release,
            record=answer.record,
            new=new,
            settled=answer.settled,
        )

    @property
    def _claim(self) -> Claim:
        return self.job.standing.record.claim if self.add and self.job.standing else self.job.entry.claim

    @property
    def _asker(self) -> Asker:
        job, claim = self.job, self._claim.claim
        key = job.standing.key if job.standing else job.key
        if self.add and job.standing and job.standing.to_check:
            # Of any two that join like this, the second finds the first, however their steps interleave.
            return Asker(key, job.digest, claim, before=job.standing.record.id)
        return Asker(key, job.digest, claim)

    def _candidates(self, query: Description, skip: set[int]) -> Shortlist:
        with timed("search", self.job):
            encoder = encoder_of(self.searcher.release)
            return find_candidates(self.runtime.archive, self.searcher.index, encoder, query, self._asker, skip)

    def _matches(self, query: Description) -> tuple[Match, ...]:
        skip: set[int] = set()
        uncompared: list[Match] = []
        while True:
            try:
                return self._with_other_holders(self._judged(*self._candidates(query, skip)), uncompared)
            except _Gone as gone:
                skip.add(gone.record.id)
                if self.runtime.archive.records.get(gone.record.id):  # so it wasn't forgotten a moment ago
                    log.warning("Record %d can't be compared with. %s", gone.record.id, gone.cause)
                    uncompared.append(Match.of(self._claim, gone.record, _NOT_COMPARED))

    def _judged(self, query: Description, candidates: tuple[Candidate, ...]) -> list[Match]:
        if not candidates:
            return []
        subject = Subject(self.job.digest, query, self.job.pixels, self._claim, archived=self.add)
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

    def _with_other_holders(self, judged: list[Match], uncompared: list[Match]) -> tuple[Match, ...]:
        """A flagged file's next few records share its judgement, in the places that no other flagged file needs."""
        flagged = [match for match in judged if match.judgement.verdict.flagged]
        others = [
            Match.of(self._claim, record, match.judgement)
            for match in sorted(flagged, key=_order)
            for record in self.runtime.archive.holders.several(match.reference.digest, self._asker, ALIKE)
            if record.id != match.reference.id
        ]
        unflagged = sorted((match for match in judged if not match.judgement.verdict.flagged), key=_order)
        return tuple(sorted([*flagged, *others, *uncompared, *unflagged][:CANDIDATES], key=_order))


def _order(match: Match) -> tuple[object, ...]:
    judgement = match.judgement
    return not judgement.verdict.flagged, -judgement.score, -judgement.similarity, match.reference.precedence
