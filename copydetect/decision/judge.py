"""From a query and its candidates to judgements: screen, examine, decide, and say why."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copydetect.decision.changes import changed_regions
from copydetect.decision.evidence import Evidence
from copydetect.decision.examiner import Examiner, Plan, Share
from copydetect.decision.fields import field_features
from copydetect.decision.mde import Mde, chance
from copydetect.decision.network import Kind
from copydetect.decision.reasons import copy_reasons, is_mirrored
from copydetect.decision.screen import Screen
from copydetect.decision.verdicts import Judgement, Subject, Verdict
from copydetect.embedding.framing import unframed
from copydetect.matching import geometry
from copydetect.matching.alignment import refine
from copydetect.matching.ensemble import TOLERANCE

# Log odds, taken off the screen's for a candidate that was dropped: the score is tiny, but keeps retrieval's order.
_UNEXAMINED = 10
_LIKENESS: dict[Kind | None, tuple[str, ...]] = {
    Kind.SAME_PRODUCT: ("the same product, in another place",),
    Kind.SAME_PLACE: ("other goods, in the same place",),
    Kind.SAME_FORM: ("the same form, with other details",),
    Kind.SAME_FRAME: ("the same page or stamp, with another photo",),
}


class Judge:
    def __init__(self, screen: Screen, examiner: Examiner, mde: Mde) -> None:
        self.screen, self.examiner, self.mde = screen, examiner, mde

    def judge(self, query: Subject, candidates: Sequence[Subject], exhaustive: bool, share: Share) -> list[Judgement]:
        found = {number: _at_sight(query, candidate) for number, candidate in enumerate(candidates)}
        doubtful = {number: candidates[number] for number, judgement in found.items() if judgement is None}
        glances = self.screen.glances(query.description, [other.description for other in doubtful.values()])
        fields = [field_features(query.claim, other.claim) for other in doubtful.values()]
        own_photos = [bool(shared["same_customer"] or shared["same_order"]) for shared in fields]
        plans = self.screen.plans(glances, own_photos, exhaustive=exhaustive)
        examined = self.examiner.examine(
            query, list(doubtful.values()), plans, exhaustive=exhaustive, sparing=not exhaustive, share=share
        )
        for (number, other), own, evidence in zip(doubtful.items(), glances, examined, strict=True):
            if evidence is None:
                score = chance(min(0, max(self.screen.logit(glance.features) for glance in own)) - _UNEXAMINED)
                found[number] = Judgement(Verdict.DISTINCT, score, query.description.similarity(other.description))
            else:
                found[number] = self._judged(evidence, query, other)
        return [judgement for judgement in found.values() if judgement is not None]

    def compare(self, a: Subject, b: Subject) -> Judgement:
        """The pair is always examined in the order of its digests, so that swapping it can't change the verdict."""
        if known := _at_sight(a, b):
            return known
        first, second = sorted((a, b), key=lambda subject: subject.digest)
        evidence = examine_alone(first, second, self.screen, self.examiner)
        return self._judged(evidence if first is a else evidence.swapped(), a, b)

    def _judged(self, evidence: Evidence, a: Subject, b: Subject) -> Judgement:
        pairing = evidence.match.pairing
        wholes = np.stack([a.description.content[0], b.description.content[0]])
        verdict, score, kind = self.mde.decide(self.mde.logits(evidence, wholes), (a.claim, b.claim), wholes)
        pair, pool = evidence.match.pair, evidence.match.pool
        inlier = pool.matches.inlier
        if verdict is Verdict.COPY:
            sharpened = refine(pair.a, pair.b, pair.homography, shrink=1)
            pair = replace(pair, homography=sharpened.homography) if sharpened.tracked > 0.4 else pair
            inlier = geometry.within(pair.homography, pool.matches.a, pool.matches.b, TOLERANCE)
        elif verdict is Verdict.SAME_SCENE:
            inlier = inlier | pool.epipolar | pool.coherent
        matches = pool.in_photos(pair.a, pair.b, inlier)
        judgement = Judgement(verdict, score, pairing.margin, int(inlier.sum()), matches=matches)
        if verdict is Verdict.DISTINCT:
            return replace(judgement, reasons=_LIKENESS.get(kind, ()))
        if verdict is Verdict.COPY:
            changed = changed_regions(pair)
            judgement = replace(judgement, changed=changed, reasons=copy_reasons(pair, len(changed)))
        else:
            judgement = replace(judgement, reasons=("another shot of the same scene", f"{inlier.sum()} points agree"))
            if pool.homography is None:
                return judgement
            pair = replace(pair, homography=pool.homography)
        return replace(judgement, homography=pair.between_photos, mirrored=is_mirrored(pair))


def examine_alone(a: Subject, b: Subject, screen: Screen, examiner: Examiner) -> Evidence:
    """One pair with no archive behind it. Nothing is cached."""
    (glances,) = screen.glances(a.description, unframed([a.description, b.description])[1:])
    (evidence,) = examiner.without_cache().examine(a, [b], [Plan([one.pairing for one in glances])], exhaustive=True)
    assert evidence
    return evidence


def _at_sight(query: Subject, candidate: Subject) -> Judgement | None:
    """The judgement of a pair that needs no matching."""
    if not (query.description.sufficient and candidate.description.sufficient):
        return Judgement(Verdict.INSUFFICIENT, 0.0, reasons=("too blank or too small to judge",))
    if query.digest == candidate.digest:
        similarity = query.description.similarity(candidate.description)
        return Judgement(Verdict.COPY, 1.0, similarity, homography=np.eye(3), reasons=("the very same file",))
    return None
