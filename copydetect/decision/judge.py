"""From a query and its candidates to judgements, matching only as far as a verdict is in doubt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copydetect.decision.changes import changed_regions
from copydetect.decision.evidence import Evidence, Examiner, Share
from copydetect.decision.fields import DOUBTFUL
from copydetect.decision.mde import Mde
from copydetect.decision.reasons import copy_reasons, local_transform
from copydetect.decision.screen import screen
from copydetect.decision.verdicts import Judgement, Subject, Verdict
from copydetect.matching import geometry
from copydetect.matching.alignment import refine
from copydetect.matching.ensemble import TOLERANCE


class Judge:
    def __init__(self, mde: Mde, examiner: Examiner) -> None:
        self.mde, self.examiner = mde, examiner

    def judge(
        self, query: Subject, candidates: Sequence[Subject], archive_size: int, exhaustive: bool, share: Share
    ) -> list[Judgement]:
        found = {number: _at_sight(query, candidate) for number, candidate in enumerate(candidates)}
        doubtful = {number: candidates[number] for number, judgement in found.items() if judgement is None}
        screened = screen(
            self.mde, query.description, [other.description for other in doubtful.values()], exhaustive=exhaustive
        )
        examined = self.examiner.examine(
            query,
            list(doubtful.values()),
            [one.pairings for one in screened],
            long_shots=[one.long_shots for one in screened],
            in_the_running=lambda features: exhaustive or max(self.mde.logits(features)) >= DOUBTFUL,
            exhaustive=exhaustive,
            share=share,
        )
        for (number, other), glanced, evidence in zip(doubtful.items(), screened, examined, strict=True):
            if evidence is None:
                similarity = query.description.similarity(other.description)
                found[number] = Judgement(Verdict.DISTINCT, glanced.score, similarity)
            else:
                verdict, score = self.mde.decide(evidence.features, (query.claim, other.claim), archive_size)
                found[number] = _explained(verdict, score, evidence)
        return [judgement for judgement in found.values() if judgement is not None]

    def compare(self, a: Subject, b: Subject) -> Judgement:
        """The pair is always examined in the order of its digests, so that swapping it can't change the verdict."""
        if known := _at_sight(a, b):
            return known
        first, second = sorted((a, b), key=lambda subject: subject.digest)
        evidence = self.examiner.examine_alone(first, second)
        verdict, score = self.mde.decide(evidence.features, (a.claim, b.claim), archive_size=1)
        return _explained(verdict, score, evidence if first is a else _swapped(evidence))


def _at_sight(query: Subject, candidate: Subject) -> Judgement | None:
    """The judgement of a pair that needs no matching."""
    if not (query.description.sufficient and candidate.description.sufficient):
        return Judgement(Verdict.INSUFFICIENT, 0.0, reasons=("too blank or too small to judge",))
    if query.digest == candidate.digest:
        similarity = query.description.similarity(candidate.description)
        return Judgement(Verdict.COPY, 1.0, similarity, homography=np.eye(3), reasons=("the very same file",))
    return None


def _swapped(evidence: Evidence) -> Evidence:
    pool = evidence.pool
    back = None if pool.homography is None else np.linalg.inv(pool.homography)
    pool = replace(pool, matches=pool.matches.swapped(), homography=back)
    return replace(evidence, a=evidence.b, b=evidence.a, pool=pool, homography=np.linalg.inv(evidence.homography))


def _explained(verdict: Verdict, score: float, evidence: Evidence) -> Judgement:
    a, b, pool = evidence.a, evidence.b, evidence.pool
    between_views, inlier = pool.homography, pool.matches.inlier
    if verdict is Verdict.COPY:
        sharpened = refine(a, b, evidence.homography, shrink=1)
        between_views = sharpened.homography if sharpened.tracked > 0.4 else evidence.homography
        inlier = geometry.within(between_views, pool.matches.a, pool.matches.b, TOLERANCE)
    elif verdict is Verdict.SAME_SCENE:
        inlier = inlier | pool.epipolar | pool.coherent
    judgement = Judgement(
        verdict, score, evidence.pairing.lead, int(inlier.sum()), matches=pool.in_photos(a, b, inlier)
    )
    if verdict is Verdict.SAME_SCENE:
        judgement = replace(judgement, reasons=("another shot of the same scene", f"{inlier.sum()} points agree"))
    if between_views is None or not verdict.flagged:
        return judgement
    homography = b.to_photo @ between_views @ np.linalg.inv(a.to_photo)
    homography /= homography[2, 2]
    mirrored = bool(np.linalg.det(local_transform(a, homography)) < 0)
    judgement = replace(judgement, homography=homography, mirrored=mirrored)
    if verdict is Verdict.SAME_SCENE:
        return judgement
    changed = changed_regions(a, b, between_views)
    return replace(judgement, changed=changed, reasons=copy_reasons(a, b, between_views, homography, len(changed)))
